import { copyFileSync, statSync, truncateSync } from 'node:fs';
import { askedAt } from '../../agents/allowance/budgets.ts';
import type { Context } from '../../agents/context.ts';
import { recordAllUsage } from '../../agents/usage/record.ts';
import { listAgents } from '../../store/agents.ts';
import {
  findExpired,
  isClockDoubtful,
  pruneAttempts,
  pruneJournal,
  pruneMessages,
  pruneReadings,
} from '../../store/retention.ts';
import type { Agent, Db, Team } from '../../store/schema.ts';
import { listTeams } from '../../store/teams.ts';
import { sumOldUsage } from '../../store/usage-days.ts';
import { pruneSubagents } from '../../subagents/sweep.ts';
import { pruneUnasked } from '../../swarm/finish/prune/unasked.ts';
import { watchdogLogPath } from '../../system/daemon.ts';
import type { Home } from '../../system/home.ts';
import { tryEach } from '../jobs.ts';

const MAX_LOG_BYTES = 2 * 1024 * 1024;
/** Whoever wants a shorter journal has not asked for mail and teams to go sooner. */
const LEAST_KEPT_MS = 30 * 24 * 3_600_000;

/** Removes what is older than `timings.journal`, and that nobody can still need. */
export async function pruneOld(ctx: Context): Promise<void> {
  const { db, home, config } = ctx;
  if (await isClockDoubtful(db, config.timings.journal)) return rotateLog(home);
  const journalBefore = Date.now() - config.timings.journal;
  const before = Math.min(journalBefore, Date.now() - LEAST_KEPT_MS);
  const expired = await findExpired(db, before);
  const teams = await listTeams(db);
  const agents = await agentsThatCount(db, teams);
  const countedFrom = [
    ...(await Promise.all(agents.filter(({ spec }) => spec.taskBudget).map((agent) => askedAt(db, agent)))),
    ...teams.flatMap(({ settings }) => Object.values(settings.renewedAt ?? {})),
  ];
  const steps = [
    async () => rotateLog(home),
    async () => pruneJournal(db, await findExpired(db, journalBefore)),
    () => pruneSubagents(db, journalBefore),
    () => pruneMessages(db, expired, agents),
    () => sumOldUsage(db, { ...expired, host: home.host, countedFrom, readRecords: () => recordAllUsage(ctx) }),
    () => pruneReadings(db, before),
    () => pruneUnasked(ctx, before),
    () => pruneAttempts(db, expired),
  ];
  await tryEach(steps, (step) => step());
}

/** Those that exist, and removed ones whose budgets still bind a team that they made. */
async function agentsThatCount(db: Db, teams: readonly Team[]): Promise<Agent[]> {
  const payers = teams.flatMap(({ settings }) => settings.payer ?? []);
  const removed = db.selectFrom('agents').selectAll().where('wanted', '=', 'removed');
  return [...(await listAgents(db)), ...(await removed.where('name', 'in', ['', ...payers]).execute())];
}

/** The watchdog's parent or its service has the file open to append to, so it is emptied in place. */
function rotateLog(home: Home): void {
  const path = watchdogLogPath(home);
  if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) <= MAX_LOG_BYTES) return;
  copyFileSync(path, `${path}.1`);
  truncateSync(path);
}
