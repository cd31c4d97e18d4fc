// One simulated host: drover's own transactions, with no panes, git or models. It replies with each operation's time.
import { setTimeout as sleep } from 'node:timers/promises';
import { openContext } from '../src/agents/context.ts';
import { sendMessages } from '../src/mail/mailbox.ts';
import { updateAgent } from '../src/store/agents.ts';
import { aboutAgent, record } from '../src/store/journal.ts';
import { keptAttempts, keptTasks } from '../src/store/kept.ts';
import { pendingOnHost, updateMessages } from '../src/store/messages.ts';
import { Listener } from '../src/store/postgres-server.ts';
import { getTask, openAttempts } from '../src/store/tasks.ts';
import { getTeam } from '../src/store/teams.ts';
import { atOneInstant, atomically } from '../src/store/transaction.ts';
import { apply } from '../src/swarm/tasks/apply.ts';
import { claimTasks } from '../src/swarm/team/dispatch.ts';
import { memberName } from '../src/swarm/workspace/layout.ts';
import { readWorld } from '../src/watchdog/world.ts';
import { timed, until } from './measure.ts';
import { HOSTS, type Load, TEAMS, WORKERS_PER_TEAM } from './store-fleet.ts';

const ctx = await openContext();
const { db } = ctx;
const { host } = ctx.home;
const place = HOSTS.indexOf(host);
const pick = <T>(items: readonly T[], turn: number): T => items[turn % items.length] as T;
let times: number[] = [];

const WORK: Record<Load['work'], (turn: number) => Promise<unknown>> = {
  /** Its time is taken by the recipient's host. */
  message(turn) {
    const recipient = memberName(pick(TEAMS, place + turn * 7), (turn % WORKERS_PER_TEAM) + 1);
    return sendMessages(ctx, [recipient], 'A message of the usual length. '.repeat(10));
  },
  /** The transaction in which a watchdog stores a decision. */
  async 'state change'(turn) {
    const change = (): Promise<void> =>
      atomically(db, async (tx) => {
        const agent = pick((await readWorld(tx, host)).agents, turn);
        await updateAgent(tx, agent, { since: Date.now() });
        await record(tx, aboutAgent(agent), { event: 'state', text: agent.state });
      });
    times.push(await timed(change));
  },
  /** Only the claim is timed, but each task is also started, handed in and accepted, so the rate is one of whole tasks. */
  async claim(turn) {
    const name = pick(
      TEAMS.filter((_, index) => index % HOSTS.length === place),
      turn,
    );
    // A watchdog has read these to decide on the claim, which then reads only the rows that have changed.
    await atOneInstant(db, (tx) => Promise.all([keptTasks(tx, name), keptAttempts(tx, name)]));
    const time = await timed(() => claimTasks(ctx, name, 1, () => true));
    const [attempt] = await openAttempts(db, { team: name });
    if (!attempt) throw new Error(`${name} has run out of tasks; use fewer --seconds`);
    times.push(time);
    const [{ accepted }, task] = [await getTeam(db, name), await getTask(db, name, attempt.task)];
    await atomically(db, async (tx) => {
      await apply(ctx, tx, task, { kind: 'started', startCommit: accepted, resumed: false });
      await apply(ctx, tx, task, { kind: 'handed-in', work: { commit: null, commits: [], summary: null } });
      await apply(ctx, tx, task, { kind: 'accepted', commit: accepted, gates: [] });
    });
  },
};

/** A message's time runs from its insertion until its host has been woken, read it and stored its delivery. */
async function collectMail(): Promise<void> {
  const delivered = await updateMessages(db, await pendingOnHost(db, host), ['queued'], { status: 'delivered' });
  times.push(...delivered.map(({ createdAt }) => Date.now() - createdAt));
}

let [collecting, due, wantsMail] = [Promise.resolve(), false, false];
const listener = new Listener(process.env.DROVER_DATABASE_URL ?? '', (_, woken) => {
  if (woken !== host || due || !wantsMail) return;
  due = true;
  collecting = collecting.then(() => {
    due = false;
    return collectMail();
  });
});
await listener.keepUp();

process.on('message', async ({ work, perSecond, seconds }: Load) => {
  [times, wantsMail] = [[], work === 'message'];
  const [started, gap] = [performance.now(), perSecond === null ? 0 : (1000 * HOSTS.length) / perSecond];
  const startOf = (turn: number): number => Math.max(started + gap * (turn + place / HOSTS.length), performance.now());
  for (let turn = 0; startOf(turn) < started + seconds * 1000; turn++) {
    if (gap > 0) await sleep(startOf(turn) - performance.now());
    await WORK[work](turn);
  }
  const waiting = db.selectFrom('messages').select('id').where('status', '=', 'queued').limit(1);
  await until('the mail to be delivered', async () => !(await waiting.executeTakeFirst()), 250);
  await collecting;
  process.send?.(times);
});
process.send?.([]);
