import { execFileSync, spawnSync } from 'node:child_process';
import { dirname } from 'node:path';
import { expect } from 'vitest';
import { findProgram } from '../../src/system/environment.ts';

export const hasSystemdAnalyze = findProgram('systemd-analyze') !== null;

/** Holds each character that a unit file gives a meaning. */
export const AWKWARD_WORD = `test -e "$HOME/a b" ; echo '100%h' \\ $$`;

/** Expects systemd to find no fault in the unit, and returns the words that it would run. Nothing is started. */
export function verifyUnit(path: string, ...flags: string[]): string[] {
  const verify = (level: string) =>
    spawnSync('systemd-analyze', [...flags, 'verify', '--man=no', path], {
      env: { PATH: process.env.PATH, HOME: dirname(path), XDG_RUNTIME_DIR: dirname(path), SYSTEMD_LOG_LEVEL: level },
      encoding: 'utf8',
    });
  const { status, stderr } = verify('warning');
  const faults = stderr.split('\n').filter((line) => line.includes('watchdog'));
  expect({ status, faults }, stderr).toEqual({ status: 0, faults: [] });
  // The dump quotes the words for a shell, before `$$` becomes `$`.
  const line = /Command Line: (.*)/.exec(verify('debug').stdout)?.[1] ?? '';
  const words = execFileSync('/bin/sh', ['-c', `printf '%s\\n' ${line}`], { encoding: 'utf8' });
  return words.trimEnd().split('$$').join('$').split('\n');
}
