import { spawn } from 'node:child_process';
import { expect } from 'vitest';
import { openContext } from '../../src/agents/context.ts';
import { agentMark } from '../../src/agents/launch/marks.ts';
import { findCommands } from '../../src/agents/observe/running-commands.ts';
import { getAgent } from '../../src/store/agents.ts';
import { canMarkByLimit } from '../../src/system/limit-mark.ts';
import { processTable } from '../../src/system/process-table.ts';
import { findOwned, isAlive } from '../../src/system/processes.ts';
import { workerScript } from '../../src/testkit/model/worker.ts';
import { eventually, type Lab, openLab } from './lab.ts';
import { taskBecomes } from './workers.ts';

const ON_LINUX = process.platform === 'linux';

/** They are files of the project, so that one `--allow` covers them. */
const SCRIPTS = {
  // Writes a file as soon as the last task has begun.
  writer: 'until [ -e last ]; do sleep 0.1; done; echo > "by-$1"; exec sleep 600',
  detach: `exec </dev/null >/dev/null 2>&1
    sh scripts/writer $1-ampersand &
    nohup sh scripts/writer $1-nohup &
    (sh scripts/writer $1-double-fork &)
    sleep 600 | sh scripts/writer $1-pipeline | cat &
    ${ON_LINUX ? 'setsid sh scripts/writer $1-setsid &' : ''}
    ${canMarkByLimit() ? 'env -i setsid sh scripts/writer $1-no-environment &' : ''}`,
  last: 'echo > last; sleep 0.5; git add -A && git commit -qm Last',
};

const HAND_IN = {
  done: { command: 'drover task done --no-changes', tool: 'task_done', input: { no_changes: true } },
  blocked: { command: 'drover task block --reason Why', tool: 'task_block', input: { reason: 'Why' } },
  last: { command: 'drover task done', tool: 'task_done', input: {} },
};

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
  };
  const script = workerScript((task) => {
    if (task === 'last') return ['sh scripts/last', HAND_IN.last];
    const tool = { kind: 'run', command: `sh scripts/writer ${task}-tool`, background: true } as const;
    return [
      ...(background ? [tool] : []),
      () => noteSpared().then(() => ({ kind: 'run', command: `sh scripts/detach ${task}` })),
      HAND_IN[task],
    ];
  });
  lab = await openLab({ providers: [provider], script });
  for (const [name, text] of Object.entries(SCRIPTS)) lab.write(`scripts/${name}`, text);
  lab.git('add', 'scripts');
  lab.git('commit', '-qm', 'Add scripts');
  const plan = '- [ ] done: Finish\n- [ ] blocked: Block\n- [ ] last: Commit all\n';
  await lab.swarm(plan, '--agents', '1', '--no-leader', '--trust', '--permissions', permissions, '--allow', 'sh');
  await taskBecomes(lab, 'blocked', { status: 'blocked' });
  const { commit } = await taskBecomes(lab, 'last', { status: 'done' });

  expect(lab.git('ls-tree', '--name-only', commit ?? '')).toBe('last\nscripts');
  expect(spared.filter((each) => !isAlive(each))).toEqual([]);
  const ended = (await lab.journal()).filter(({ event }) => event === 'processes-ended').map(({ text }) => text);
  expect(ended.join()).toMatch(/task done is over.*task blocked is over/);
  // With no time to go by, as for a server that starts in mid-task, nothing of the program's passes for a command.
  const worker = await lab.reaches('t-agent-1', 'idle', 1);
  const ctx = await openContext(lab.env);
  await eventually(() => expect(findCommands(ctx, worker, 0, Infinity)).toEqual([]), 10_000).finally(() => ctx.close());
}
