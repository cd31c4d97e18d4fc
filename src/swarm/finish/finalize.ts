import { checkFence } from '../../agents/caller.ts';
import type { Context } from '../../agents/context.ts';
import { wakeWatchdog } from '../../agents/wake.ts';
import type { Environment } from '../../providers/provider.ts';
import { aboutTeam, record } from '../../store/journal.ts';
import { WATCHDOG } from '../../store/messages.ts';
import { operating } from '../../store/operator.ts';
import { redact, redactorFor } from '../../store/redaction.ts';
import type { Db, Team } from '../../store/schema.ts';
import { changeSettings, getTeam, updateTeam, verdictBasis } from '../../store/teams.ts';
import { atomically } from '../../store/transaction.ts';
import { isoTime } from '../../system/clock.ts';
import { DroverError, isPassing, messageOf } from '../../system/errors.ts';
import { readIfExists, writeWhole } from '../../system/files.ts';
import { finalizedPath } from '../../system/home.ts';
import { approveCommand } from '../tasks/findings.ts';
import { tellLeader } from '../tasks/prompts.ts';
import { readTeam, type TeamSnapshot } from '../tasks/snapshot.ts';
import { decideTeam } from '../team/decide/decide.ts';
import { isFinalized, readSituation } from '../team/decide/situation.ts';
import { writeFolder } from '../team/folder.ts';
import { operateOnTeam } from '../team/operate.ts';
import { workspaceOf } from '../workspace/index.ts';
import { REPORT_FILES, reportPath } from '../workspace/layout.ts';
import { examineWork } from './examine.ts';
import { proposeResult, whyUnfit } from './pull-request/propose.ts';
import { buildReport, type FinalizeReport } from './report.ts';
import { renderReport } from './report-markdown.ts';

/** What finalize tells the journal and the leader. `detail` goes into the inbox file's `finalize_done`. */
interface Conclusion {
  verdict: Omit<NonNullable<Team['verdict']>, 'at'>;
  next: string;
  detail?: Record<string, unknown>;
  /** Writes the report's files. */
  write?: () => void;
}

interface Purpose {
  /** A report for a merge, or for a shutdown, pushes nothing. */
  unpushed?: boolean;
  /** The environment of a person who asks for the pull request. */
  asked?: Environment;
}

/** Reports on the team's work as it stands. It merges nothing and stops nobody, and a team at work is not marked finalized. */
export async function finalizeTeam(ctx: Context, name: string): Promise<FinalizeReport> {
  await checkFence(ctx.db, ctx.caller);
  const report = await operateOnTeam(ctx, name, async () => {
    const { status, settings } = await getTeam(ctx.db, name);
    if (status === 'archived') throw new DroverError('refused', `team ${name} is archived, in ${settings.archive}.`);
    return reportNow(ctx, name);
  });
  await wakeWatchdog(ctx);
  return report;
}

/** The caller must be operating on the team. */
export async function reportNow(ctx: Context, name: string, purpose: Purpose = {}): Promise<FinalizeReport> {
  for (;;) {
    const written = await writeReport(ctx, await readTeam(ctx.db, name), purpose);
    if (written) return written;
  }
}

/** Writes the report that is owed since a task was taken out or the team was shut down, unless another process has. The caller must be operating on the team. */
export async function renewReport(ctx: Context, name: string): Promise<FinalizeReport | null> {
  const team = await getTeam(ctx.db, name);
  if (team.settings.reportOwed) return reportNow(ctx, name, { unpushed: team.settings.reportOwed === 'unpushed' });
  return JSON.parse(readIfExists(reportPath(ctx.home, team, REPORT_FILES.json)) ?? 'null');
}

/** The watchdog's finalize: once, and only if that is still the team's next step when its turn comes. */
export function finalizeIfEnded(ctx: Context, name: string): Promise<void> {
  return operating(ctx.db, 'teams', name, async () => {
    const snapshot = await readTeam(ctx.db, name);
    const { steps } = decideTeam(await readSituation(ctx, snapshot), Date.now());
    if (!steps.some(({ kind }) => kind === 'finalize')) return;
    try {
      await writeReport(ctx, snapshot);
    } catch (error) {
      if (isPassing(error)) throw error;
      const why = await redact(ctx.db, { team: name }, messageOf(error));
      // Whoever waits for the team must hear of this, and trying again every moment would not help.
      await conclude(ctx, snapshot, {
        verdict: { ok: false, summary: `no report could be made: ${why}` },
        next: `When that is mended, run: drover swarm finalize ${name}`,
      });
    }
  });
}

/**
 * Null if the base has become a task or lost a commit, or the team had ended and its tasks or checks have changed since, so
 * that the report would not be true. The caller must be operating on the team.
 */
export async function writeReport(
  ctx: Context,
  asRead: TeamSnapshot,
  { unpushed = false, asked }: Purpose = {},
): Promise<FinalizeReport | null> {
  const examined = await examineWork(ctx, asRead.team);
  if (!examined) return null;
  const { snapshot, survey, check } = examined;
  const { team } = snapshot;
  const proposes = team.settings.autoPr && !unpushed;
  const findings = { ...examined, proposes };
  const redactor = await redactorFor(ctx.db, { team: team.name });
  let report = redactor.data(buildReport(ctx.home, findings));
  let postponed = unpushed && team.settings.autoPr;
  if (asked || (proposes && whyUnfit(findings, false) === null)) {
    if (await hasChanged(ctx.db, snapshot)) return null;
    const pullRequest = await proposeResult(ctx, findings, report, asked);
    postponed = proposes && pullRequest.held === true && team.status === 'running';
    report = redactor.data(buildReport(ctx.home, { ...findings, pullRequest }));
  }

  const jsonPath = reportPath(ctx.home, team, REPORT_FILES.json);
  // After a failed set-up it quotes that command.
  const output = redactor.text(check.output);
  const write = (): void => {
    writeWhole(reportPath(ctx.home, team, 'verify.log'), `${output}\n`);
    writeWhole(jsonPath, `${JSON.stringify(report, null, 2)}\n`);
    writeWhole(report.report_md_path, renderReport(report, workspaceOf(team).wording(team).merged));
  };
  // A team that is marked finalized would never get its pull request.
  const owesPullRequest = postponed && !isFinalized(ctx, team);
  if (!report.final || team.status === 'archived' || owesPullRequest) {
    write();
    await atomically(ctx.db, async (tx) => {
      const { reverted } = (await getTeam(tx, team.name)).settings;
      if (reverted?.length === team.settings.reverted?.length)
        await changeSettings(tx, team.name, { reportOwed: undefined });
    });
    return report;
  }
  const waiting = report.approvals.map(({ task }) => task);
  const conclusion: Conclusion = {
    verdict: {
      ok: report.ok,
      ...(report.awaiting_approval && { awaiting: true }),
      summary: report.summary,
      commit: survey.combined,
    },
    next: `The report is ${report.report_md_path}${report.awaiting_approval ? `\nA person approves with: ${approveCommand(team.name, waiting)}` : ''}`,
    detail: {
      ...(report.awaiting_approval && { awaiting_approval: true }),
      verify: check.status,
      verify_exit: check.exitCode,
      report_md: report.report_md_path,
      report_json: jsonPath,
      ...(report.pr_url !== null && { pr_url: report.pr_url }),
    },
    write,
  };
  return (await conclude(ctx, snapshot, conclusion)) ? report : null;
}

async function conclude(ctx: Context, snapshot: TeamSnapshot, conclusion: Conclusion): Promise<boolean> {
  const { name } = snapshot.team;
  const { verdict, next, detail, write } = conclusion;
  const concluded = await atomically(ctx.db, async (tx) => {
    if (await hasChanged(tx, snapshot)) return false;
    const team = await getTeam(tx, name);
    const at = Date.now();
    write?.();
    await updateTeam(tx, name, { verdict: { ...verdict, at } });
    if (write) await changeSettings(tx, name, { reportOwed: undefined });
    await record(tx, aboutTeam(team), {
      event: 'finalized',
      text: `team ${name}: ${verdict.summary}\n${next}`,
      detail: { ok: verdict.ok, ...detail },
    });
    const text = `The team is finalized: ${verdict.summary}\n${next}\nTell the user how it went. Merge nothing.`;
    await tellLeader(tx, name, { sender: WATCHDOG, type: 'finalize_done', text, filed: team.status !== 'running' });
    writeWhole(finalizedPath(ctx.home, name), `${isoTime(at)}\n`);
    return true;
  });
  await writeFolder(ctx, name);
  return concluded;
}

async function hasChanged(db: Db, snapshot: TeamSnapshot): Promise<boolean> {
  const fingerprint = ({ team, tasks }: TeamSnapshot): string =>
    JSON.stringify([
      [team.host, team.verdict?.at, team.accepted, verdictBasis(team)],
      tasks.map(({ status, attempts, approval }) => [status, attempts, approval]),
    ]);
  return fingerprint(await readTeam(db, snapshot.team.name)) !== fingerprint(snapshot);
}
