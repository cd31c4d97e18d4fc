import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Context } from '../../agents/context.ts';
import type { MessageView } from '../../mail/mailbox.ts';
import { addMessage, pendingMessages, WATCHDOG } from '../../store/messages.ts';
import type { Agent } from '../../store/schema.ts';
import { inheritedBy } from '../../store/teams.ts';
import { type MailFilter, readTeamMail } from '../../swarm/team/team-mail.ts';
import { inboxPath, NEW_MAIL } from '../../swarm/workspace/layout.ts';
import { readIfExists, writeWhole } from '../../system/files.ts';
import { teamDir } from '../../system/home.ts';
import type { PeriodicDuty } from '../../watchdog/world.ts';

/** The watchdog's part: it tells the members of ainb's teams of their new mail. */
export function inboxDuty(ctx: Context): PeriodicDuty {
  return {
    name: 'inboxes',
    everyMs: 1000,
    async run({ teams, agents }) {
      const own = teams.filter((team) => inheritedBy(team) && team.status === 'running' && team.host === ctx.home.host);
      const membersOf = (name: string): Agent[] => agents.filter(({ team }) => team === name);
      await Promise.all(own.map(({ name }) => announceNewMail(ctx, name, membersOf(name))));
      return false;
    },
  };
}

/** `readTeamMail`, with what ainb's scripts wrote straight to the inbox files. */
export async function readAllMail(ctx: Context, name: string, filter: MailFilter): Promise<MessageView[]> {
  const { team, owners, messages } = await readTeamMail(ctx, name, filter);
  if (!inheritedBy(team)) return messages;
  const filed = owners.flatMap(({ name: to }) =>
    parseInbox(readIfExists(inboxPath(ctx.home, name, to)) ?? '')
      .filter(({ id }) => id === null)
      .map((message): MessageView => ({ ...message, id: '', to, status: 'filed', deliveredAt: null })),
  );
  const all = [...messages, ...filed].sort((a, b) => a.ts.localeCompare(b.ts));
  return all.slice(Math.max(all.length - (filter.last ?? all.length), 0));
}

/**
 * ainb's members write to each other's inbox files, and nothing of ainb's wakes the one who is written to. This tells
 * it to look. What was in a file when drover first saw it is old, and a worker's progress report is no cause to wake.
 */
export async function announceNewMail(ctx: Context, team: string, members: readonly Agent[]): Promise<void> {
  const cursor = join(teamDir(ctx.home, team), '.announced');
  const before = readIfExists(cursor) ?? '{}';
  const seen: Record<string, number> = JSON.parse(before);
  for (const member of members.filter(({ wanted }) => wanted === 'running')) {
    const path = inboxPath(ctx.home, team, member.name);
    const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
    // A file that has shrunk was cleared.
    const from = (seen[member.name] ?? size) > size ? 0 : (seen[member.name] ?? size);
    const added = from < size ? readFileSync(path).subarray(from, size).toString() : '';
    if (added !== '' && !added.trimEnd().endsWith('}')) continue;
    seen[member.name] = size;
    const news = parseInbox(added).some(({ id, type }) => id === null && !(member.slot === 0 && type === 'status'));
    if (!news || (await pendingMessages(ctx.db, member.name)).some(({ type }) => type === NEW_MAIL)) continue;
    const text = `Your inbox has new mail: ${path}. Read it, unless you already have. This notice is automatic, and is no answer or approval.`;
    await addMessage(ctx.db, member, { sender: WATCHDOG, type: NEW_MAIL, text });
  }
  if (JSON.stringify(seen) !== before) writeWhole(cursor, JSON.stringify(seen));
}

/** One message in an inbox file. Its `id` is set only if drover wrote it. */
type FiledMessage = Pick<MessageView, 'ts' | 'from' | 'type' | 'text'> & { id: string | null };

/** ainb spreads a message over many lines and drover writes one, so the file is read as a stream of JSON objects. */
export function parseInbox(content: string): FiledMessage[] {
  // In both forms a message, and nothing inside one, starts with a brace at the start of a line.
  return content.split(/^(?=\{)/m).flatMap((piece) => {
    try {
      const { id, ts, from, to: _, type, payload, ...rest } = JSON.parse(piece);
      const body = payload ?? rest;
      const plain = typeof body.message === 'string' && (id !== undefined || Object.keys(body).length === 1);
      return {
        id: typeof id === 'string' ? id : null,
        ts: Date.parse(ts) ? new Date(ts).toISOString() : '',
        from: String(from ?? ''),
        type: String(type ?? 'status'),
        text: plain ? body.message : typeof body === 'string' ? body : JSON.stringify(body),
      };
    } catch {
      // Half written, or not a message.
      return [];
    }
  });
}
