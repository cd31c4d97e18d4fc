import type { Task, Team } from '../../store/schema.ts';
import type { Change, Gate } from './gate.ts';
import { changeGate, measureGate } from './kinds/change.ts';
import { mergeGate } from './kinds/merge.ts';
import { oldTestsGate } from './kinds/old-tests.ts';
import { ownCheckGate } from './kinds/own-check.ts';
import { acrossMerge, resolutionGate } from './kinds/resolution.ts';
import { revertedGate } from './kinds/reverted.ts';
import { rejectedGate, reviewGate } from './kinds/review.ts';
import { testsGate } from './kinds/tests.ts';

// The gates, in the order in which they are asked. The first that does not pass decides.

/** These put each hand-in on top of the one before it. */
export const FIRST: readonly Gate[] = [rejectedGate, resolutionGate, revertedGate, changeGate, measureGate, mergeGate];
/** These run the project's tests, and judge several hand-ins at once. */
export const TOGETHER: readonly Gate<Change>[] = [testsGate, oldTestsGate].map(acrossMerge);
/** These judge each hand-in by itself, once the tests have passed. */
export const LAST: readonly Gate[] = [ownCheckGate, reviewGate];

const GATES: readonly Gate[] = [...FIRST, ...TOGETHER, ...LAST];

/** Whether the gate is asked about the task: it applies, and no person has turned it off. */
export function isAsked(gate: Gate, team: Team, task: Task): boolean {
  return !team.settings.gatesOff?.some((name) => name === gate.name) && gate.applies(team, task);
}

/** Whether the hand-in must wait its turn in the verify queue. Any other is judged at once, beside that queue. */
export function needsQueue(team: Team, task: Task): boolean {
  return GATES.some((gate) => gate.slow && isAsked(gate, team, task));
}
