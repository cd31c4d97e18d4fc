import { isReviewer } from '../../store/reviews.ts';
import type { Agent, Attempt, Db, UsageRow } from '../../store/schema.ts';

/** What the agent uses from this time on goes to this task, or to none. */
export interface Share extends Pick<UsageRow, 'task' | 'attempt'> {
  from: number;
}

type Worked = Pick<Attempt, 'id' | 'task' | 'startedAt' | 'endedAt'>;

/** Oldest first, from the one that ran at `since` or before. A reviewer's use goes to the hand-in that it was last given. */
export async function readShares(db: Db, agent: Agent, since: number): Promise<Share[]> {
  if (agent.team === null) return [];
  const mail = db.selectFrom('messages').where('recipient', '=', agent.name);
  if (isReviewer(agent)) {
    const given = mail.innerJoin('attempts', 'attempts.id', 'messages.attempt');
    const shares = given.select(['createdAt as from', 'task', 'attempt']);
    const before = shares.where('createdAt', '<=', since).orderBy('createdAt', 'desc').limit(1);
    const from = (await before.executeTakeFirst())?.from ?? since;
    return shares.where('createdAt', '>=', from).orderBy('createdAt').orderBy('seq').execute();
  }
  const own = db.selectFrom('attempts').where('team', '=', agent.team).where('agent', '=', agent.name);
  const before = own.select('id').where('startedAt', '<=', since).orderBy('id', 'desc').limit(1);
  const later = own.where('id', '>=', (await before.executeTakeFirst())?.id ?? 0);
  const attempts = await later.select(['id', 'task', 'startedAt', 'endedAt']).orderBy('id').execute();
  if (!attempts[0]) return [];
  const typed = await mail
    .select('createdAt')
    .where('createdAt', '>=', attempts[0].startedAt)
    .where('status', 'not in', ['filed', 'withdrawn'])
    .orderBy('createdAt')
    .execute();
  return workerShares(
    attempts,
    typed.map(({ createdAt }) => createdAt),
  );
}

/** The turn that hands a task in ends after the attempt does, so its share runs on until the next attempt or mail. */
function workerShares(attempts: readonly Worked[], mailedAt: readonly number[]): Share[] {
  return attempts.flatMap(({ id, task, startedAt, endedAt }, index): Share[] => {
    const own = { from: startedAt, task, attempt: id };
    const next = attempts[index + 1]?.startedAt ?? Number.POSITIVE_INFINITY;
    const mailed = mailedAt.find((at) => endedAt !== null && at > endedAt && at < next);
    return mailed === undefined ? [own] : [own, { from: mailed, task: null, attempt: null }];
  });
}

export function shareAt(shares: readonly Share[], at: number): Omit<Share, 'from'> {
  const { task = null, attempt = null } = shares.findLast(({ from }) => from <= at) ?? {};
  return { task, attempt };
}
