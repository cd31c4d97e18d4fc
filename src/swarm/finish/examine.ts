import type { Context } from '../../agents/context.ts';
import { recordAllUsage } from '../../agents/usage/record.ts';
import { readJournal } from '../../store/journal.ts';
import { redactorFor } from '../../store/redaction.ts';
import type { Task, Team } from '../../store/schema.ts';
import type { TaskFindings } from '../../store/tables/checks.ts';
import { updateTask } from '../../store/tasks.ts';
import { changeSettings } from '../../store/teams.ts';
import { spentOnTasks } from '../../store/usage.ts';
import { Outage } from '../../system/errors.ts';
import { contains } from '../../system/git.ts';
import { judgeResult } from '../gates/judge-result.ts';
import { DISK_FULL, forgetFailures, verifyCommit } from '../gates/runs/verify.ts';
import { approvalOfWaiver, joinFindings } from '../tasks/findings.ts';
import { readTeam } from '../tasks/snapshot.ts';
import { noteCheckoutChanges } from '../team/checkout-watch.ts';
import { decideTeam } from '../team/decide/decide.ts';
import { readSituation } from '../team/decide/situation.ts';
import { verifiesEachTask } from '../workspace/index.ts';
import { readApprovals } from './approvals.ts';
import { catchUp, lookAgain } from './base/follow.ts';
import { checkRemote } from './base/meet.ts';
import { failureOfResult } from './failures.ts';
import { readBudgetReport } from './report-budget.ts';
import type { Findings } from './report-findings.ts';
import { authorsOf, baseTip, surveyWork } from './survey.ts';

/**
 * Brings the base in, and finds out all that a verdict rests on. Null if the base has become a task, or has lost a commit
 * meanwhile. The caller must be operating on the team.
 */
export async function examineWork(ctx: Context, asRead: Team): Promise<Findings | null> {
  if (asRead.host !== ctx.home.host) throw new Outage(`host ${asRead.host} has taken team ${asRead.name} over.`);
  const startedAt = Date.now();
  if (await catchUp(ctx, asRead)) return null;
  const snapshot = await readTeam(ctx.db, asRead.name);
  const { team } = snapshot;
  // This is the report, so earlier failures to write one do not count against the team.
  const { outlook } = decideTeam({ ...(await readSituation(ctx, snapshot)), finalized: true }, Date.now());
  const survey = await surveyWork(ctx, snapshot);
  await forgetFailures(ctx, team);
  const check = await verifyCommit(ctx, team, survey.combined, 'final');
  const { status } = check;
  const judged = status === 'fail' ? null : await judgeResult(ctx, team, snapshot.tasks, survey.work);
  const objection = judged?.objection ?? null;
  const tasks: Task[] = [];
  for (const task of snapshot.tasks) tasks.push(await addFindings(ctx, team, task, judged?.findings[task.id]));
  const diskFull = status === 'fail' && DISK_FULL.test(check.output);
  const verified = { commit: survey.combined, command: team.settings.verifyCommand, status, diskFull };
  const failure = (await redactorFor(ctx.db, { team: team.name })).data(failureOfResult(check, objection) ?? undefined);
  await changeSettings(ctx.db, team.name, { verified: { ...verified, objected: objection !== null, failure } });
  if (!(await contains(team.repo, (await baseTip(team)) ?? survey.base, survey.base))) return null;
  const latest = await lookAgain(ctx, team);
  if (!latest) return null;
  const remote = await checkRemote(ctx.db, latest, survey.base, survey.combined);
  if (remote?.conflicts) {
    const authors = await authorsOf(snapshot, remote.conflicts);
    // Where the two bases are one commit, so is the conflict.
    if (survey.mergesCleanly || latest.settings.watched?.remote?.commit !== survey.base)
      survey.conflicts.push({ branches: [remote.from, ...authors], files: remote.conflicts });
  }
  await noteCheckoutChanges(ctx, team);
  await recordAllUsage(ctx, { team: team.name });
  return {
    snapshot: { ...snapshot, tasks },
    proposes: false,
    outlook,
    survey,
    remote,
    check,
    objection,
    approvals: await readApprovals(team, tasks),
    budget: await readBudgetReport(ctx, snapshot),
    usage: await spentOnTasks(ctx.db, ctx.config.prices, team.name),
    pullRequest: null,
    journal: await readJournal(ctx.db, { team: team.name, since: team.createdAt }),
    startedAt,
  };
}

/** A task's waiver may come to light only in the result. An approval holds for the tests that it was given for. */
async function addFindings(ctx: Context, team: Team, task: Task, found: TaskFindings | undefined): Promise<Task> {
  if (!found) return task;
  const { waived, ...kept } = task.findings ?? {};
  // What was found at its hand-in stands. What an earlier look at the result found is replaced.
  const findings = verifiesEachTask(team) ? joinFindings(task.findings ?? {}, found) : { ...kept, ...found };
  const isSeen = findings.waived?.tests.every((name) => waived?.tests.includes(name));
  const approval = isSeen ? task.approval : approvalOfWaiver({ ...task, findings });
  await updateTask(ctx.db, team.name, task.id, { findings, approval });
  return { ...task, findings, approval };
}
