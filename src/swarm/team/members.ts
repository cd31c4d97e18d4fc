import { DROVER_COMMANDS, READING_GIT } from '../../agents/launch/permissions.ts';
import type { NewAgent } from '../../agents/state.ts';
import { REVIEWER_SLOT } from '../../store/reviews.ts';
import type { AgentSpec, Team, Workplace } from '../../store/schema.ts';
import type { Home } from '../../system/home.ts';
import { sourceOf } from '../sources/index.ts';
import { leaderRole, workerRole } from '../tasks/prompts.ts';
import { reviewerRole } from '../tasks/review-prompts.ts';
import { workspaceOf } from '../workspace/index.ts';
import { memberName, reviewPath, sharedPath, workDir } from '../workspace/layout.ts';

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
  const { providers, member, verifyCommand } = team.settings;
  const [first = 'claude'] = providers;
  // Without its own commands a member could not even say that it is stuck.
  const allow = [...member.allow, ...DROVER_COMMANDS];
  const place: Workplace =
    slot === 0 ? { kind: 'reader', root: team.repo, repo: team.repo } : workspaceOf(team).locate(home, team, name);
  const workplace = { ...place, read: teamFiles(home, team) };
  const spec: AgentSpec = { ...member, cwd: workDir(team, place.root), workplace, prompt: null, allow };
  if (slot === 0) {
    // The leader sits in the person's checkout, which it has no reason to edit.
    if (spec.permissions === 'edits') spec.permissions = 'ask';
    Object.assign(spec, { role: leaderRole(team), allow: [...allow, ...READING_GIT] });
  } else {
    spec.role = workerRole(team, name, workspaceOf(team).rule(team, name), sourceOf(team).tracker?.rule);
    if (spec.permissions === 'edits' && verifyCommand !== null && /^[\w ./:=@-]+$/.test(verifyCommand))
      allow.push(verifyCommand);
  }
  const described = { name, host: home.host, provider: first, spec, socket, team: team.name, slot, conversation: null };
  return withProvider(described, providers[Math.max(slot - 1, 0) % providers.length] ?? first);
}

/** The reviewer has a folder of its own, in which drover sets out each hand-in. It may only read, whatever the workers may. */
export function describeReviewer(home: Home, team: Team, provider: string, socket: string): Member {
  const base = describeMember(home, team, 0, socket);
  const root = reviewPath(home, team);
  const confined = base.spec.permissions === 'sandbox';
  const spec: AgentSpec = {
    ...base.spec,
    cwd: root,
    workplace: { kind: 'reader', root, repo: team.repo, read: [root, ...teamFiles(home, team)] },
    role: reviewerRole(team),
    permissions: confined ? 'sandbox' : 'ask',
    allow: [...DROVER_COMMANDS, ...READING_GIT],
    // The folder is drover's own, and has no settings for a program to load.
    trust: base.spec.trust || !confined,
  };
  return withProvider({ ...base, name: memberName(team.name, REVIEWER_SLOT), slot: REVIEWER_SLOT, spec }, provider);
}

/** The same member in another program, without what means something to one program only. */
export function withProvider<T extends Pick<Member, 'provider' | 'spec'>>(member: T, provider: string): T {
  if (member.provider === provider) return member;
  const spec = { ...member.spec, model: null, fallbackModel: null, sandbox: null, liveness: null, args: [] };
  return { ...member, provider, spec };
}

/** What a member reads outside its workplace. The plan is a file of the machine that the team was created on. */
function teamFiles(home: Home, team: Team): string[] {
  const { file } = sourceOf(team);
  const createdHere = team.host === home.host && team.repo === team.settings.member.cwd;
  return [...(file && (createdHere || !team.settings.spread) ? [file] : []), sharedPath(home, team.name, '')];
}
