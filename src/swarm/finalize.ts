import { existsSync } from 'node:fs';
import type { Context } from '../agents/context.ts';
import { aboutTeam, readJournal, record } from '../store/journal.ts';
import { WATCHDOG } from '../store/messages.ts';
import { operating } from '../store/operator.ts';
import type { Team } from '../store/schema.ts';
import { updateTeam } from '../store/teams.ts';
import { atomically } from '../store/transaction.ts';
import { isoTime } from '../system/clock.ts';
import { messageOf } from '../system/errors.ts';
import { writeWhole } from '../system/files.ts';
import { git } from '../system/git.ts';
import { finalizedPath, sharedPath, teamRef } from './layout.ts';
import { tellLeader } from './notices.ts';
import { buildReport, type FinalizeReport, REPORT_FILES } from './report.ts';
import { renderReport } from './report-markdown.ts';
import { readTeam, tickOf } from './snapshot.ts';
import { standingOf, type TeamSnapshot } from './standing.ts';
import { surveyWork } from './survey.ts';
import { verifyCommit } from './verify.ts';

/** Deleting the `.finalized` file asks for another report. */
export function isFinalized(ctx: Context, team: Team): boolean {
  return team.verdict !== null && (team.host !== ctx.home.host || existsSync(finalizedPath(ctx.home, team.name)));
}

/** Reports on the team's work as it stands. It merges nothing and stops nobody. */
export function finalizeTeam(ctx: Context, name: string): Promise<FinalizeReport> {
  return operating(ctx.db, 'teams', name, async () => {
    for (;;) {
      const report = await writeReport(ctx, await readTeam(ctx.db, name));
      if (report) return report;
    }
  });
}

/** The watchdog's finalize: once, and only if the team has still ended when its turn comes. */
export function finalizeIfEnded(ctx: Context, name: string): Promise<void> {
  return operating(ctx.db, 'teams', name, async () => {
    const snapshot = await readTeam(ctx.db, name);
    const { team } = snapshot;
    if (isFinalized(ctx, team) || standingOf(snapshot, tickOf(ctx, team), Date.now()).kind === 'running') return;
    try {
      await writeReport(ctx, snapshot);
    } catch (error) {
      // Whoever waits for the team must hear of this, and trying again every moment would not help.
      await conclude(
        ctx,
        snapshot,
        false,
        `no report could be made: ${messageOf(error)}`,
        `When that is mended, run: drover swarm finalize ${name}`,
      );
    }
  });
}

/** Null if the tasks changed meanwhile, so that the report would not be true. */
async function writeReport(ctx: Context, snapshot: TeamSnapshot): Promise<FinalizeReport | null> {
  const { team } = snapshot;
  const startedAt = Date.now();
  const survey = await surveyWork(snapshot);
  await git(team.repo, ['update-ref', teamRef(team.name, 'result'), survey.combined]);
  const check = await verifyCommit(ctx, team, survey.combined, 'final');
  const standing = standingOf(snapshot, tickOf(ctx, team), startedAt);
  const journal = await readJournal(ctx.db, { team: team.name, since: team.createdAt });
  const report = buildReport(ctx.home, { snapshot, standing, survey, check, journal, startedAt });

  const write = (): void => {
    writeWhole(sharedPath(ctx.home, team.name, 'verify.log'), `${check.output}\n`);
    writeWhole(sharedPath(ctx.home, team.name, REPORT_FILES.json), `${JSON.stringify(report, null, 2)}\n`);
    writeWhole(report.report_md_path, renderReport(report, check.output));
  };
  return (await conclude(ctx, snapshot, report.ok, report.summary, `The report is ${report.report_md_path}`, write))
    ? report
    : null;
}

function conclude(
  ctx: Context,
  snapshot: TeamSnapshot,
  ok: boolean,
  summary: string,
  next: string,
  write?: () => void,
): Promise<boolean> {
  const { team } = snapshot;
  const fingerprint = ({ team, tasks }: TeamSnapshot): string =>
    JSON.stringify([team.accepted, tasks.map(({ status }) => status)]);
  return atomically(ctx.db, async (tx) => {
    if (fingerprint(await readTeam(tx, team.name)) !== fingerprint(snapshot)) return false;
    const at = Date.now();
    write?.();
    writeWhole(finalizedPath(ctx.home, team.name), `${isoTime(at)}\n`);
    await updateTeam(tx, team.name, { verdict: { at, ok, summary } });
    await record(tx, aboutTeam(team), {
      event: 'finalized',
      text: `team ${team.name}: ${summary}\n${next}`,
      alert: true,
      detail: { ok },
    });
    const text = `The team is finalized: ${summary}\n${next}\nTell the user how it went. Merge nothing.`;
    await tellLeader(tx, team.name, {
      sender: WATCHDOG,
      type: 'finalize_done',
      text,
      filed: team.status !== 'running',
    });
    return true;
  });
}
