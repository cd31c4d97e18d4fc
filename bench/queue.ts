import { join } from 'node:path';
import { readJournal } from '../src/store/journal.ts';
import { readIfExists, writeWhole } from '../src/system/files.ts';
import { git } from '../src/system/git.ts';
import { commitSteps, workerScript } from '../src/testkit/model/worker.ts';
import { type Result, timed } from './measure.ts';
import { withRig } from './rig.ts';

const [TASKS, WORKERS, MOST_RUNS] = [16, 8, 6];
const BAD_TASK = '5';
/** What the project's tests take beside starting up. */
const TEST_SECONDS = 3;

const testOf = (name: string, check: string): string =>
  `import assert from 'node:assert';\nimport fs from 'node:fs';\nimport { test } from 'node:test';\ntest('${name}', () => assert(${check}));\n`;

/** How many runs of set-up and verify it takes to accept many tasks that come at once. */
export async function queue(): Promise<Result[]> {
  const results: Result[] = [];
  for (const addsTests of [false, true]) {
    const measure = `Verify runs for ${TASKS} instant tasks from ${WORKERS} workers, ${addsTests ? 'each adding a test' : 'none touching a test'}`;
    const good = await play(addsTests, null);
    results.push({ measure, value: good.cost, target: `≤ ${MOST_RUNS}`, met: good.runs <= MOST_RUNS });
  }
  const { sentBack, cost } = await play(true, BAD_TASK);
  results.push({
    measure: 'The same with one bad task: tasks sent back',
    value: `${sentBack.length}, with ${cost}`,
    target: 'only that one',
    met: sentBack.join() === BAD_TASK,
  });
  return results;
}

/** The `bad` task breaks a test, and mends that when it is told. */
function play(addsTests: boolean, bad: string | null): Promise<{ runs: number; cost: string; sentBack: unknown[] }> {
  const script = workerScript((id, { history, input }) => {
    const told = [...history.map(({ text }) => text), input].join().includes(`Task ${id} was not accepted`);
    return commitSteps(`Add ${id}`, {
      [`part-${id}.js`]: `export const part = ${id};\n`,
      ...(addsTests && { [`part-${id}.test.mjs`]: testOf(`part ${id}`, `fs.existsSync('part-${id}.js')`) }),
      ...(id === bad && { 'state.js': told ? '// sound\n' : '// broken\n' }),
    });
  });
  return withRig(async (rig) => {
    const [plan, log] = [join(rig.dir, 'plan.md'), join(rig.dir, 'runs')];
    writeWhole(plan, Array.from({ length: TASKS }, (_, index) => `- [ ] Part ${index + 1}`).join('\n'));
    writeWhole(join(rig.repo, 'state.js'), '');
    writeWhole(join(rig.repo, 'state.test.mjs'), testOf('sound', "!fs.readFileSync('state.js').includes('broken')"));
    await git(rig.repo, ['add', '.'], { env: rig.env });
    await git(rig.repo, ['commit', '--message=Add a test'], { env: rig.env });
    const team = ['--name', 't', '--provider', 'scripted', '--isolation', 'worktree', '--agents', `${WORKERS}`];
    const verify = `printf . >> ${log}; sleep ${TEST_SECONDS}; node --test`;
    const tookMs = await timed(async () => {
      await rig.ok('swarm', 'create', '--plan', plan, ...team, '--no-leader', '--verify-cmd', verify);
      await rig.ok('swarm', 'wait', 't');
    });
    const runs = readIfExists(log)?.length ?? 0;
    const rejections = (await readJournal(rig.db, { team: 't' })).filter(({ event }) => event === 'task-rejected');
    const cost = `${runs} runs in ${Math.round(tookMs / 1000)} s`;
    return { runs, cost, sentBack: rejections.map(({ detail }) => detail?.task) };
  }, script);
}
