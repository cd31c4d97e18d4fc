import { spawn } from 'node:child_process';
import { expect, onTestFinished, test } from 'vitest';
import { openContext } from '../../src/agents/context.ts';
import { findCommands } from '../../src/agents/observe/running-commands.ts';
import { getAgent } from '../../src/store/agents.ts';
import { canMarkByLimit } from '../../src/system/limit-mark.ts';
import { isAlive } from '../../src/system/processes.ts';
import { eventually, type Lab, openLab } from '../support/lab.ts';
import { expectTasksToEndTheirProcesses } from '../support/leftovers.ts';

const processIn = (lab: Lab, file: string) => eventually(() => lab.process(Number.parseInt(lab.read(file), 10)));

test('what a task leaves running ends with it', { tags: 'rare' }, () =>
  expectTasksToEndTheirProcesses('scripted', 'all', false),
);

test("a script's background job is a command, and its server and foreground child are not", async () => {
  const lab = await openLab();
  const script = `
    const { spawn } = require('node:child_process');
    spawn('sh', ['-c', 'sleep 600 </dev/null >/dev/null & wait'], { detached: true });
    spawn('sleep', ['600'], { stdio: 'inherit' });
    require('node:fs').writeFileSync('job', String(spawn('sleep', ['600'], { stdio: 'ignore' }).pid));`;
  await lab.spawn('a', '--provider', 'generic', '--', process.execPath, '-e', script);
  const job = await processIn(lab, 'job');
  const [ctx, agent] = [await openContext(lab.env), await getAgent(lab.db, 'a')];
  expect(findCommands(ctx, agent, 0, Infinity)).toMatchObject([job]);
  expect(findCommands(ctx, agent, Date.now() + 2000, Infinity)).toEqual([]);
  await ctx.close();
});

test.for([{}, { DROVER_PROCESS_TABLE: 'ps' }])(
  "stop ends or names a child that cleared its environment, and spares the owner's and what drover started (%o)",
  { tags: 'rare' },
  async (env) => {
    const lab = await openLab();
    const drover = (...args: string[]) => lab.drover(args, { env });
    // Linux's ps dates a process up to two seconds early, one more than drover allows for, so the child begins late.
    const script = `sleep 1; (trap '' HUP; env -i sleep 600 >/dev/null & echo $! > child)
      DROVER_TMUX_SOCKET=${lab.dir}/other DROVER_HOME=${lab.dir}/other-home DROVER_AGENT= \\
        drover spawn b --detach --cwd / --provider generic --json -- cat > b.json; exec cat`;
    await drover('spawn', 'a', '--detach', '--provider', 'generic', '--', 'sh', '-c', script);
    const child = await processIn(lab, 'child');
    // The lab finds its processes by their environment.
    onTestFinished(() => void (isAlive(child) && process.kill(child.pid)));
    const other = lab.process(await eventually(() => JSON.parse(lab.read('b.json')).pid));
    const owners = lab.process(spawn('sleep', ['600'], { cwd: lab.repo, env: lab.env, stdio: 'ignore' }).pid ?? 0);

    const { status, stderr } = await drover('stop', 'a');
    expect([status, isAlive(owners), isAlive(other)]).toEqual([0, true, true]);
    if (canMarkByLimit() && !('DROVER_PROCESS_TABLE' in env)) expect([isAlive(child), stderr]).toEqual([false, '']);
    else expect(stderr).toContain(`sleep (${child.pid})`);
  },
);
