import childProcess from 'node:child_process';
import { syncBuiltinESMExports } from 'node:module';
import { expect, onTestFinished, test, vi } from 'vitest';
import { findProgram } from '../../src/system/environment.ts';
import { parsePs, psTable } from '../../src/system/ps.ts';

const hasPs = findProgram('ps', '/bin:/usr/bin') !== null;

function spyOnRuns() {
  const runs = vi.spyOn(childProcess, 'spawnSync');
  syncBuiltinESMExports();
  onTestFinished(() => {
    runs.mockRestore();
    syncBuiltinESMExports();
  });
  return runs;
}

test("reads rows in macOS's form and in Linux's", () => {
  const output = `    1     0     1     0 Ss    12:34.56 Mon Dec  7 08:01:02 2026     /sbin/launchd
  812   640   812   900 T+     0:00.03 Fri Dec 25 09:00:00 2026     claude --resume x
  813   812   812   900 Z+     0:00.00 Fri Dec 25 09:00:01 2026     <defunct>
 9000     1  9000    -1 S   2-03:04:05 Fri Dec 25 09:00:02 2026 tmux: server
`;
  expect(parsePs(output, 'boot').map(({ info, command }) => [...Object.values(info), command])).toEqual([
    [1, 'boot/Mon Dec 7 08:01:02 2026', 0, 1, 0, false, 754_560, '/sbin/launchd'],
    [812, 'boot/Fri Dec 25 09:00:00 2026', 640, 812, 900, true, 30, 'claude --resume x'],
    [9000, 'boot/Fri Dec 25 09:00:02 2026', 1, 9000, -1, false, 183_845_000, 'tmux: server'],
  ]);
});

test.runIf(hasPs)('one run of ps answers a whole look, and none is needed to see that a process has gone', () => {
  const gone = childProcess.spawnSync('true').pid;
  psTable.boot();
  const now = vi.spyOn(performance, 'now').mockReturnValue(-1e9);
  const runs = spyOnRuns();
  expect([psTable.one(process.pid)?.parent, psTable.one(gone)]).toEqual([process.ppid, null]);
  expect(psTable.argv(process.pid)).not.toEqual([]);
  expect(runs).toHaveBeenCalledTimes(1);
  now.mockReturnValue(-1e9 + 100);
  psTable.one(process.pid);
  expect(runs).toHaveBeenCalledTimes(2);
  now.mockRestore();
});

test.each([
  ['complains', { status: 1, stdout: '', stderr: 'ps: illegal option' }],
  ['is killed', { status: null, stdout: '', stderr: '' }],
  ['prints another form', { status: 0, stdout: 'PID TTY\n1 ?\n', stderr: '' }],
])('a ps that %s throws, and never says that a process has gone', (_, result) => {
  psTable.boot();
  const runs = spyOnRuns();
  for (const ask of [() => psTable.one(process.pid), () => psTable.all()]) {
    runs.mockReturnValueOnce(result as never);
    expect(ask).toThrow(/\bps\b/);
  }
});
