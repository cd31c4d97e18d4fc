import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { processTable } from '../../src/system/process-table.ts';
import {
  endProcesses,
  family,
  findOwned,
  identify,
  isAlive,
  isInteractiveShell,
  startedBeforeBoot,
  startTime,
} from '../../src/system/processes.ts';
import { signal } from '../../src/system/run.ts';
import { eventually } from '../support/lab.ts';
import { scratch } from '../support/scratch.ts';

/** Starts a script in a process group of its own, and waits for its first output. */
async function start(script: string, env = {}, ...args: string[]) {
  const cwd = scratch();
  const child = spawn('/bin/sh', ['-c', script, ...args], {
    cwd,
    env: { PATH: process.env.PATH, ...env },
    detached: true,
  });
  const { pid = Number.NaN } = child;
  onTestFinished(() => signal(-pid, 'SIGKILL'));
  const [said] = await once(child.stdout, 'data');
  return { child, cwd, pid, said: String(said), id: identify(pid) ?? expect.fail('it is not listed') };
}

test('a process is described, and is known by its start as well as its pid', async () => {
  const { child, cwd, pid, id } = await start('echo; read line', { GREETING: 'grüß dich' }, 'A=argument');
  expect(processTable.one(pid)).toMatchObject({ parent: process.pid, group: pid, suspended: false });
  expect(processTable.argv(pid).join(' ')).toBe('/bin/sh -c echo; read line A=argument');
  expect(processTable.environment(pid).filter((entry) => /^(GREETING|A)=/.test(entry))).toEqual(['GREETING=grüß dich']);
  expect([processTable.cwd(pid), processTable.executable(pid)]).toEqual([cwd, expect.stringMatching(/^\/.*(sh|box)$/)]);
  expect(startTime(id)).toBeGreaterThan(performance.timeOrigin - 60_000);
  expect([isAlive(id), isAlive({ pid, start: `${id.start}0` })]).toEqual([true, false]);
  expect([startedBeforeBoot(id), startedBeforeBoot({ pid, start: 'earlier/1' })]).toEqual([false, true]);

  child.kill('SIGSTOP');
  await eventually(() => expect(processTable.one(pid)?.suspended).toBe(true));
  child.kill('SIGKILL');
  await once(child, 'exit');
  expect([isAlive(id), processTable.argv(pid), processTable.environment(pid)]).toEqual([false, [], []]);
});

test('a zombie is not alive, and neither is a pid that none can have', async () => {
  const { said } = await start('sleep 600 & echo $!; exec sleep 600');
  process.kill(Number(said), 'SIGKILL');
  await eventually(() => expect(identify(Number(said))).toBeNull());
  expect([0, -1, 2 ** 31 - 1, Number.NaN].map(identify)).toEqual([null, null, null, null]);
});

test("a launch's processes are ended, orphaned or deaf, and one that only names its mark is spared", async () => {
  const mark = randomUUID();
  const script = 'trap "" TERM; orphan=$(sleep 600 >&- & echo $!); env -i sleep 600 & echo $orphan $!; wait';
  const owned = await start(script, { DROVER_LAUNCH: mark });
  const bystander = await start('echo; read line', {}, `DROVER_LAUNCH=${mark}`);
  const pids = [owned.pid, ...owned.said.split(' ').map(Number)];
  expect(new Set(findOwned(null, mark).map(({ pid }) => pid))).toEqual(new Set(pids));
  expect(family(owned.id, processTable.all()).map(({ pid }) => pid)).toEqual([pids[0], pids[2]]);

  expect(await endProcesses(() => findOwned(null, mark), 50)).toEqual([]);
  expect([...pids.map(identify), isAlive(bystander.id)]).toEqual([null, null, null, true]);
});

test('a process that has taken over a pid is not signalled', async () => {
  const { id } = await start('echo; read line');
  await endProcesses(() => [{ ...id, start: 'earlier/1' }], 50);
  expect(isAlive(id)).toBe(true);
});

test('a shell that takes typed commands is told from one that runs a script', () => {
  const typed = ['-zsh', '/bin/bash -l', 'bash --rcfile x', 'sh -i x', 'bash -o vi', 'busybox ash', 'fish -C cmd'];
  const others = ['sh run.sh', 'bash -lc make', 'bash -ic make', 'ssh', 'node', ''];
  expect([...typed, ...others].filter((line) => isInteractiveShell(line.split(' ')))).toEqual(typed);
});
