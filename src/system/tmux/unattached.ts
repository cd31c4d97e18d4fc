/** The options with which tmux ends a server, or a session, as soon as nobody is attached to it. */
export type UnattachedOption = 'exit-unattached' | 'destroy-unattached';

/** `destroy-unattached` is a flag in older versions, and one of several words in newer ones. */
const DESTROYS = '#{m/r:^(1|on|keep-group)$,#{destroy-unattached}}';
/** The one that is in force for a pane, or nothing. */
export const ENDS_UNATTACHED_FORMAT = `?#{&&:#{exit-unattached},#{exit-empty}},exit-unattached,#{?${DESTROYS},destroy-unattached,}`;

export function explainOption(option: UnattachedOption): string {
  const what = option === 'exit-unattached' ? 'its server' : 'a session';
  return `tmux has ${option} on, which ends ${what} as soon as nobody is attached`;
}

export function remedyFor(option: UnattachedOption): string {
  const scope = option === 'exit-unattached' ? '-s' : '-g';
  return `Take that out of your tmux config, and for a server that is running: tmux set ${scope} ${option} off`;
}
