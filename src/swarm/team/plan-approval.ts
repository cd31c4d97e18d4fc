import type { Context } from '../../agents/context.ts';
import { aboutTeam, record } from '../../store/journal.ts';
import { PERSON } from '../../store/messages.ts';
import type { Agent, Db, Task, Team } from '../../store/schema.ts';
import type { GoalSource } from '../../store/tables/teams.ts';
import { getTask, listTasks } from '../../store/tasks.ts';
import { listTeams, planApproval, reopenTeam, updateTeam } from '../../store/teams.ts';
import { DroverError } from '../../system/errors.ts';
import { shellQuote } from '../../system/shell.ts';
import { requireText } from '../../system/text.ts';
import { apply } from '../tasks/apply.ts';
import { describePlan, planCommands, replanningBrief, UNAPPROVED } from '../tasks/plan-prompts.ts';
import { tellLeader } from '../tasks/prompts.ts';
import { scopedTeam } from '../tasks/scope.ts';
import { changeTeam, nameOf, noteSetAside, passDeadline } from './planning.ts';

// The end of a goal's planning. With `--approve-plan`, `Team.sealed` stays false until a person has approved, and from
// the leader's seal until then `changeTeam` refuses every agent. So the plan that is approved is the one that was read.

export interface SealedPlan {
  team: string;
  tasks: Task[];
  /** No work starts until a person approves it. */
  awaitingApproval: boolean;
}

/** Not even a person's seal approves a plan, since a session that they drive counts as them. */
export async function sealPlan(ctx: Context, teamName: string | undefined): Promise<SealedPlan> {
  const found = await scopedTeam(ctx, teamName);
  if (planApproval(found) === 'awaited')
    return { team: found.name, tasks: await listTasks(ctx.db, found.name), awaitingApproval: true };
  return changeTeam(ctx, found.name, async (tx, team, by) => {
    const tasks = await plannedTasks(tx, team);
    const awaitingApproval = !team.sealed && planApproval(team) !== undefined;
    const text = `${nameOf(by)} sealed the plan`;
    if (awaitingApproval) {
      const { read, approve } = planCommands(team.name);
      await setApproval(tx, team, 'awaited');
      await record(tx, aboutTeam(team), {
        event: 'plan-awaits-approval',
        text: `${text}: ${describePlan(tasks)}. No work starts until you approve it. Read it: ${read}  Then: ${approve}`,
      });
    } else if (!team.sealed) {
      await updateTeam(tx, team.name, { sealed: true });
      await record(tx, aboutTeam(team), { event: 'sealed', text });
    }
    return { team: team.name, tasks, awaitingApproval };
  });
}

/** A person lets the work start. Doing so twice is harmless. `warning` is about a `--until` time that has passed. */
export async function approvePlan(
  ctx: Context,
  teamName: string | undefined,
): Promise<{ team: Team; tasks: Task[]; warning?: string | undefined }> {
  return changeTeam(ctx, await teamAsking(ctx, teamName), async (tx, team) => {
    if (planApproval(team) === 'given') return { team, tasks: await listTasks(tx, team.name) };
    refuseUnlessAwaited(team);
    const tasks = await plannedTasks(tx, team);
    await setApproval(tx, team, 'given');
    const text = `${PERSON} approved the plan: ${describePlan(tasks)}`;
    await record(tx, aboutTeam(team), { event: 'plan-approved', text });
    await tellLeader(tx, team.name, { sender: PERSON, type: 'notice', text, filed: true });
    const { warning } = await passDeadline(tx, team, tasks[0].id, null);
    return { team, tasks, warning };
  });
}

/** A person sends the plan back to the leader, who changes it and seals it again. Returns the team's name. */
export async function replan(ctx: Context, teamName: string | undefined, given: string): Promise<string> {
  const note = requireText(given, 'say what must change with --note.');
  return changeTeam(ctx, await teamAsking(ctx, teamName), async (tx, team) => {
    refuseUnlessAwaited(team);
    await setApproval(tx, team, 'planning');
    await record(tx, aboutTeam(team), { event: 'plan-returned', text: `${PERSON} sent the plan back: ${note}` });
    await tellLeader(tx, team.name, { sender: PERSON, type: 'task', text: replanningBrief(note) });
    return team.name;
  });
}

/** Parks a task that an agent has added to an approved plan, and returns what to tell that agent. */
export async function holdForPerson(ctx: Context, tx: Db, team: Team, id: string, by: Agent): Promise<string> {
  const task = await getTask(tx, team.name, id);
  await apply(ctx, tx, task, { kind: 'blocked', reason: `${by.name} ${UNAPPROVED}` });
  await noteSetAside(tx, team.name, id, true);
  const named = `${shellQuote(id)} --team ${team.name}`;
  await record(tx, aboutTeam(team), {
    event: 'plan-awaits-approval',
    text: `${by.name} wants to add task ${id} to the approved plan: ${task.title}. Start it: drover task retry ${named}  Or not: drover task remove ${named}`,
  });
  return `Task ${id} is not in the plan that was approved, so it waits for a person, who has been told.`;
}

async function plannedTasks(tx: Db, team: Team): Promise<[Task, ...Task[]]> {
  const [first, ...rest] = await listTasks(tx, team.name);
  if (first) return [first, ...rest];
  const hint = 'Add one: drover task add "title" --description "details"';
  throw new DroverError('refused', 'the plan has no tasks yet.', hint);
}

/** By default, the only team whose plan waits. */
async function teamAsking(ctx: Context, name: string | undefined): Promise<string> {
  const teams = name === undefined ? await listTeams(ctx.db) : [];
  const [only, ...others] = teams.filter((team) => team.status === 'running' && planApproval(team) === 'awaited');
  return (only && others.length === 0 ? only : await scopedTeam(ctx, name)).name;
}

function refuseUnlessAwaited(team: Team): void {
  if (team.status === 'shutdown')
    throw new DroverError('refused', `team ${team.name} is shut down.`, `First: drover swarm resume ${team.name}`);
  const stage = planApproval(team);
  if (stage === 'planning')
    throw new DroverError(
      'refused',
      `the leader of team ${team.name} is still planning, so the plan may yet change.`,
      `You are told when it is sealed. To end the planning now: drover task seal --team ${team.name}`,
    );
  if (stage === 'given') throw new DroverError('refused', `the plan of team ${team.name} is approved already.`);
  if (stage === undefined) throw new DroverError('refused', `team ${team.name} was created without --approve-plan.`);
}

async function setApproval(
  tx: Db,
  { name, source }: Team,
  approval: NonNullable<GoalSource['approval']>,
): Promise<void> {
  if (source.kind !== 'goal') return;
  await updateTeam(tx, name, { source: { ...source, approval }, sealed: approval === 'given' });
  await reopenTeam(tx, name);
}
