import type { Context } from '../../agents/context.ts';
import { aboutTeam, record } from '../../store/journal.ts';
import type { Attempt, Task, Team } from '../../store/schema.ts';
import { getTask } from '../../store/tasks.ts';
import { getTeam } from '../../store/teams.ts';
import { DroverError } from '../../system/errors.ts';
import { workspaceOf } from '../workspace/index.ts';
import { accept, type HandIn, isCurrent, rulingsOn, sendBack } from './conclude.ts';
import { askGate, type Change, type Gate, type Ruling } from './gate.ts';
import { FIRST, isAsked, LAST, TOGETHER } from './list.ts';
import { hasWaiver } from './tests/findings.ts';

// Hand-ins that wait are put one on top of another, and tested once. If that fails, the line is halved until the first
// that is at fault stands at its front. So the accepted work is always a commit that was tested, and a hand-in goes back
// only for what it does on top of accepted work. Nothing but the outcome is stored, so the step can be cut off anywhere.

type Objection = Exclude<Ruling, { kind: 'pass' }>;

/**
 * The watchdog's step: takes a hand-in through the gates, with those that wait `behind` it. False if nothing changed.
 * After a gate's error it throws: the hand-in stays as it is, and the failure counts against the step's own budget.
 */
export async function verifyAttempt(ctx: Context, attempt: Attempt, behind: readonly Attempt[] = []): Promise<boolean> {
  const team = await getTeam(ctx.db, attempt.team);
  if (team.host !== ctx.home.host) return false;
  const line: HandIn[] = [];
  for (const each of [attempt, ...behind]) {
    const task = await getTask(ctx.db, team.name, each.task);
    if (task.status !== 'verifying') continue;
    const [first] = line;
    // What is waived for one task must not cover another, and a foreign commit changes what all are compared with.
    if (first && [first.task, task].some((each) => hasWaiver(each) || each.terms?.brings)) break;
    const handIn = await putOn(ctx, team, line.at(-1)?.commit ?? team.accepted, task, each);
    const objection = await ask(ctx, FIRST, handIn);
    if (!objection) line.push(handIn);
    // One that does not fit on the line is left for later, since the work that it clashes with may not be accepted.
    else if (!first) return refuse(ctx, attempt, handIn, objection).then(() => true);
  }
  await settle(ctx, attempt, line);
  return line.length > 0;
}

async function putOn(ctx: Context, team: Team, onto: string, task: Task, attempt: Attempt): Promise<HandIn> {
  await workspaceOf(team).gather(ctx, team, task);
  const work = { tasks: [task], onto, commit: task.commit ?? onto, purpose: 'task' } as const;
  return { ...work, team: { ...team, accepted: onto }, task, attempt, earlier: [] };
}

/**
 * Accepts the line as far as it passes, and refuses the hand-in after that. True if it has accepted all. A line that
 * is known to fail is halved at once. The next step lines up whatever is left.
 */
async function settle(ctx: Context, step: Attempt, line: readonly HandIn[], fails = false): Promise<boolean> {
  // Each round notes its rulings on copies, so that a hand-in keeps only those that decided it.
  const round = line.map((handIn) => ({ ...handIn }));
  const [first, second] = round;
  if (!first) return true;
  if (!(await isCurrent(ctx.db, line))) return false;
  const halve = async (): Promise<boolean> => {
    const half = Math.ceil(line.length / 2);
    return (await settle(ctx, step, line.slice(0, half))) && settle(ctx, step, line.slice(half), true);
  };
  if (fails && second) return halve();
  const objection = await ask(ctx, TOGETHER, first, round);
  if (objection) return second ? halve() : refuse(ctx, step, first, objection);

  let parked = false;
  for (const [index, handIn] of round.entries()) {
    const own = await ask(ctx, LAST, handIn);
    if (own?.kind === 'pending') parked = true;
    else if (own) return !parked && (await settle(ctx, step, line.slice(0, index))) && refuse(ctx, step, handIn, own);
  }
  return !parked && accept(ctx, round);
}

/** Asks the gates about the line that starts with `first`, and notes their rulings on its hand-ins. Null if all pass. */
async function ask(
  ctx: Context,
  gates: readonly Gate[],
  first: HandIn,
  line: readonly HandIn[] = [first],
): Promise<Objection | null> {
  const last = line.at(-1) ?? first;
  for (const gate of gates) {
    const asked = line.filter(({ team, task }) => isAsked(gate, team, task));
    if (asked.length === 0) continue;
    const change: Partial<Change> = { tasks: asked.map(({ task }) => task), commit: last.commit };
    const ruling = await askGate(ctx, gate, { ...first, ...change });
    for (const handIn of asked) handIn.earlier = [...handIn.earlier, { gate: gate.name, ...ruling }];
    if (ruling.kind !== 'pass') return ruling;
    last.commit = ruling.commit ?? last.commit;
  }
  return null;
}

/** Acts on an objection to a hand-in that lies right on the accepted work. */
async function refuse(ctx: Context, step: Attempt, handIn: HandIn, objection: Objection): Promise<false> {
  const { team, task, attempt } = handIn;
  if (objection.kind === 'reject') await sendBack(ctx, handIn, objection);
  // Any other hand-in meets its error again in a step of its own, and on its own budget.
  if (objection.kind !== 'error' || attempt.id !== step.id) return false;
  const text = `task ${task.id} could not be checked: ${objection.why}`;
  const detail = { task: task.id, gates: rulingsOn(handIn) };
  await record(ctx.db, aboutTeam(team, attempt.agent), { event: 'gate-error', text, detail });
  throw new DroverError('failed', objection.why);
}
