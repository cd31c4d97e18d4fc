import { randomUUID } from 'node:crypto';
import { join } from 'node:path';

import { getTeam, updateTeam } from '../src/store/teams.ts';
import { atomically } from '../src/store/transaction.ts';
import { writeWhole } from '../src/system/files.ts';
import { git, gitList } from '../src/system/git.ts';
import { commitSteps, workerScript } from '../src/testkit/model/worker.ts';
import { ms, type Result, until } from './measure.ts';
import { type Rig, withRig } from './rig.ts';

const SIZES = { small: 100, large: 10_000 };
const [WARM_UP, MEASURED] = [3, 14];
const LEAST_SHARE = 0.8;

/** Which earlier task each one comes after. */
const SHAPES = {
  'a flat list': () => null,
  'a chain': (id: number) => (id > 1 ? id - 1 : null),
} satisfies Record<string, (id: number) => number | null>;

/** Whether tasks are handed over as fast in the middle of a very long plan as in the middle of a short one. */
export async function pace(): Promise<Result[]> {
  const results: Result[] = [];
  for (const [shape, after] of Object.entries(SHAPES)) {
    const [small, large] = [await msPerTask(SIZES.small, after), await msPerTask(SIZES.large, after)];
    results.push({
      measure: `Time for each task of ${shape}, halfway through 100 tasks, and 10,000`,
      value: `${ms(small)}, ${ms(large)}: ${Math.round((100 * small) / large)}% of the pace`,
      target: '≥ 80%',
      met: small / large >= LEAST_SHARE,
    });
  }
  return results;
}

function msPerTask(size: number, after: (id: number) => number | null): Promise<number> {
  const done = size / 2;
  const script = workerScript((id) => commitSteps(`Do ${id}`, { [fileOf(Number(id.slice(1)))]: id }));
  return withRig(async (rig) => {
    const plan = join(rig.dir, 'plan.md');
    const line = (id: number): string => `- [ ] t${id}: Step ${id}${after(id) ? ` (after: t${after(id)})` : ''}`;
    writeWhole(plan, numbers(size).map(line).join('\n'));
    await rig.ok('hold');
    const flags = ['--provider', 'scripted', '--isolation', 'worktree', '--verify-cmd', 'true'];
    await rig.ok('swarm', 'create', '--plan', plan, '--name', 't', ...flags);
    await addPast(rig, done);
    await rig.ok('release');
    const finishedAt = async (count: number): Promise<number> => {
      const id = `t${done + count}`;
      const ending = rig.db.selectFrom('attempts').select('endedAt').where('team', '=', 't').where('task', '=', id);
      return until(id, async () => (await ending.executeTakeFirst())?.endedAt, 250);
    };
    const from = await finishedAt(WARM_UP);
    const to = await finishedAt(WARM_UP + MEASURED);
    return (to - from) / MEASURED;
  }, script);
}

function numbers(count: number): number[] {
  return Array.from({ length: count }, (_, index) => index + 1);
}

/** The project stays the same size, so that only the plan differs. */
function fileOf(id: number): string {
  return `part-${id % 40}`;
}

/** Leaves what doing the first `done` tasks would have: their commits, attempts, mail and journal entries. */
async function addPast(rig: Rig, done: number): Promise<void> {
  const commits = await addCommits(rig, done);
  const [at, team, host] = [Date.now(), 't', rig.home.host];
  await atomically(rig.db, async (tx) => {
    for (const [index, commit] of commits.entries()) {
      const [task, agent] = [`t${index + 1}`, `t-agent-${1 + (index % 2)}`];
      const work = { status: 'done', assignee: agent, commit, summary: `Do ${task}`, attempts: 1 } as const;
      await tx
        .updateTable('tasks')
        .set({ ...work, commits: [commit] })
        .where((where) => where.and({ team, id: task }))
        .execute();
      const times = { rejections: 0, excusedMs: 0, startedAt: at, endedAt: at };
      const { id: attempt } = await tx
        .insertInto('attempts')
        .values({ team, task, agent, phase: 'ended', outcome: 'done', startCommit: commit, ...times })
        .returning('id')
        .executeTakeFirstOrThrow();
      const mail = { team, text: `Task ${task}`, pastes: 1, createdAt: at };
      await tx
        .insertInto('messages')
        .values([
          {
            ...mail,
            id: randomUUID(),
            sender: 'watchdog',
            recipient: agent,
            type: 'task',
            status: 'delivered',
            attempt,
          },
          { ...mail, id: randomUUID(), sender: agent, recipient: 't-leader', type: 'complete', status: 'filed' },
        ])
        .execute();
      const events = ['task-started', 'delivered', 'state', 'task-verifying', 'state', 'task-done'];
      await tx
        .insertInto('journal')
        .values(events.map((event) => ({ at, host, agent, team, event, text: `task ${task}`, alert: false })))
        .execute();
    }
    await updateTeam(tx, team, { accepted: commits.at(-1) ?? '' });
  });
}

async function addCommits({ repo, env, db }: Rig, count: number): Promise<string[]> {
  const { baseCommit } = await getTeam(db, 't');
  const ref = `refs/drover/t/attempt-${count}`;
  const data = (text: string): string => `data ${text.length}\n${text}\n`;
  const start = Math.floor(Date.now() / 1000) - count;
  const commit = (id: number): string =>
    `commit ${ref}\ncommitter a <a@localhost> ${start + id} +0000\n${data(`Do t${id}`)}` +
    `${id === 1 ? `from ${baseCommit}\n` : ''}M 644 inline ${fileOf(id)}\n${data(`t${id}`)}`;
  await git(repo, ['fast-import', '--quiet'], { env, input: numbers(count).map(commit).join('') });
  return gitList(repo, ['rev-list', '--reverse', ref, `^${baseCommit}`], { env });
}
