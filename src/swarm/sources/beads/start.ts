import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '../../../agents/context.ts';
import type { Environment } from '../../../providers/provider.ts';
import type { Task } from '../../../store/schema.ts';
import { type NewTask, updateTask } from '../../../store/tasks.ts';
import { listTeams } from '../../../store/teams.ts';
import { DroverError } from '../../../system/errors.ts';
import { oneLine } from '../../../system/text.ts';
import type { Opening } from '../contract.ts';
import { Bd, type EpicTeam, ownNames, withTracker } from './bd.ts';
import { briefOf, type EpicTask, fetchEpic } from './epic.ts';

/** How long a worker is kept waiting for its claim. */
const CLAIM_PATIENCE_MS = 15_000;

/** Checks the epic and reads its tasks. It changes nothing. */
export async function readEpic(ctx: Context, asked: string, repo: string, env: Environment): Promise<Opening> {
  const refuse = (why: string, ...hints: string[]): DroverError => new DroverError('usage', why, ...hints);
  if (!/^[\p{L}\p{N}][\p{L}\p{N}_.-]*$/u.test(asked)) throw refuse(`${JSON.stringify(asked)} is not the id of a bead.`);
  const options = { cwd: repo, env, timeoutMs: ctx.config.timings.beadsTimeout };
  const dir = await new Bd(options).where();
  const bd = new Bd({ ...options, env: { ...env, BEADS_DIR: dir } });
  const root = await bd.show(asked).catch((error: unknown) => {
    if (!(error instanceof DroverError && /no issues? found/.test(error.message))) throw error;
    throw refuse(`bd has no bead "${asked}".`, 'List the epics: bd list --type epic');
  });
  const { id } = root;
  // Given anything else, `bd swarm create` would make an epic of its own.
  if (root.issue_type !== 'epic') {
    throw refuse(`${id} is a ${root.issue_type}, not an epic.`, `Make it one: bd update ${id} --type epic`);
  }
  const rival = (await listTeams(ctx.db)).find(
    ({ status, source }) => status !== 'shutdown' && source.kind === 'epic' && source.dir === dir && source.epic === id,
  );
  if (rival) {
    const hint = `Shut it down first: drover swarm shutdown ${rival.name}`;
    throw new DroverError('refused', `team ${rival.name} already works on epic ${id}.`, hint);
  }

  const { tasks } = await fetchEpic(bd, id, { ours: new Set(), known: new Set() });
  const faults = await bd.validate(id);
  if (faults.length > 0) throw refuse(`bd finds epic ${id} unfit for a swarm:`, ...faults.map((each) => oneLine(each)));
  const held = tasks.map(asNewTask).filter(({ status }) => status === 'blocked');
  return {
    source: { kind: 'epic', epic: id, dir, swarm: null, trouble: null },
    understood: { format: 'Beads epic', order: 'parallel', leftOut: [] },
    preamble: [`Epic ${id}: ${oneLine(root.title)}`, briefOf(root)].filter(Boolean).join('\n\n'),
    tasks: tasks.map(asNewTask),
    warnings: held.map((task) => `Task ${task.id} will not be handed out while ${task.reason}.`),
  };
}

export function asNewTask({ id, title, description, after, bead, hold }: EpicTask): NewTask {
  const task = { id, title, description, after };
  if (bead.status === 'closed') return { ...task, status: 'done', mirror: 'closed' };
  return hold
    ? { ...task, status: 'blocked', mirror: 'held', reason: hold }
    : { ...task, status: 'open', mirror: 'open' };
}

/** Claims the bead for the worker. Returns why it cannot be had, or null. */
export async function claimBead(ctx: Context, team: EpicTeam, wanted: Task, agent: string): Promise<string | null> {
  const { id: task, mirror } = wanted;
  if (mirror === null) return null;
  const owned = mirror === 'claimed' || mirror === 'parked';
  const claim = async (bd: Bd): Promise<string | null> => {
    let bead = await bd.show(task);
    // A bead that is closed but still the team's was closed by the last worker, whose work was not accepted.
    if (bead.status === 'closed' && !owned) return 'it is closed in bd';
    if (bead.status === 'open' && bead.assignee === '') bead = await bd.claim(task, agent).catch(() => bd.show(task));
    if (bead.assignee !== '' && !(await ownNames(ctx.db, team)).has(bead.assignee))
      return `it is assigned to ${oneLine(bead.assignee, 80)} in bd`;
    if (!owned && !['open', 'in_progress'].includes(bead.status)) return `${task} is ${oneLine(bead.status, 40)} in bd`;
    if (bead.assignee !== agent || bead.status !== 'in_progress')
      await bd.update(bead, { status: 'in_progress', assignee: agent });
    return null;
  };
  // The store decides who has a task, so work goes on without bd, and the claim is made when it answers again.
  let late = team.source.trouble !== null;
  const claimed = withTracker(ctx, team, async (bd) => (late ? null : claim(bd))).catch(() => null);
  const refusal = late ? null : await Promise.race([claimed, sleep(CLAIM_PATIENCE_MS, null, { ref: false })]);
  late = true;
  await updateTask(ctx.db, team.name, task, { mirror: refusal === null ? 'claimed' : 'held' });
  return refusal;
}
