import { existsSync } from 'node:fs';
import type { Context } from '../../../agents/context.ts';
import type { Db, Team } from '../../../store/schema.ts';
import type { Reversal, RevertRequest } from '../../../store/tables/reverts.ts';
import { getTask, listTasks, openAttempts } from '../../../store/tasks.ts';
import { changeSettings, getTeam, moveAccepted } from '../../../store/teams.ts';
import { atomically } from '../../../store/transaction.ts';
import { DroverError, Outage } from '../../../system/errors.ts';
import { contains } from '../../../system/git.ts';
import { sourceOf } from '../../sources/index.ts';
import { apply } from '../../tasks/apply.ts';
import { readTeam } from '../../tasks/snapshot.ts';
import { noteSetAside } from '../../team/planning.ts';
import { workspaceOf } from '../../workspace/index.ts';
import { REPORT_FILES, reportPath } from '../../workspace/layout.ts';
import { advance, CutShort, findCleanCheckout, recoverMoves } from '../advance/advance.ts';
import { baseTip } from '../survey.ts';
import { prepareReversal } from './reversal.ts';

/** Carries out the team's stored request, if it has one. It can be cut off anywhere. The caller must be operating on the team. */
export async function finishRevert(ctx: Context, name: string): Promise<void> {
  for (;;) {
    const { team, tasks } = await readTeam(ctx.db, name);
    const request = team.settings.reverting;
    if (!request) return;
    if (team.host !== ctx.home.host) throw new Outage(`host ${team.host} has taken team ${name} over.`);
    const workspace = workspaceOf(team);
    await workspace.gather(ctx, team, await getTask(ctx.db, name, request.task));
    const prepare = (work: string): Promise<Reversal> => prepareReversal(ctx, team, tasks, work, request);
    const reversal = await (workspace.isolated ? prepare(team.accepted) : moveBranch(ctx, team, request, prepare));
    await workspace.share(ctx, team, reversal.commit);
    await atomically(ctx.db, async (tx) => {
      // If a hand-in was accepted meanwhile, it may build on the task too.
      const isSame = (await listTasks(tx, name)).every(
        ({ status }, index) => (status === 'done') === (tasks[index]?.status === 'done'),
      );
      if (!workspace.isolated) await moveAccepted(tx, await getTeam(tx, name), reversal.commit);
      else if (!isSame || !(await moveAccepted(tx, team, reversal.commit))) return;
      await conclude(ctx, tx, name, reversal);
    });
    // Nothing else would tell the source of a team that has been shut down.
    if (team.status !== 'running') await sourceOf(team).follow(ctx);
  }
}

/** An earlier report still has the task, and a team that is shut down gets no other. The watchdog sees to this if the command is killed. */
export async function oweReport({ home }: Context, tx: Db, name: string): Promise<void> {
  const team = await getTeam(tx, name);
  if (team.status !== 'running' || existsSync(reportPath(home, team, REPORT_FILES.json)))
    await changeSettings(tx, name, { reportOwed: true });
}

/** Where workers share the owner's branch, the reverts are put on that. */
async function moveBranch(
  ctx: Context,
  team: Team,
  { ready, ...request }: RevertRequest,
  prepare: (work: string) => Promise<Reversal>,
): Promise<Reversal> {
  await recoverMoves(team.repo);
  const [branch, tip] = [team.baseBranch, await baseTip(team)];
  if (ready && tip !== null && (await contains(team.repo, tip, ready.commit))) return ready;
  await changeSettings(ctx.db, team.name, { reverting: request });
  if (branch === null || tip === null) throw new DroverError('refused', "the team's branch is gone.");
  if ((await getTask(ctx.db, team.name, request.task)).commit) await findCleanCheckout(team.repo, branch);
  const reversal = await prepare(tip);
  if (reversal.commit === tip) return reversal;
  await changeSettings(ctx.db, team.name, { reverting: { ...request, ready: reversal } });
  await advance(team, branch, tip, reversal.commit).catch(async (error: unknown) => {
    if (!(error instanceof CutShort)) await changeSettings(ctx.db, team.name, { reverting: request });
    throw error;
  });
  return reversal;
}

async function conclude(ctx: Context, tx: Db, name: string, { reverts }: Reversal): Promise<void> {
  const { reverted = [] } = (await getTeam(tx, name)).settings;
  await changeSettings(tx, name, { reverting: undefined, reverted: [...reverted, ...reverts] });
  await oweReport(ctx, tx, name);
  for (const revert of reverts) {
    await apply(ctx, tx, await getTask(tx, name, revert.task), { kind: 'reverted', revert });
    await noteSetAside(tx, name, revert.task, revert.as === 'dropped');
  }
  // A task in hand cannot be finished without one that it comes after. Its work is saved until that is redone.
  for (const attempt of await openAttempts(tx, { team: name })) {
    const { after } = await getTask(tx, name, attempt.task);
    const awaited = reverts.find(({ task, as }) => as !== 'dropped' && after.includes(task));
    if (!awaited) continue;
    const reason = `task ${awaited.task}, which it builds on, had to be redone first`;
    await apply(ctx, tx, attempt, { kind: 'released', reason, refund: true, tellWorker: attempt.phase === 'working' });
  }
}
