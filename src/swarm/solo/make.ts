import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { Context } from '../../agents/context.ts';
import { buildCommand, type Launchable } from '../../agents/launch/command.ts';
import { removeAgent } from '../../agents/lifecycle/lifecycle.ts';
import { isLive, resolveSpawn, type SpawnRequest } from '../../agents/lifecycle/spawn.ts';
import { probeSandbox } from '../../agents/sandbox/probe.ts';
import { findAgent, ownWorkspace, updateAgent } from '../../store/agents.ts';
import type { Agent } from '../../store/schema.ts';
import { isElsewhere } from '../../store/sharing.ts';
import { atomically } from '../../store/transaction.ts';
import { DroverError } from '../../system/errors.ts';
import { isInside } from '../../system/files.ts';
import { gitList } from '../../system/git.ts';
import { teamDir } from '../../system/home.ts';
import { isAlive, thisProcess } from '../../system/processes.ts';
import { detectSetupCommand } from '../../system/project.ts';
import { listSome, plural, present } from '../../system/text.ts';
import { requireTool } from '../../system/tmux/install.ts';
import { commandOr } from '../team/checks.ts';
import { isolated } from '../workspace/isolated/index.ts';
import { saveTeamEnvironment } from '../workspace/layout.ts';
import { findFolders, inspectRepository, uncommittedWork } from '../workspace/repository.ts';
import { ownerSigns } from '../workspace/signing.ts';
import { asTeam, findSolo, type Solo, saveSolo, soloRoot } from './solo.ts';
import { clearSolo, discardSolo } from './work.ts';

/** What `spawn --worktree` would do. */
export interface SoloPlan {
  solo: Solo;
  /** False for a workspace that an earlier spawn made. */
  isNew: boolean;
  /** The request, moved into the workspace. */
  request: SpawnRequest;
  earlier: Agent | null;
  /** For a new workspace: the same launch in the checkout. */
  trial?: Launchable;
  notes: string[];
}

/** Checks all that can be checked, and changes nothing. Null where a spawn launches nothing here anyway. */
export async function planSolo(ctx: Context, request: SpawnRequest, setup?: string): Promise<SoloPlan | null> {
  const { home } = ctx;
  const { name } = request;
  const earlier = await findAgent(ctx.db, name);
  if (earlier?.team) throw new DroverError('refused', `agent "${name}" belongs to team ${earlier.team}.`, OTHER_NAME);
  if (earlier && (isElsewhere(ctx.db, earlier) || isLive(earlier))) return null;
  await requireTool('git');
  const root = soloRoot(home, name);
  const found = findSolo(home, name);
  refuseIfBeingMade(found);
  const kept = found && !found.maker && existsSync(root) ? found : null;
  const own = earlier && ownWorkspace(earlier);
  // An agent whose workspace has been deleted starts from the checkout again.
  const moved = own &&
    !kept && { ...earlier.spec, cwd: join(own.repo, relative(root, earlier.spec.cwd)), workplace: undefined };
  const wanted = await resolveSpawn(ctx, request, moved ? { ...earlier, spec: moved } : earlier);
  const { cwd, permissions, grants } = wanted.spec;
  const placed = (solo: Solo, folder: string): SpawnRequest => ({
    ...request,
    changes: { ...request.changes, cwd: folder, workplace: { kind: 'clone', root, repo: solo.repo } },
  });
  const again = present([
    `${name} goes on in the workspace that it had, ${root}`,
    setup !== undefined && 'That is set up already, so --setup-cmd is not run.',
  ]);
  if (kept && isInside(root, cwd))
    return { solo: kept, isNew: false, request: placed(kept, cwd), earlier, notes: again };

  if (isInside(teamDir(home, ''), cwd))
    throw new DroverError('usage', `${cwd} is in a workspace of drover's.`, 'Name your own checkout with --cwd.');
  const base = await inspectRepository(cwd);
  const folders = await findFolders(cwd, base, setup === undefined);
  const folder = join(root, folders?.work ?? '');
  if (kept?.repo === base.repo)
    return { solo: kept, isNew: false, request: placed(kept, folder), earlier, notes: again };
  if (kept) {
    const hint = `Choose another name, or merge its work and run: drover rm ${name}`;
    throw new DroverError('refused', `${name} has a workspace of ${kept.repo} already, in ${root}.`, hint);
  }
  // The branch api/login keeps git from making the branch api.
  const [taken] = await gitList(base.repo, ['for-each-ref', '--format=%(refname:lstrip=2)', `refs/heads/${name}`]);
  if (taken && !(found?.maker && found.repo === base.repo)) {
    const why = `the branch ${taken} already exists in ${base.repo}, and an agent's branch takes its name.`;
    throw new DroverError('refused', why, 'Choose another name, or rename that branch.');
  }
  const setupCommand = commandOr(setup, () => detectSetupCommand(join(base.repo, folders?.setup ?? '')));
  const solo: Solo = { name, ...base, folders, setupCommand, permissions, grants };
  const dirty = await uncommittedWork(asTeam(home, solo));
  const notes = present([
    dirty.length > 0 &&
      `${name} starts from the last commit, without your ${plural(dirty.length, 'uncommitted file')}: ${listSome(dirty, 5)}`,
    (await ownerSigns(base.repo, request.env)) &&
      'commit.gpgsign is on, but commits in a workspace are unsigned. To sign them: git rebase --force-rebase',
  ]);
  return { solo, isNew: true, request: placed(solo, folder), earlier, trial: wanted, notes };
}

/** Makes the workspace as a worker's is made, or leaves nothing. Returns warnings. */
export async function makeSolo(ctx: Context, { solo, request, trial }: SoloPlan): Promise<string[]> {
  const { home } = ctx;
  const team = asTeam(home, solo);
  // Set-up can take minutes, so a launch that is bound to fail does so first.
  if (solo.permissions === 'sandbox') await probeSandbox(home);
  if (trial) await buildCommand(ctx, trial, request.env);
  // The transaction is only a lock, against a second spawn of this name.
  const stale = await atomically(ctx.db, async () => {
    const found = findSolo(home, solo.name);
    refuseIfBeingMade(found);
    if (found && !found.maker && existsSync(soloRoot(home, solo.name)))
      throw new DroverError('refused', `another spawn has just made the workspace of ${solo.name}.`);
    saveSolo(home, { ...solo, maker: thisProcess() });
    return found;
  });
  try {
    if (stale) await isolated.discard(ctx, asTeam(home, stale), solo.name);
    saveTeamEnvironment(home, team.name, request.env);
    const warnings = await isolated.prepare(ctx, team);
    const spec = { ...team.settings.member, cwd: soloRoot(home, solo.name) };
    await isolated.make(ctx, team, { name: solo.name, spec, slot: 1 });
    saveSolo(home, solo);
    return warnings;
  } catch (error) {
    await discardSolo(ctx, solo);
    throw error;
  }
}

/** Undoes `makeSolo` and the spawn, for an agent that never came up and has left no work. */
export async function undoSolo(ctx: Context, { solo, earlier }: SoloPlan): Promise<void> {
  const agent = await findAgent(ctx.db, solo.name);
  const launched = agent !== null && agent.generation !== earlier?.generation;
  if (launched && (agent.proven || isLive(agent))) return;
  if ((await clearSolo(ctx, solo, { despite: solo.name })).kept !== null || !launched) return;
  if (!earlier) return removeAgent(ctx, solo.name);
  const { spec, provider, conversation } = earlier;
  await updateAgent(ctx.db, agent, { spec, provider, conversation });
}

const OTHER_NAME = 'Choose another name.';

function refuseIfBeingMade(solo: Solo | null): void {
  if (solo?.maker && isAlive(solo.maker))
    throw new DroverError('refused', `process ${solo.maker.pid} is making the workspace of ${solo.name}.`, OTHER_NAME);
}
