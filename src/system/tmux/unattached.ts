/** The options with which tmux ends a server, or a session, as soon as nobody is attached to it. */
export type UnattachedOption = 'exit-unattached' | 'destroy-unattached';

/** Prints `exit` where the server would end, and otherwise the value of `destroy-unattached`. */
export const ENDS_UNATTACHED_FORMAT =
  '?exit-unattached,#{?exit-empty,exit,#{destroy-unattached}},#{destroy-unattached}';

/** The option that is in force for a pane. `destroy-unattached` is a flag in older versions, and a word in newer. */
export function parseOption(printed: string): UnattachedOption | null {
  if (printed === 'exit') return 'exit-unattached';
  return ['1', 'on', 'keep-group'].includes(printed) ? 'destroy-unattached' : null;
}

export function explainOption(option: UnattachedOption): string {
  const what = option === 'exit-unattached' ? 'its server' : 'a session';
  return `tmux has ${option} on, which ends ${what} as soon as nobody is attached`;
}

export function remedyFor(option: UnattachedOption): string {
  const scope = option === 'exit-unattached' ? '-s' : '-g';
  return `Take that out of your tmux config, and for a server that is running: tmux set ${scope} ${option} off`;
}
