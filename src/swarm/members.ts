import type { Context } from '../agents/context.ts';
import type { NewAgent } from '../agents/intent.ts';
import { DROVER_COMMANDS, READING_GIT } from '../agents/permissions.ts';
import type { AgentSpec, Team } from '../store/schema.ts';
import { LAUNCH_MARK } from '../system/environment.ts';
import { DroverError } from '../system/errors.ts';
import { tryGit } from '../system/git.ts';
import type { Home } from '../system/home.ts';
import { endProcesses, findOwned } from '../system/processes.ts';
import { lastLines } from '../system/text.ts';
import { memberName, worktreePath } from './layout.ts';
import { runProjectCommand } from './project-command.ts';
import { leaderRole, workerRole } from './prompts.ts';
import { addWorktree, discardWorktree } from './worktrees.ts';

export type Member = NewAgent & { team: string; slot: number };

/** A round figure for one member: an idle program takes 130 to 620 MB, and its tools take more. */
export const MEMBER_MB = 400;

/** The leader takes the first provider, and the workers take them in turn. */
export function describeMember(
  home: Home,
  team: Team,
  slot: number,
  socket: string,
  name = memberName(team.name, slot),
): Member {
  const { providers, member, isolation, verifyCommand } = team.settings;
  const [first = 'claude'] = providers;
  // Without its own commands a member could not even say that it is stuck.
  const allow = [...member.allow, ...DROVER_COMMANDS];
  const spec: AgentSpec = { ...member, prompt: null, allow };
  if (slot === 0) {
    // The leader sits in the person's checkout, which it has no reason to edit.
    if (spec.permissions === 'edits') spec.permissions = 'ask';
    Object.assign(spec, { role: leaderRole(team), allow: [...allow, ...READING_GIT] });
  } else {
    spec.role = workerRole(team, name);
    spec.cwd = isolation === 'worktree' ? worktreePath(home, team.name, slot, name) : team.repo;
    if (spec.permissions === 'edits' && verifyCommand !== null && /^[\w ./:=@-]+$/.test(verifyCommand))
      allow.push(verifyCommand);
  }
  const described = { name, host: home.host, provider: first, spec, socket, team: team.name, slot, conversation: null };
  return withProvider(described, providers[Math.max(slot - 1, 0) % providers.length] ?? first);
}

/** The same member in another program, without what means something to one program only. */
export function withProvider<T extends Pick<Member, 'provider' | 'spec'>>(member: T, provider: string): T {
  if (member.provider === provider) return member;
  const spec = { ...member.spec, model: null, fallbackModel: null, sandbox: null, liveness: null, args: [] };
  return { ...member, provider, spec };
}

/** Gives a worker its worktree, ready to work in. There is no falling back to the person's checkout. */
export async function prepareWorkplace(ctx: Context, team: Team, member: Member): Promise<void> {
  if (member.slot === 0 || team.settings.isolation === 'shared') return;
  await addWorktree(team.repo, member.spec.cwd, team.baseCommit, member.name);
  const { setupCommand } = team.settings;
  if (setupCommand === null) return;
  const env = { [LAUNCH_MARK]: setupMark(ctx.home, team, member.name), DROVER_SLOT: String(member.slot) };
  const place = { root: member.spec.cwd, cwd: member.spec.cwd, user: 'agents' } as const;
  const setup = await runProjectCommand(ctx, team, setupCommand, place, env);
  if (setup.status === 'pass') return;
  throw new DroverError(
    'failed',
    `the set-up command failed in the worktree of ${member.name}: ${setupCommand}`,
    ...lastLines(setup.output, 15)
      .split('\n')
      .map((line) => `| ${line}`),
    "Give another with --setup-cmd, or none with --setup-cmd ''.",
  );
}

/** Undoes `prepareWorkplace`, however far it got, for a worker that has done no work. */
export async function discardWorkplace(ctx: Context, team: Team, worker: string, dir: string): Promise<void> {
  if (team.settings.isolation === 'shared') return;
  // A set-up command outlives a drover that was killed.
  await endProcesses(() => findOwned(null, setupMark(ctx.home, team, worker)), ctx.config.timings.stop);
  await discardWorktree(team.repo, dir);
  // Only while it is still where drover made it.
  await tryGit(team.repo, ['update-ref', '-d', `refs/heads/${worker}`, team.baseCommit]);
}

function setupMark(home: Home, team: Team, worker: string): string {
  return `${home.id}:${team.name}/setup/${worker}:`;
}
