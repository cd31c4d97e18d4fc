import { judge, type LiveEvidence, type Verdict } from '../../agents/observe/verdict.ts';
import type { Agent, AgentState } from '../../store/schema.ts';
import { formatDuration } from '../../system/duration.ts';
import type { Action } from './actions.ts';
import { Planner } from './planner.ts';
import { computingUntil, type Progress, trackProgress } from './progress.ts';
import { windDown } from './rules/allowance.ts';
import { waitOutCap } from './rules/cap.ts';
import { dismissDialog, handleDialog, isFromTurn, noteTaskTaken } from './rules/dialog.ts';
import { handleDraft, notePersonAtPane } from './rules/draft.ts';
import { remindOfDuty, resetReminders } from './rules/duty.ts';
import { handleCrash, handleLoss } from './rules/ended.ts';
import { recoverFromError } from './rules/error.ts';
import { noteRecovery } from './rules/fault.ts';
import { breakLoop } from './rules/loop.ts';
import { planMail } from './rules/mail.ts';
import { detectStall, handleStall } from './rules/stall.ts';
import { reportTurn } from './rules/turn.ts';
import type { Situation } from './situation.ts';

export interface Decision {
  verdict: Verdict;
  /** What to store in the agent's row. */
  changes: Partial<Agent>;
  actions: Action[];
  progress: Progress | null;
  /** When to look again, because a timed step is due then. */
  lookAt: number | null;
}

const MID_TURN: readonly AgentState[] = ['working', 'retrying', 'capped', 'errored'];

/** The recovery table. Pure: the same situation and time always give the same decision. */
export function decide(situation: Situation, now: number): Decision {
  const { agent, evidence, policy } = situation;
  const plan = new Planner(situation, judge(agent, evidence, policy.timings, now), now);
  if (MID_TURN.includes(agent.state)) plan.history.midTurn = true;
  plan.history.freeing = undefined;
  let { progress } = situation;
  let changes: Partial<Agent> = {};

  if (evidence.kind === 'alive') {
    progress = trackProgress(progress, evidence, plan.verdict.state, now);
    changes = noteRecords(plan, evidence);
    notePersonAtPane(plan, evidence);
    noteTurn(plan, evidence);
    noteTaskTaken(plan);
    detectStall(plan, evidence, progress);
    noteRecovery(plan);
    // Each of those rules may start a turn. A dialog that is closed or waited at starts none.
    const isHalted = windDown(plan) || breakLoop(plan, evidence);
    if (!isHalted || plan.verdict.state === 'blocked') decideAlive(plan, evidence, progress);
    if (!reportTurn(plan, evidence)) planMail(plan, evidence);
  } else if (evidence.kind === 'doubt') alertIfLasting(plan);
  else if (evidence.kind === 'gone') handleLoss(plan, evidence.cause);
  else if (evidence.status === 0) plan.add({ kind: 'retire', state: 'stopped', reason: plan.verdict.reason ?? '' });
  else handleCrash(plan);

  const { verdict, history, actions, lookAt, since } = plan;
  // An unreadable screen does not show that a problem is over, so its alert must not be sent again afterwards.
  if (verdict.state === 'unknown') for (const cause of history.told ?? []) plan.causes.add(cause);
  history.told = plan.causes.size > 0 ? [...plan.causes].sort() : undefined;
  const { state, reason, resetsAt, background } = verdict;
  changes = { ...changes, state, reason, resetsAt, background, since, history };
  return { verdict, changes, actions, progress, lookAt };
}

/** Notes whether a turn is under way. It precedes `detectStall`, since a probe can call an idle agent stalled. */
function noteTurn({ verdict, history }: Planner, { reading: { dialog } }: LiveEvidence): void {
  if (isFromTurn(dialog) || MID_TURN.includes(verdict.state)) history.midTurn = true;
  else if (verdict.state === 'idle') history.midTurn = undefined;
}

function decideAlive(plan: Planner, live: LiveEvidence, progress: Progress): void {
  const { state } = plan.verdict;
  if (state !== 'unknown' && state !== 'draft') plan.history.draft = undefined;
  if (state !== 'unknown' && state !== 'blocked') plan.history.dismissal = undefined;
  switch (state) {
    case 'idle':
      // With no composer to read, a silent build looks like a turn that has ended.
      if (!live.composerless || !plan.situation.duty || plan.reached(computingUntil(progress)))
        remindOfDuty(plan, live, progress);
      break;
    case 'draft':
      handleDraft(plan, live);
      break;
    case 'working':
      resetReminders(plan);
      break;
    case 'retrying':
      // Its countdown would be a write to the store every second.
      if (plan.agent.state === state) plan.verdict = { ...plan.verdict, reason: plan.agent.reason };
      break;
    case 'stalled':
      handleStall(plan, live);
      break;
    case 'errored':
      recoverFromError(plan, live, progress);
      break;
    case 'capped':
      waitOutCap(plan, live);
      break;
    case 'blocked':
      if (!dismissDialog(plan, live)) handleDialog(plan, live);
      break;
    default:
      alertIfLasting(plan);
  }
}

/** An agent that stays `unknown` or `starting` may be well, so a person is told and nothing is done to it. */
function alertIfLasting(plan: Planner): void {
  const { reason } = plan.verdict;
  const state = plan.verdict.state === 'starting' ? 'starting' : 'unknown';
  const patience = state === 'starting' ? plan.timings.start : plan.timings.tick;
  if (!plan.wasTold(state) && !plan.lasted(plan.since, patience)) return;
  const text = `it has been ${state} for ${formatDuration(patience)}${reason ? `: ${reason}` : ''}`;
  plan.alertOnce(state, `${text}\nSee it: drover peek ${plan.agent.name}`);
}

/** What a living agent's own records add to its row. */
function noteRecords(plan: Planner, { records }: LiveEvidence): Partial<Agent> {
  const { agent } = plan;
  const { conversation, version } = records;
  const changes: Partial<Agent> = {};
  if (!agent.proven && plan.verdict.state !== 'starting' && plan.verdict.state !== 'unknown') changes.proven = true;
  if (conversation && conversation !== agent.conversation) {
    changes.conversation = conversation;
    // The first prompt belonged to the conversation that was left, and must not start the new one after a crash.
    if (agent.conversation !== null) changes.spec = { ...agent.spec, prompt: null };
  }
  if (version && version !== agent.version) {
    changes.version = version;
    if (agent.version !== null && !plan.peers.some((peer) => peer.version === version)) {
      const text = `its program changed from version ${agent.version} to ${version}`;
      plan.journal('version', `${text}\nCheck that drover still reads it: drover drill ${agent.provider}`);
    }
  }
  return changes;
}
