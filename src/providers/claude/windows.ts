import type { Console, InPlaceStep } from '../provider.ts';

/** How far up the process tree Windows Terminal is looked for. */
const ANCESTORS = 12;

const WARNING =
  'this is the old Windows console, where Claude Code can misread Enter. Use Windows Terminal, or WSL with tmux. Set DROVER_WIN_ACK=1 to silence this.';

/**
 * The old Windows console mangles Claude Code's input, so it moves to Windows Terminal, or warns if it cannot.
 * `WT_SESSION` is no evidence: a console that is opened from Windows Terminal inherits it.
 */
export function beforeInPlace({ platform, env, isTerminal, hasProgram, ancestors }: Console): InPlaceStep {
  const isSet = (name: string): boolean => Boolean(env[`DROVER_${name}`] || env[`SWARPH_${name}`]);
  if (platform !== 'win32' || isSet('WIN_ACK')) return { kind: 'run' };
  const inside = ancestors()
    .slice(0, ANCESTORS)
    .some((name) => /^windowsterminal(\.exe)?$/i.test(name));
  const free = isTerminal && !env.TMUX && !env.SWARPH_SPAWN && hasProgram('wt');
  if (free && (!inside || isSet('FORCE_WT'))) return { kind: 'windows-terminal' };
  return inside ? { kind: 'run' } : { kind: 'warn', warning: WARNING };
}
