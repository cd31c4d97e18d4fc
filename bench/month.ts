import { appendFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from 'kysely';
import { openContext } from '../src/agents/context.ts';
import { defaultSpec } from '../src/agents/launch/spec.ts';
import { markReported } from '../src/store/notifications.ts';
import type { Team, UsageRow } from '../src/store/schema.ts';
import { addTasks } from '../src/store/tasks.ts';
import { atomically } from '../src/store/transaction.ts';
import { addUsage } from '../src/store/usage.ts';
import { teamRef } from '../src/swarm/workspace/layout.ts';
import { watchdogLogPath } from '../src/system/daemon.ts';
import { git, gitList } from '../src/system/git.ts';
import { pruneOld } from '../src/watchdog/duties/prune.ts';
import type { Result } from './measure.ts';
import { type Rig, withRig } from './rig.ts';

const DAY_MS = 24 * 3_600_000;
const MONTH = 31;
/** Each day has so many agents of its own, and a team of so many tasks. */
const [AGENTS, TASKS] = [4, 10];
/** What each of those agents and tasks adds. */
const EACH = { entries: 40, messages: 4, requests: 40 };
const LOG_BYTES_A_DAY = 100_000;

/** What drover holds after one, two and three months in which nobody prunes. The clock is moved by hand. */
export function month(): Promise<Result[]> {
  return withRig(async (rig) => {
    const ctx = await openContext(rig.env);
    const [now, start] = [Date.now, new Date().setHours(12, 0, 0, 0)];
    const months: Sizes[] = [];
    try {
      for (let day = 1; day <= 3 * MONTH; day++) {
        Date.now = () => start + day * DAY_MS;
        await addDay(rig, `night-${day}`);
        await markReported(rig.db, Date.now() - DAY_MS, Date.now());
        await pruneOld(ctx);
        if (day % MONTH === 0) months.push(await measure(rig));
      }
    } finally {
      Date.now = now;
      await ctx.close();
    }
    const line = (what: string, key: keyof Sizes, target: string, most: (first: number) => number): Result => {
      const values = months.map((each) => each[key]);
      const value = values.map((each) => each.toLocaleString('en', { maximumFractionDigits: 1 })).join('; ');
      return {
        measure: `${what} after 1, 2 and 3 months`,
        value,
        target,
        met: Math.max(...values) <= most(values[0] ?? 0),
      };
    };
    return [
      line('Journal entries, messages and attempts', 'rows', 'no growth', (first) => 1.02 * first),
      line("drover's refs", 'refs', 'no growth', (first) => first),
      line('MB of `watchdog.log` and its older half', 'logMb', '< 5 MB', () => 5),
      line('MB in the store, with every task and total', 'storeMb', '< 10% a month', (first) => 1.2 * first),
    ];
  });
}

type Sizes = Record<'rows' | 'refs' | 'logMb' | 'storeMb', number>;

async function measure({ db, home, repo }: Rig): Promise<Sizes> {
  const query = sql<Pick<Sizes, 'rows' | 'storeMb'>>`select
    (select count(*) from journal) + (select count(*) from messages) + (select count(*) from attempts) as rows,
    page_count * page_size / 1e6 as "storeMb" from pragma_page_count, pragma_page_size`;
  const [stored = { rows: 0, storeMb: 0 }] = (await query.execute(db)).rows;
  const logs = ['', '.1'].map((end) => statSync(watchdogLogPath(home) + end, { throwIfNoEntry: false })?.size ?? 0);
  const refs = (await gitList(repo, ['for-each-ref', 'refs/drover'])).length;
  return { ...stored, refs, logMb: logs.reduce((sum, size) => sum + size) / 1e6 };
}

/** Writes what the last day would have left. Its team has been seen, merged and archived. */
async function addDay(rig: Rig, team: string): Promise<void> {
  const { host } = rig.home;
  const now = Date.now();
  const ids = Array.from({ length: TASKS }, (_, n) => `t${n}`);
  const owners = [
    ...Array.from({ length: AGENTS }, (_, n) => ({ agent: `a${n}`, team: null, task: null })),
    ...ids.map((task, n) => ({ agent: `${team}-agent-${n % 3}`, team, task })),
  ];
  const times = (count: number): number[] => Array.from({ length: count }, (_, n) => now - n * 600_000);
  const row = await mergedTeam(rig, team, ids);
  await atomically(rig.db, async (tx) => {
    await tx.insertInto('teams').values(row).execute();
    const told = { title: 'A task', description: 'word '.repeat(60), after: [], status: 'done' as const };
    await addTasks(
      tx,
      team,
      ids.map((id) => ({ ...told, id })),
    );
    for (const { agent, team, task } of owners) {
      const entry = (at: number): object =>
        at === now
          ? { event: 'blocked', text: 'it asks', alert: true }
          : { detail: { state: 'idle', rule: 'composer' } };
      const entries = times(EACH.entries).map((at) => ({
        at,
        host,
        agent,
        team,
        event: 'state',
        text: 'idle',
        alert: false,
        ...entry(at),
      }));
      await tx.insertInto('journal').values(entries).execute();
      const mail = { recipient: agent, team, sender: 'user', type: 'message', text: 'word '.repeat(200), pastes: 1 };
      const messages = times(EACH.messages).map((at) => ({
        ...mail,
        id: `${agent}${task}${at}`,
        createdAt: at,
        deliveredAt: at,
        status: 'delivered' as const,
      }));
      await tx.insertInto('messages').values(messages).execute();
      const used = { requests: 1, input: 9000, cached: 8000, cacheWrites: 0, output: 300, cost: 0.01 };
      const labels = { host, agent, team, task, attempt: null, earlier: false, provider: 'claude', model: 'a-model' };
      await addUsage(
        tx,
        times(EACH.requests).map((at): UsageRow => ({ key: `claude ${agent}${task}${at}`, at, ...labels, ...used })),
      );
      const ended = {
        phase: 'ended',
        outcome: 'done',
        rejections: 0,
        excusedMs: 0,
        startedAt: now,
        endedAt: now,
      } as const;
      if (team !== null)
        await tx
          .insertInto('attempts')
          .values({ team, task, agent, ...ended })
          .execute();
    }
  });
  appendFileSync(watchdogLogPath(rig.home), 'x'.repeat(LOG_BYTES_A_DAY));
}

async function mergedTeam({ home, repo, env }: Rig, name: string, tasks: readonly string[]): Promise<Team> {
  const now = Date.now();
  const baseCommit = await git(repo, ['rev-parse', 'HEAD']);
  const accepted = await git(repo, ['commit-tree', '-p', baseCommit, '-m', name, 'HEAD^{tree}'], { env });
  const refs = ['HEAD', teamRef(name, 'result'), ...tasks.map((id) => teamRef(name, `attempt-${id}`))];
  await git(repo, ['update-ref', '--stdin'], { env, input: refs.map((ref) => `update ${ref} ${accepted}\n`).join('') });
  return {
    ...{ name, host: home.host, status: 'archived', operator: null, repo, baseBranch: null, baseCommit, accepted },
    ...{ source: { kind: 'plan', file: 'plan.md' }, preamble: '', baseline: 'pass', sealed: true, held: false },
    ...{ verdict: null, createdAt: now },
    settings: {
      ...{ isolation: 'worktree', member: defaultSpec(repo, {}), providers: ['claude'], workers: 3 },
      ...{ verifyCommand: null, setupCommand: null, verify: 'each', watchdog: true, freshContext: false },
      ...{ taskTimeout: 0, until: null, failover: null, useLoop: false, autoPr: false },
      ...{ archive: join(home.dir, 'swarm/.archive', name), archivedAt: now, seenAt: now },
    },
  };
}
