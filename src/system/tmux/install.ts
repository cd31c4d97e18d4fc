import { findProgram } from '../environment.ts';
import { DroverError } from '../errors.ts';
import { run } from '../run.ts';

const INSTALLERS = [
  ['brew', 'brew install'],
  ['apt-get', 'sudo apt-get install'],
  ['dnf', 'sudo dnf install'],
  ['pacman', 'sudo pacman -S'],
  ['apk', 'sudo apk add'],
] as const;

export function installHint(program = 'tmux'): string {
  const installer = INSTALLERS.find(([manager]) => findProgram(manager))?.[1];
  return installer ? `Install it: ${installer} ${program}` : `Install ${program} with your system's package manager.`;
}

/** Returns the version of tmux or git, or refuses one that is missing or too old. */
export async function requireTool(program: 'tmux' | 'git'): Promise<string> {
  const [flag, major, minor] = program === 'tmux' ? (['-V', 3, 2] as const) : (['--version', 2, 38] as const);
  const version = findProgram(program) ? (await run(program, [flag], { timeoutMs: 10_000 })).stdout.trim() : null;
  const found = /(\d+)\.(\d+)/.exec(version ?? '');
  // A build from source reports no number, and is newer than any release.
  if (version !== null && (!found || (Number(found[1]) - major || Number(found[2]) - minor) >= 0)) return version;
  const problem = version === null ? 'it is not installed' : `this is ${version}`;
  throw new DroverError(
    'failed',
    `${program} ${major}.${minor} or newer is needed, and ${problem}.`,
    installHint(program),
  );
}
