import type { LiveEvidence } from '../../../agents/observe/verdict.ts';
import { isReviewer } from '../../../store/reviews.ts';
import type { Fault } from '../../../store/schema.ts';
import { isWorker } from '../../../swarm/workspace/layout.ts';
import { localTime } from '../../../system/clock.ts';
import { plural } from '../../../system/text.ts';
import type { Planner } from '../planner.ts';
import { handleDialog } from './dialog.ts';
import { isAskedAgain, openFault, peerFaults, tryAgain } from './fault.ts';

/** A wait this long costs the night, so a person may want to choose another program. */
const LONG_WAIT_MS = 8 * 3_600_000;
const DRIFT_MS = 120_000;

/** A capped agent is left alone until its reset, then woken once. If it is still capped, the wait starts again. */
export function waitOutCap(plan: Planner, evidence: LiveEvidence): void {
  const { timings, verdict } = plan;
  const { fault, fresh } = openFault(plan, 'cap');
  readReset(plan, fault, fresh);
  plan.verdict = { ...verdict, resetsAt: fault.resetsAt, reason: fault.message };
  tellOnce(plan, fault);
  if (evidence.reading.dialog || evidence.records.activity === 'waiting') {
    handleDialog(plan, evidence);
    return;
  }

  const { resetsAt } = fault;
  // A reset that had passed before the last try says nothing about the next.
  const known = resetsAt !== null && (fault.tries === 0 || resetsAt > fault.at);
  const grace = evidence.reading.rule === 'auto-continue' ? timings.capGrace : timings.capMargin;
  const retry =
    resetsAt === null ? timings.capRetry : Math.min(timings.capRetry, Math.max(timings.tick, timings.recovered));
  if (fault.spent && isAskedAgain(plan)) tryAgain(plan, fault, 'Your usage limit may have reset.');
  if (fault.spent || !plan.reached(known ? resetsAt + grace : fault.at + retry)) return;
  if (fault.tries >= plan.situation.policy.retries) {
    fault.spent = true;
    plan.journal('incident', `it is still capped after ${plural(fault.tries, 'wake-up')}, and gets no more`);
  } else tryAgain(plan, fault, known ? 'Your usage limit has reset.' : 'Your usage limit may have reset.');
}

/** Keeps the reset time as it was first read. Read again after 3pm, "resets at 3pm" would mean tomorrow. */
function readReset({ verdict }: Planner, fault: Fault, fresh: boolean): void {
  const { resetsAt, reason, rule } = verdict;
  const shift = resetsAt === null || fault.resetsAt === null ? null : Math.abs(resetsAt - fault.resetsAt);
  const reread = reason === fault.message && shift !== null && (rule !== 'record-capped' || shift > LONG_WAIT_MS);
  // A countdown moves a little with each reading.
  const drifted = !fresh && shift !== null && shift < DRIFT_MS;
  if (!reread && !drifted && (fresh || resetsAt !== null)) Object.assign(fault, { resetsAt, message: reason });
}

/** Alerts once when all of a team's workers are capped, or when a reviewer or an agent in no team has a long wait. */
function tellOnce(plan: Planner, fault: Fault): void {
  const { agent, situation, now } = plan;
  if (fault.told) return;
  const until = (time: number | null): string => (time === null ? 'with no known reset' : `until ${localTime(time)}`);
  const mates = situation.herd.filter(
    ({ name, team, wanted }) => team === agent.team && name !== agent.name && wanted === 'running',
  );
  const workers = mates.filter(isWorker);
  const alone = agent.team === null || isReviewer(agent);
  const allCapped = !alone && workers.every(({ state }) => state === 'capped');
  if (allCapped && (agent.slot !== 0 || workers.length > 0)) {
    fault.told = true;
    if (mates.some((mate) => mate.history.fault?.told)) return;
    const resets = [fault.resetsAt, ...workers.map(({ resetsAt }) => resetsAt)].filter((time) => time !== null);
    const text = `every worker of team ${agent.team} is capped, the first ${until(resets.length > 0 ? Math.min(...resets) : null)}; drover will wake them`;
    plan.journal('all_capped', text);
    plan.add({ kind: 'tell-leader', type: 'all_capped', text, filed: true });
  } else if (alone && fault.resetsAt !== null && fault.resetsAt - now > LONG_WAIT_MS) {
    fault.told = true;
    if (!peerFaults(plan, 'cap').some(({ told }) => told))
      plan.journal('capped', `it is capped ${until(fault.resetsAt)}`);
  }
}
