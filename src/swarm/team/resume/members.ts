import { existsSync, mkdirSync } from 'node:fs';
import { delimiter } from 'node:path';
import type { Context } from '../../../agents/context.ts';
import { isLive } from '../../../agents/lifecycle/spawn.ts';
import { addAgent, requestRestart } from '../../../agents/state.ts';
import type { Environment } from '../../../providers/provider.ts';
import { findAgent } from '../../../store/agents.ts';
import type { NewEntry } from '../../../store/journal.ts';
import type { Agent, AgentSpec, Db, Team } from '../../../store/schema.ts';
import { isElsewhere } from '../../../store/sharing.ts';
import { changeSettings } from '../../../store/teams.ts';
import { listSome } from '../../../system/text.ts';
import { workspaceOf } from '../../workspace/index.ts';
import { refuseIfClaimed } from '../../workspace/isolated/branches.ts';
import { isWorker, saveTeamEnvironment, sharedPath, teamEnvironment } from '../../workspace/layout.ts';
import { rootOf } from '../../workspace/place.ts';
import { checkMembers } from '../checks.ts';
import { allOrFirstError, saveMemberEnvironment } from '../create.ts';
import { describeMember, type Member, withProvider } from '../members.ts';

type Absent = Agent & Member;

/** The members that are not running. One that a person has removed stays away, unless no worker would be left. */
export async function findAbsent({ db }: Context, team: Team): Promise<Absent[]> {
  const query = db
    .selectFrom('agents')
    .selectAll()
    .where('team', '=', team.name)
    .where('createdAt', '>=', team.createdAt);
  const all = (await query.orderBy('slot').execute()) as Absent[];
  const hasWorkers = all.some((each) => isWorker(each) && each.wanted !== 'removed');
  return all.filter((member) => {
    const far = isElsewhere(db, member);
    if (member.wanted !== 'removed')
      return far ? member.wanted !== 'running' || member.state === 'lost' : !isLive(member);
    const failedToJoin = member.slot > team.settings.workers && !member.proven;
    // `merge-worktrees` removes a worker together with its clone.
    return !far && !failedToJoin && (!hasWorkers || lacksClone(team, member));
  });
}

/**
 * Checks that they can be launched, and gives those of this machine their folders and the person's environment. What it
 * returns asks for the launches, inside a transaction.
 */
export async function readyMembers(
  ctx: Context,
  found: Team,
  absent: readonly Absent[],
  { env: given, tell }: { env: Environment; tell: (text: string) => void },
): Promise<(tx: Db) => Promise<void>> {
  const workspace = workspaceOf(found);
  const own = absent.filter((member) => !isElsewhere(ctx.db, member));
  const before = teamEnvironment(ctx.home, found.name);
  const env = renewEnvironment(before, given);
  // An SSH agent's socket is another after each login.
  const renew = (spec: AgentSpec): AgentSpec => {
    const sockets = spec.grants?.sockets.map((path) => (path === before.SSH_AUTH_SOCK && env.SSH_AUTH_SOCK) || path);
    return spec.grants && sockets ? { ...spec, grants: { ...spec.grants, sockets } } : spec;
  };
  const team = { ...found, settings: { ...found.settings, member: renew(found.settings.member) } };
  const bare = own.filter((member) => lacksClone(team, member));
  const specOf = (member: Absent): AgentSpec => {
    const { slot, socket, name, provider, spec } = member;
    // The first release gave it a linked worktree.
    const isOld = bare.includes(member) && !spec.workplace;
    return isOld ? withProvider(describeMember(ctx.home, team, slot, socket, name), provider).spec : renew(spec);
  };

  if (bare.length > 0) await refuseIfClaimed(ctx.home, team, 'Merge or prune that team first.');
  if (own[0]) {
    await checkMembers(ctx, team, own, { env, socket: own[0].socket });
    const kept = Object.keys(before).filter((name) => !(name in given));
    if (kept.length > 0)
      tell(`These variables are not set here, and keep the values that the team had: ${listSome(kept, 10)}`);
    saveTeamEnvironment(ctx.home, team.name, env);
    // A sandbox shows only what exists when it starts.
    mkdirSync(sharedPath(ctx.home, team.name, ''), { recursive: true, mode: 0o700 });
    for (const warning of await workspace.prepare(ctx, team)) tell(warning);
  }
  if (bare.length > 0) {
    tell(workspace.wording(team).making ?? '');
    // Stored first, so that a clone which is left half made is never taken for a worker's own.
    await changeSettings(ctx.db, team.name, { remaking: bare.map(({ name }) => name) });
    // On several hosts, this fetches the accepted work.
    await workspace.list(ctx, team);
    for (const { name } of bare) await workspace.discard(ctx, team, name);
    await allOrFirstError(
      bare.map((each) => workspace.make(ctx, team, { ...each, spec: specOf(each) }, team.accepted)),
    );
  }

  return async (tx) => {
    const entry: NewEntry = { event: 'restart', text: 'its team was resumed' };
    if (own.length > 0) await changeSettings(tx, team.name, { member: team.settings.member });
    for (const member of absent) {
      if (own.includes(member)) saveMemberEnvironment(ctx, team, member.name);
      const spec = own.includes(member) ? specOf(member) : member.spec;
      const current = await findAgent(tx, member.name);
      const changes = { spec, history: {}, ...(bare.includes(member) && { createdAt: Date.now() }) };
      const cutOff = member.wanted === 'running' && member.history.midTurn === true;
      if (!current) await addAgent(tx, { ...member, spec }, entry, { proven: member.proven });
      else if (current.generation === member.generation) await requestRestart(tx, current, { entry, changes, cutOff });
    }
  };
}

function lacksClone(team: Team, member: Agent): boolean {
  if (team.settings.remaking?.includes(member.name)) return true;
  return isWorker(member) && workspaceOf(team).isolated && !existsSync(rootOf(member));
}

/** After a reboot a key or a socket may be another. But a shell on a phone may lack what the team was created with. */
function renewEnvironment(before: Environment, now: Environment): Environment {
  const folders = [now.PATH, before.PATH].flatMap((path) => path?.split(delimiter) ?? []);
  return { ...before, ...now, PATH: [...new Set(folders)].join(delimiter) };
}
