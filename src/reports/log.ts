import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '../agents/context.ts';
import { type JournalFilter, journalPages } from '../store/journal.ts';
import type { JournalEntry } from '../store/schema.ts';
import { findTeam } from '../store/teams.ts';
import { isoTime } from '../system/clock.ts';
import { DroverError } from '../system/errors.ts';
import { checkName } from '../system/names.ts';

export type LogEntry = Omit<JournalEntry, 'at'> & { at: string };

type LogQuery = { name?: string; ageMs?: number; follow?: boolean };

const FOLLOW_INTERVAL_MS = 200;

/** The journal of one agent or team, or of everything, oldest first and in pages. With `follow` it never ends. */
export async function* readLog(ctx: Context, query: LogQuery): AsyncGenerator<LogEntry[]> {
  const filter = await filterFor(ctx, query);
  for (;;) {
    for await (const page of journalPages(ctx.db, { ...filter })) {
      filter.afterSeq = page.at(-1)?.seq;
      yield page.map(viewEntry);
    }
    if (!query.follow) return;
    await sleep(FOLLOW_INTERVAL_MS);
  }
}

export function renderEntry({ at, agent, team, event, text, alert }: LogEntry): string {
  const head = `${at.replace(/\.\d+Z$/, 'Z')} ${alert ? '!' : ' '} ${agent ?? team ?? 'watchdog'}`;
  return `${head} ${event}: ${text.replaceAll('\n', '\n    ')}`;
}

export function viewEntry(entry: JournalEntry): LogEntry {
  return { ...entry, at: isoTime(entry.at) };
}

async function filterFor(ctx: Context, { name, ageMs }: LogQuery): Promise<JournalFilter> {
  const since = ageMs === undefined ? undefined : Date.now() - ageMs;
  return { ...(name !== undefined && (await findSubject(ctx, name))), since };
}

/** Whether the name is an agent's or a team's. A removed agent keeps its row, its journal and its usage. */
export async function findSubject(ctx: Context, name: string): Promise<{ agent?: string; team?: string }> {
  const rows = ctx.db.selectFrom('agents').select('name').where('name', '=', checkName(name, 'agent'));
  if (await rows.executeTakeFirst()) return { agent: name };
  if (await findTeam(ctx.db, name)) return { team: name };
  throw new DroverError('usage', `there is no agent or team named "${name}".`, 'List them: drover status');
}
