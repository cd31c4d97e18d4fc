import { randomUUID } from 'node:crypto';
import { linkSync } from 'node:fs';
import { join } from 'node:path';
import { claude } from '../src/providers/claude/index.ts';
import { writeWhole } from '../src/system/files.ts';
import { median, ms, type Result, sample, timed } from './measure.ts';
import { type Rig, withRig } from './rig.ts';

/** A time that must not grow may still differ by this much from one run to the next. */
const NOISE = 1.2;

/** How time grows with ten times the tasks, history or transcript. */
export function growth(): Promise<Result[]> {
  return withRig(async (rig) => {
    return [
      await withRig((other) => history(rig, other)),
      await compare('Creating a swarm of 1,000 tasks, and 10,000', 1000, (tasks) => createSwarm(rig, tasks)),
      await compare('`swarm status` on those', 1000, (tasks) => command(rig, 'swarm', 'status', `t${tasks}`, '--json')),
      await compare('First reading of a 5 MB transcript, and 50 MB', 5, (mb) => readTranscript(rig, mb)),
    ];
  });
}

async function compare(measure: string, size: number, take: (size: number) => Promise<number>): Promise<Result> {
  const [small, large] = [await take(size), await take(10 * size)];
  return { measure, value: `${ms(small)}, ${ms(large)}`, target: '≤ 10×', met: large <= 10 * small };
}

async function command(rig: Rig, ...args: string[]): Promise<number> {
  return median(await sample(7, () => timed(() => rig.ok(...args))));
}

/** The two stores take turns, since the machine's speed drifts by more than the difference that is looked for. */
async function history(short: Rig, long: Rig): Promise<Result> {
  await addHistory(short, 20_000);
  await addHistory(long, 200_000);
  const small: number[] = [];
  const large = await sample(40, async () => {
    small.push(await timed(() => short.ok('status')));
    return timed(() => long.ok('status'));
  });
  return {
    measure: '`status` with 20,000 journal rows and messages, and 200,000',
    value: `${ms(median(small))}, ${ms(median(large))}`,
    target: 'no growth',
    met: median(large) <= NOISE * median(small),
  };
}

async function addHistory(rig: Rig, rows: number): Promise<void> {
  await rig.ok('spawn', 'a', '--provider', 'scripted', '--detach');
  const at = Date.now();
  const entry = { at, host: rig.home.host, agent: 'a', event: 'state', text: 'idle', alert: false };
  const message = {
    recipient: 'a',
    sender: 'user',
    type: 'message',
    text: 'hello',
    status: 'delivered',
    pastes: 1,
    createdAt: at,
  } as const;
  for (let added = 0; added < rows; added += 1000) {
    await rig.db.insertInto('journal').values(Array(1000).fill(entry)).execute();
    await rig.db
      .insertInto('messages')
      .values(Array.from({ length: 1000 }, () => ({ ...message, id: randomUUID() })))
      .execute();
  }
}

async function createSwarm(rig: Rig, tasks: number): Promise<number> {
  const plan = join(rig.dir, 'plan.md');
  const line = (index: number): string => `- [ ] t${index}: Step${index > 0 ? ` (after: t${index >> 1})` : ''}`;
  writeWhole(plan, Array.from({ length: tasks }, (_, index) => line(index)).join('\n'));
  await rig.ok('hold');
  const flags = ['--provider', 'scripted', '--isolation', 'worktree', '--agents', '1', '--no-leader'];
  return timed(() => rig.ok('swarm', 'create', '--plan', plan, '--name', `t${tasks}`, ...flags));
}

async function readTranscript(rig: Rig, megabytes: number): Promise<number> {
  const message = { stop_reason: 'end_turn', content: [{ type: 'text', text: 'word '.repeat(180) }] };
  const row = `${JSON.stringify({ type: 'assistant', timestamp: new Date().toISOString(), message })}\n`;
  const folder = join(rig.env.HOME ?? '', '.claude/projects/p');
  const written = join(folder, `${megabytes}.jsonl`);
  writeWhole(written, row.repeat((megabytes * 2 ** 20) / row.length));
  const times = await sample(25, async () => {
    // Under a new name each time, so that nothing is remembered of it.
    const conversation = randomUUID();
    linkSync(written, join(folder, `${conversation}.jsonl`));
    const source = { cwd: rig.repo, env: rig.env, dir: rig.dir, pids: [], conversation, launchedAt: 0 };
    return timed(async () => {
      if (!(await claude.readRecords?.(source))?.turn) throw new Error('the transcript was not read');
    });
  });
  return median(times);
}
