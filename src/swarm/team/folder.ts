import { mkdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Context } from '../../agents/context.ts';
import { formatJson } from '../../providers/shared/json.ts';
import { listAgents } from '../../store/agents.ts';
import { getHost } from '../../store/hosts.ts';
import { readJournal } from '../../store/journal.ts';
import type { Db, JournalEntry, Message, Team } from '../../store/schema.ts';
import { openAttempts } from '../../store/tasks.ts';
import { findTeam, inheritedBy } from '../../store/teams.ts';
import { atomically } from '../../store/transaction.ts';
import { isoTime } from '../../system/clock.ts';
import { orNull } from '../../system/errors.ts';
import { appendNewLines, readUserFile, writeWhole } from '../../system/files.ts';
import { isAlive } from '../../system/processes.ts';
import { oneLine } from '../../system/text.ts';
import { tickOf } from '../tasks/snapshot.ts';
import { inboxPath, logPath, NEW_MAIL, realFolder, sharedPath, shortName } from '../workspace/layout.ts';
import { type TeamView, teamJson, watchdogState, withSettings } from './team-json.ts';

/** How far the logs and inboxes have been written. It is in the folder, so a folder that is deleted is written anew. */
interface Written {
  journal: number;
  mail: number;
}

/** Brings the team's folder up to date with the store. One transaction, so that two writers never add the same line. */
export function writeFolder(ctx: Context, name: string): Promise<void> {
  return atomically(ctx.db, async (tx) => {
    const team = await findTeam(tx, name);
    if (!team || team.host !== ctx.home.host || team.status === 'creating' || team.status === 'archived') return;
    const { watchdog } = await getHost(tx, team.host);
    const watched = team.settings.watchdog && team.status === 'running' && isAlive(watchdog);
    const view: TeamView = {
      team,
      members: await listAgents(tx, { team: name }),
      attempts: await openAttempts(tx, { team: name }),
      dir: realFolder(ctx.home, team),
      tick: tickOf(ctx, team),
      pid: (watched && watchdog?.pid) || null,
    };
    for (const folder of ['inbox', 'shared']) mkdirSync(join(view.dir, folder), { recursive: true, mode: 0o700 });
    await appendHistory(ctx, tx, view);
    writeState(view);
  });
}

function writeState(view: TeamView): void {
  const { team, dir, pid } = view;
  const now = Date.now();
  const path = join(dir, 'team.json');
  if (inheritedBy(team)) updateInPlace(path, view);
  else writeWhole(path, formatJson(teamJson(view, now)));
  writeWhole(join(dir, 'watchdog.state'), formatJson(watchdogState(view, now)));
  if (pid === null) rmSync(join(dir, 'watchdog.pid'), { force: true });
  else writeWhole(join(dir, 'watchdog.pid'), `${pid}\n`);
}

/** Another tool's scripts go on writing this file, so it is replaced only when one of drover's keys has to change. */
function updateInPlace(path: string, view: TeamView): void {
  const json = readJson(path);
  if (json === null) return;
  const updated = formatJson(withSettings(json, view));
  if (updated !== formatJson(json)) writeWhole(path, updated, statSync(path).mode & 0o777);
}

async function appendHistory(ctx: Context, tx: Db, { team, members, dir }: TeamView): Promise<void> {
  const cursor = join(dir, '.written');
  const written: Written = { journal: 0, mail: 0, ...readJson(cursor) };
  const entries = await readJournal(tx, { team: team.name, since: team.createdAt, afterSeq: written.journal });
  const mail = await tx
    .selectFrom('messages')
    .leftJoin('attempts', 'attempts.id', 'messages.attempt')
    .selectAll('messages')
    .select('attempts.task')
    .where('messages.team', '=', team.name)
    .where('messages.seq', '>', written.mail)
    .where('messages.createdAt', '>=', team.createdAt)
    .orderBy('messages.seq')
    .execute();

  const log = entries.map((entry) => logLine(team, entry));
  appendNewLines(logPath(ctx.home, team.name), log);
  const incidents = entries.flatMap((entry) =>
    entry.alert && entry.event !== 'finalized' ? incidentLine(team, entry) : [],
  );
  if (incidents.length > 0) appendNewLines(sharedPath(ctx.home, team.name, 'incidents.log'), incidents);
  for (const member of new Set([...members.map(({ name }) => name), ...mail.map(({ recipient }) => recipient)])) {
    const own = mail.filter(({ recipient, type }) => recipient === member && type !== NEW_MAIL);
    const lines = own.map((message) => inboxLine(team, message, entries));
    appendNewLines(inboxPath(ctx.home, team.name, member), lines);
  }
  const next: Written = { journal: entries.at(-1)?.seq ?? written.journal, mail: mail.at(-1)?.seq ?? written.mail };
  if (entries.length + mail.length > 0) writeWhole(cursor, JSON.stringify(next));
}

function logLine(team: Team, { at, agent, event, text }: JournalEntry): string {
  return `${isoTime(at)} ${agent ? `${shortName(team.name, agent)} ` : ''}${event}: ${oneLine(text)}`;
}

function incidentLine(team: Team, { at, agent, event, text }: JournalEntry): string {
  return JSON.stringify({ ts: isoTime(at), type: event, agent: agent && shortName(team.name, agent), message: text });
}

function inboxLine(team: Team, message: Message & { task: string | null }, entries: readonly JournalEntry[]): string {
  // The outcome goes beside the envelope's own keys. It is in the journal entry that was written with the message.
  const outcome =
    message.type === 'finalize_done'
      ? entries.findLast(({ event, at }) => event === 'finalized' && at <= message.createdAt)?.detail
      : null;
  return JSON.stringify({
    ts: isoTime(message.createdAt),
    id: message.id,
    from: shortName(team.name, message.sender),
    to: shortName(team.name, message.recipient),
    type: message.type,
    payload: { message: message.text, ...(message.task !== null && { task_id: message.task }) },
    ...outcome,
  });
}

/** Null for a file that is missing, or that another program is in the middle of writing. */
function readJson(path: string): Record<string, unknown> | null {
  return orNull(() => JSON.parse(readUserFile(path, 'file')));
}
