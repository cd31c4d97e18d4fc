import { spawn } from 'node:child_process';
import { expect } from 'vitest';
import { openContext } from '../../src/agents/context.ts';
import { agentMark } from '../../src/agents/marks.ts';
import { findCommands } from '../../src/agents/running-commands.ts';
import { workerScript } from '../../src/drill/model/worker.ts';
import { getAgent } from '../../src/store/agents.ts';
import { processTable } from '../../src/system/process-table.ts';
import { findOwned, isAlive } from '../../src/system/processes.ts';
import { eventually, type Lab, openLab } from './lab.ts';
import { DONE, SYNC, taskBecomes } from './workers.ts';

const QUIET = '</dev/null >/dev/null 2>&1';

/** Writes a file as soon as the last task has begun. */
const writer = (kind: string) => `sh -c 'until [ -e last ]; do sleep 0.1; done; echo > by-${kind}; exec sleep 600'`;

const detached = (task: string) =>
  [
    `${writer(`${task}-ampersand`)} ${QUIET} &`,
    `nohup ${writer(`${task}-nohup`)} ${QUIET} &`,
    `(trap '' TERM HUP; ${writer(`${task}-deaf`)} ${QUIET} &);`,
    `(sleep 600 | ${writer(`${task}-pipeline`)} | cat) ${QUIET} &`,
    ...(process.platform === 'linux' ? [`setsid ${writer(`${task}-setsid`)} ${QUIET} &`] : []),
    ...(process.env.DROVER_PROCESS_TABLE || process.platform !== 'linux'
      ? []
      : [`env -i setsid ${writer(`${task}-no-environment`)} ${QUIET} &`]),
    'true',
  ].join(' ');

/**
 * One worker leaves processes of every kind behind in a task that it finishes and in one that it blocks. None may write
 * into its last task, and the program, its servers and a process of the owner's in the same folder must all live on.
 */
export async function expectTasksToEndTheirProcesses(provider: string, permissions: string, background = true) {
  let lab: Lab;
  const spared: ReturnType<Lab['process']>[] = [];
  const noteSpared = async () => {
    const { spec, placement } = await getAgent(lab.db, 't-agent-1');
    const servers = findOwned(null, agentMark(lab.home, 't-agent-1')).filter(({ pid }) =>
      processTable.argv(pid).includes('--generation'),
    );
    const owners = spawn('sleep', ['600'], { cwd: spec.cwd, env: lab.env, detached: true, stdio: 'ignore' });
    spared.push(lab.process(placement?.process.pid ?? 0), lab.process(owners.pid ?? 0), ...servers);
    return { kind: 'run', command: 'true' } as const;
  };
  const script = workerScript((task) => {
    if (task === 'last') return [`${SYNC}; echo > last; sleep 0.5; git add -A && git commit -qm Last && ${DONE}`];
    const tool = { kind: 'run', command: writer(`${task}-tool`), background: true } as const;
    const end = task === 'done' ? `${DONE} --no-changes` : 'drover task block --reason Why';
    return [noteSpared, ...(background ? [() => tool] : []), detached(task), end];
  });
  lab = await openLab({ providers: [provider], script });
  const plan = '- [ ] done: Finish\n- [ ] blocked: Block\n- [ ] last: Commit all\n';
  await lab.swarm(plan, '--agents', '1', '--no-leader', '--trust', '--permissions', permissions);
  await eventually(() => taskBecomes(lab, 'blocked', { status: 'blocked' }), 150_000);
  const { commit } = await taskBecomes(lab, 'last', { status: 'done' });

  expect(lab.git('ls-tree', '--name-only', commit ?? '')).toBe('last');
  expect(spared.filter((each) => !isAlive(each))).toEqual([]);
  const ended = (await lab.journal()).filter(({ event }) => event === 'processes-ended').map(({ text }) => text);
  expect(ended.join()).toMatch(/task done is over.*task blocked is over/);
  // With no time to go by, as for a server that starts in mid-task, nothing of the program's passes for a command.
  const worker = await lab.reaches('t-agent-1', 'idle', 1);
  const ctx = await openContext(lab.env);
  await eventually(() => expect(findCommands(ctx, worker, 0, Infinity)).toEqual([]), 10_000).finally(() => ctx.close());
}
