import type { Context } from '../../agents/context.ts';
import type { Preview } from '../../agents/launch/spec.ts';
import { previewSpawn } from '../../agents/lifecycle/preview.ts';
import type { Site } from '../../agents/lifecycle/site.ts';
import type { SpawnRequest } from '../../agents/lifecycle/spawn.ts';
import type { SoloPlan } from '../../swarm/solo/make.ts';
import { DroverError, messageOf } from '../../system/errors.ts';
import { notice } from '../output.ts';
import { withProgress } from '../progress.ts';

export interface WorktreeOptions {
  worktree?: boolean;
  setupCmd?: string;
}

export function checkWorktreeOptions({ worktree, setupCmd }: WorktreeOptions, named: boolean, host?: string): void {
  if (!worktree && setupCmd !== undefined) throw new DroverError('usage', '--setup-cmd needs --worktree.');
  if (worktree && !named)
    throw new DroverError('usage', '--worktree needs a name, for the branch.', 'Run: drover spawn NAME --worktree');
  if (worktree && host !== undefined)
    throw new DroverError('usage', '--worktree cannot go with --host.', `Run this command on ${host}.`);
}

/** Makes or finds the agent's workspace, and has `launch` start it in there. If it never comes up, a new one goes again. */
export async function inWorktree(
  ctx: Context,
  request: SpawnRequest,
  { setupCmd }: WorktreeOptions,
  launch: (request: SpawnRequest) => Promise<void>,
): Promise<void> {
  const { planSolo, makeSolo, undoSolo } = await import('../../swarm/solo/make.ts');
  const plan = await planSolo(ctx, request, setupCmd);
  for (const note of plan?.notes ?? []) notice(note);
  if (!plan?.isNew) return launch(plan?.request ?? request);
  notice(`Making ${describe(plan)}`);
  for (const warning of await withProgress('Setting it up', makeSolo(ctx, plan))) notice(warning);
  const undo = (): Promise<void> =>
    undoSolo(ctx, plan).catch((error: unknown) => notice(`drover: its workspace is left: ${messageOf(error)}`));
  await launch(plan.request).catch(async (error: unknown) => {
    await undo();
    throw error;
  });
  // In a person's own pane, a program that fails to start gives only its status.
  if (process.exitCode) await undo();
}

export async function previewWorktree(
  ctx: Context,
  request: SpawnRequest,
  site: Site,
  { setupCmd }: WorktreeOptions,
): Promise<Preview> {
  const plan = await (await import('../../swarm/solo/make.ts')).planSolo(ctx, request, setupCmd);
  for (const note of plan?.notes ?? []) notice(note);
  if (!plan?.isNew) return previewSpawn(ctx, plan?.request ?? request, site);
  notice(`It would make ${describe(plan)}\nUntil that exists, the command names your checkout in its place.`);
  const preview = await previewSpawn(ctx, request, site);
  return { ...preview, cwd: plan.request.changes.cwd ?? preview.cwd };
}

function describe({ solo: { name, baseBranch, baseCommit, setupCommand }, request }: SoloPlan): string {
  const setup = setupCommand === null ? '' : `, set up with: ${setupCommand}`;
  const from = baseBranch ?? baseCommit.slice(0, 10);
  return `the workspace ${request.changes.workplace?.root}, on the new branch ${name} from ${from}${setup}`;
}
