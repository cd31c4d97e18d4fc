import type { SelectQueryBuilder } from 'kysely';
import { plainText } from '../system/text.ts';
import { type JournalEvent, kindOf } from './events.ts';
import { redactorFor } from './redaction.ts';
import type { Agent, Db, JournalEntry, Schema, Team } from './schema.ts';

/** Whom an entry is about. */
export interface Subject {
  host: string;
  agent?: string | null;
  team?: string | null;
}

export interface NewEntry {
  event: JournalEvent;
  text: string;
  /** For an event that alerts `sometimes`, or to keep a repeat quiet. */
  alert?: boolean;
  detail?: Record<string, unknown>;
}

export function aboutAgent(agent: Pick<Agent, 'host' | 'name' | 'team'>): Subject {
  return { host: agent.host, agent: agent.name, team: agent.team };
}

export function aboutTeam(team: Pick<Team, 'host' | 'name'>, agent: string | null = null): Subject {
  return { host: team.host, team: team.name, agent };
}

/** Whether it records a person doing what drover also does by itself. Only its text has ever said who acted. */
export function isPersonsDoing({ event, text }: Pick<JournalEntry, 'event' | 'text'>): boolean {
  return (event === 'answer' && text.startsWith('a person ')) || (event === 'restore' && text === 'restored by user');
}

/** Its text and evidence are stored without secrets, since logs, notifications and reports are all made from them. */
export async function record(db: Db, subject: Subject, entry: NewEntry): Promise<void> {
  const { event } = entry;
  const kind = kindOf(event);
  const alert = entry.alert ?? kind.alert === true;
  const said = { text: plainText(entry.text), detail: entry.detail ?? null };
  const isBare = kind.ownWords || (event === 'state' && /^[a-z]+$/.test(said.text));
  const { text, detail } = isBare ? said : (await redactorFor(db, subject)).data(said);
  await db
    .insertInto('journal')
    .values({ ...subject, at: Date.now(), event, text, alert, detail })
    .execute();
}

export interface JournalFilter {
  agent?: string;
  team?: string;
  since?: number;
  afterSeq?: number;
}

const PAGE_ROWS = 500;

export function readJournal(db: Db, filter: JournalFilter = {}): Promise<JournalEntry[]> {
  const query = filter.afterSeq ? stretch(db, filter.afterSeq + 1, Number.MAX_SAFE_INTEGER) : db.selectFrom('journal');
  return matching(query, filter).selectAll().orderBy('seq').execute();
}

/** `readJournal` a few entries at a time, for a stretch of any length. What is recorded meanwhile is left out. */
export async function* journalPages(db: Db, filter: JournalFilter = {}): AsyncGenerator<JournalEntry[]> {
  const { first, last } = await matching(db.selectFrom('journal'), filter)
    .select(({ fn }) => [fn.min<number | null>('seq').as('first'), fn.max<number | null>('seq').as('last')])
    .executeTakeFirstOrThrow();
  if (first === null || last === null) return;
  for (let start = first; start <= last; start += PAGE_ROWS) {
    const page = await matching(stretch(db, start, Math.min(last, start + PAGE_ROWS - 1)), filter)
      .selectAll()
      .orderBy('seq')
      .execute();
    if (page.length > 0) yield page;
  }
}

type JournalQuery = SelectQueryBuilder<Schema, 'journal', object>;

/** The limit keeps a filter out of this query, which would then go through all of the filter's index. */
function stretch(db: Db, first: number, last: number): JournalQuery {
  const rows = db.selectFrom('journal').selectAll().where('seq', '>=', first).where('seq', '<=', last);
  return db.selectFrom(rows.limit(last - first + 1).as('journal'));
}

function matching(all: JournalQuery, filter: JournalFilter): JournalQuery {
  let query = all;
  if (filter.agent !== undefined) query = query.where('agent', '=', filter.agent);
  if (filter.team !== undefined) query = query.where('team', '=', filter.team);
  if (filter.since !== undefined) query = query.where('at', '>=', filter.since);
  if (filter.afterSeq !== undefined) query = query.where('seq', '>', filter.afterSeq);
  return query;
}

/** The `seq` of the agent's newest entry of that kind. */
export async function lastEntry(db: Db, agent: string, event: JournalEvent): Promise<number | null> {
  const query = db.selectFrom('journal').select(({ fn }) => fn.max<number | null>('seq').as('seq'));
  return (await query.where('agent', '=', agent).where('event', '=', event).executeTakeFirstOrThrow()).seq;
}
