import { execFileSync, spawnSync } from 'node:child_process';
import { DroverError, orNull } from './errors.ts';
import { ENTRY } from './shim.ts';

/** The names of the programs above this one on Windows, nearest first; none when they cannot be read. */
export function windowsAncestors(): string[] {
  const script = `$all = @{}; Get-CimInstance Win32_Process | ForEach-Object { $all[[int]$_.ProcessId] = $_ }
$id = ${process.ppid}
foreach ($step in 1..32) { if (-not $all[$id]) { break }; $all[$id].Name; $id = [int]$all[$id].ParentProcessId }`;
  const args = ['-NoProfile', '-NonInteractive', '-Command', script];
  return orNull(() => execFileSync('powershell', args, { encoding: 'utf8', timeout: 10_000 }).split(/\r?\n/)) ?? [];
}

/** The arguments of `wt` that run `argv` in `cwd`. It takes a bare ";" anywhere for the start of another command. */
export function windowsTerminalArgs(cwd: string, argv: readonly string[]): string[] {
  return ['-d', cwd, '--', ...argv].map((word) => word.replaceAll(';', '\\;'));
}

/** Runs this same drover command in a new Windows Terminal window, where it will not move again. */
export function reopenInWindowsTerminal(): void {
  const args = windowsTerminalArgs(process.cwd(), [process.execPath, ENTRY, ...process.argv.slice(2)]);
  const { status, error } = spawnSync('wt', args, { env: { ...process.env, DROVER_WIN_ACK: '1' }, stdio: 'ignore' });
  if (status === 0) return;
  throw new DroverError(
    'failed',
    `Windows Terminal did not open: ${error?.message ?? `status ${status}`}.`,
    'Set DROVER_WIN_ACK=1 to run in this console.',
  );
}
