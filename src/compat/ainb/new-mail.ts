import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Context } from '../../agents/context.ts';
import { addMessage, pendingMessages, WATCHDOG } from '../../store/messages.ts';
import type { Agent, Team } from '../../store/schema.ts';
import { inboxPath, NEW_MAIL } from '../../swarm/workspace/layout.ts';
import { readIfExists, writeWhole } from '../../system/files.ts';
import { type Home, teamDir } from '../../system/home.ts';
import { parseInbox } from './inbox-file.ts';

export function inboxSize(home: Home, team: string, member: string): number {
  return statSync(inboxPath(home, team, member), { throwIfNoEntry: false })?.size ?? 0;
}

/**
 * ainb's members write to each other's inbox files, and nothing of ainb's wakes the one who is written to. This tells
 * it to look. What was in a file when drover first saw it is old, and a worker's progress report is no cause to wake.
 */
export async function announceNewMail(ctx: Context, team: Team, members: readonly Agent[]): Promise<void> {
  const cursor = join(teamDir(ctx.home, team.name), '.announced');
  const before = readIfExists(cursor) ?? '{}';
  const seen: Record<string, number> = JSON.parse(before);
  for (const member of members.filter(({ wanted }) => wanted === 'running')) {
    const path = inboxPath(ctx.home, team.name, member.name);
    const size = inboxSize(ctx.home, team.name, member.name);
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
