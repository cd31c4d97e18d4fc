import type { Context } from '../../../agents/context.ts';
import { aboutTeam, record } from '../../../store/journal.ts';
import { redact } from '../../../store/redaction.ts';
import type { Db, Team } from '../../../store/schema.ts';
import type { Foreign } from '../../../store/tables/checks.ts';
import { listTasks, type NewTask } from '../../../store/tasks.ts';
import { changeSettings, getTeam, moveAccepted, updateTeam } from '../../../store/teams.ts';
import { atomically } from '../../../store/transaction.ts';
import { contains, git } from '../../../system/git.ts';
import { listSome, present } from '../../../system/text.ts';
import { addToTeam } from '../../tasks/apply.ts';
import { currentBase, mergeAnyway } from '../../workspace/foreign.ts';
import { workspaceOf } from '../../workspace/index.ts';
import { teamEnvironment, teamRef } from '../../workspace/layout.ts';
import { transferLfs } from '../../workspace/lfs.ts';
import { commitTree, joinHistories, trialMerge } from '../../workspace/merge.ts';
import { withOriginals } from '../../workspace/signing.ts';
import type { Purpose } from '../runs/scratch.ts';
import { forgetFailures } from '../runs/verify.ts';
import { findNewFailure } from './failure.ts';

export interface Arrival extends Pick<Foreign, 'commit' | 'from'> {
  /** The id of the task, should one be needed. Null makes none, and neither does an id that the team has already. */
  task: string | null;
  /** Commits of the accepted work that `commit` has in another form, such as squashed or reworded. */
  replaces?: readonly string[];
  /** `conflicts` looks for those alone, and `tests` also runs verify. Neither accepts a clean merge. */
  onlyCheck?: 'conflicts' | 'tests' | undefined;
  /** The remote that it was fetched from, and that has its LFS objects. */
  remote?: string | undefined;
}

/**
 * `in`: the accepted work has it. `clean`: it was only checked. `task`: a task for it has just been added. `left`: it
 * needs a task and none was added, or the project cannot be set up on it. `stale`: the accepted work has moved; ask again.
 */
export type Brought = 'in' | 'clean' | 'task' | 'left' | 'stale';

const LFS_TIMEOUT_MS = 5 * 60_000;

/**
 * Brings a commit of `team.repo` that is not the team's into its accepted work, for a team with isolated workspaces. If
 * they merge and verify does no worse for it, that is accepted, and otherwise it becomes a task. Only the outcome is
 * stored, so it can be cut off anywhere. For the `purpose` "task", call it in the watchdog's job "verify"; for "final",
 * while operating on the team.
 */
export async function bringForeign(ctx: Context, team: Team, arrival: Arrival, purpose: Purpose): Promise<Brought> {
  const { repo, accepted } = team;
  const { commit, from, onlyCheck, remote } = arrival;
  if (await contains(repo, accepted, commit)) return 'in';
  const joined = await withOriginals(team, commit);
  const replaces = [...(arrival.replaces ?? [])];
  const merge = await joinHistories(repo, joined, replaces, `${from}, with the commits that it replaces`);
  const foreign = { commit, from, merge, ...(replaces.length > 0 && { replaces }) };
  const message = `Merge ${from} into the work of ${team.name}`;
  const trial = await trialMerge(repo, accepted, merge, message);
  if (trial.commit !== null && onlyCheck === 'conflicts') return 'clean';
  // If this fails, the checkout that needs one says so.
  const lfs = { env: teamEnvironment(ctx.home, team.name), timeoutMs: LFS_TIMEOUT_MS };
  if (remote) await transferLfs(repo, 'fetch', remote, commit, lfs).catch(() => {});
  if (trial.conflicts)
    return addTask(ctx, team, arrival.task, foreign, `They conflict in: ${listSome(trial.conflicts, 30)}`);

  const merged =
    merge === commit ? trial.commit : await commitTree(repo, `${trial.commit}^{tree}`, [accepted, commit], message);
  const failure = await findNewFailure(ctx, { team, tasks: [], onto: accepted, commit: merged, purpose }, commit);
  if (failure?.kind === 'error') return 'left';
  if (failure) {
    const trouble = present([`They merge cleanly, but ${failure.why}.`, failure.evidence?.output]).join('\n\n');
    return addTask(ctx, team, arrival.task, foreign, trouble);
  }
  if (onlyCheck) return 'clean';
  await keepForeign(ctx, team, merged);
  const note = await prepareBase(ctx, team, foreign);
  return atomically(ctx.db, async (tx) => {
    if ((await getTeam(tx, team.name)).status !== team.status || !(await moveAccepted(tx, team, merged)))
      return 'stale';
    await note(tx);
    const earlier = team.settings.unmerged;
    const before = earlier?.merged === accepted ? earlier : { accepted, base: currentBase(team) };
    await changeSettings(tx, team.name, { unmerged: { ...before, merged } });
    const text = `${from} at ${commit.slice(0, 10)} was brought into the accepted work`;
    await record(tx, aboutTeam(team), { event: 'brought-in', text, detail: { commit, from } });
    return 'in';
  });
}

/** Makes the base that has the foreign commit. What it returns stores that, in the transaction that accepts the merge. */
export async function prepareBase(ctx: Context, team: Team, foreign: Foreign): Promise<(tx: Db) => Promise<void>> {
  const { commit, from, merge, replaces = [] } = foreign;
  const base = (await mergeAnyway(team.repo, currentBase(team), merge, 'theirs')).commit;
  await keepForeign(ctx, team, base);
  const broughtIn = [{ commit, from, host: team.settings.spread?.preferred ?? team.host }];
  for (const each of team.settings.broughtIn ?? [])
    if (each.from !== from || !(await contains(team.repo, commit, each.commit))) broughtIn.push(each);
  return async (tx) => {
    const { settings } = await getTeam(tx, team.name);
    const replaced = [...(settings.replaced ?? []), ...replaces.map((old) => ({ commit: old, by: commit }))];
    await updateTeam(tx, team.name, { baseline: null, settings: { ...settings, base, broughtIn, replaced } });
  };
}

export async function keepForeign(ctx: Context, team: Team, commit: string): Promise<void> {
  await git(team.repo, ['update-ref', teamRef(team.name, `foreign/${commit}`), commit]);
  await workspaceOf(team).share(ctx, team, commit);
}

async function addTask(
  ctx: Context,
  team: Team,
  id: string | null,
  brings: Foreign,
  trouble: string,
): Promise<Brought> {
  if (id === null) return 'left';
  await keepForeign(ctx, team, brings.merge);
  await forgetFailures(ctx, team);
  const description = await redact(ctx.db, { team: team.name }, describeTask(brings, trouble));
  const title = `Merge ${brings.from} at ${brings.commit.slice(0, 7)} into the team's work`;
  const task: NewTask = { id, title, description, after: [], status: 'open', terms: { brings } };
  return atomically(ctx.db, async (tx) => {
    const { accepted, status } = await getTeam(tx, team.name);
    if (accepted !== team.accepted || status !== team.status) return 'stale';
    if ((await listTasks(tx, team.name)).some((each) => each.id === id)) return 'left';
    await addToTeam(tx, team, [task], () => `drover added task ${id}: ${title}. ${trouble.split('\n')[0]}`);
    return 'task';
  });
}

function describeTask({ from, commit }: Foreign, trouble: string): string {
  return `${from} has new commits, up to ${commit.slice(0, 12)}, that the team's accepted work must take in. ${trouble}

1. Run \`drover task sync\`. It starts the merge.
2. If it names conflicts, edit those files so that they keep what both sides meant, and leave no marker. Then run \`git add -A\`, \`git commit --no-edit\` and \`drover task sync\`.
3. Run the tests. Mend what the two sides break in each other, and commit that.

Do not rebase, cherry-pick or squash, and do not undo what ${from} has changed. Keep the tests of both sides. If one must now expect something else, change it and hand in with \`--changes-tests "why"\`. If the two sides cannot both be kept, ask with \`drover task block\`.`;
}
