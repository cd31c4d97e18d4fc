import { isSpent } from '../../../system/budget.ts';
import type { CheckSettings, DEFAULTS } from './settings.ts';

/** What a look at a stale cell found. */
export interface CellFacts {
  alive: boolean;
  /** Null when tmux did not answer. */
  sessionExists: boolean | null;
  activityAgeSec: number | null;
  /** What to log in the place of any step, when nothing at all may be done to it. */
  veto: Step | null;
  /** Why no key may be typed at it. */
  noKeys: string | null;
  /** Why the program that is running may not be ended. */
  noEnding: string | null;
  /** How its model can be changed without changing the user's default. */
  swapBy: 'keys' | 'relaunch' | null;
}

export interface Facts extends CellFacts {
  unread: number | null;
  /** Whether that step has been taken since the cell last moved. */
  woken: boolean;
  swapped: boolean;
  swaps: readonly number[];
  respawns: readonly number[];
}

export interface Step {
  event: 'noop' | 'a1_send_keys' | 'a15_model_swap' | 'a2_respawn' | 'a2_dry_run' | 'a2_circuit_open';
  decision: string;
  /** Why a step that was due is not taken. */
  reason?: string;
}

type Policy = typeof DEFAULTS & Pick<CheckSettings, 'modelRung' | 'noRespawn'>;

/** Pure: swarph's table for a stale cell, and then drover's safety rules. */
export function decideStale(facts: Facts, policy: Policy, now: number): Step {
  return guard(ladder(facts, policy, now), facts, policy, now);
}

function ladder(facts: Facts, policy: Policy, now: number): Step {
  if (!facts.alive) return respawn('process_dead');
  if (facts.unread === null) return noop('unread_unknown');
  if (facts.unread === 0) return noop('no_unread');
  if (facts.sessionExists === false) return respawn('tmux_missing');
  if ((facts.activityAgeSec ?? Number.POSITIVE_INFINITY) < policy.paneActivityThreshold)
    return noop('pane_activity_recent');
  if (!facts.woken) return { event: 'a1_send_keys', decision: 'a1_send_keys' };
  if (!policy.modelRung) return noop('a1_already_fired_this_window');
  if (facts.swapped) return respawn('model_rung_exhausted');
  if (facts.activityAgeSec === null) return noop('a15_no_pane_state');
  if (isSpent(facts.swaps, policy.a15MaxSwaps, policy.a15SwapWindowSec * 1000, now))
    return respawn('a15_thrash_circuit');
  return { event: 'a15_model_swap', decision: 'a15_model_swap' };
}

export function noop(why: string, reason?: string): Step {
  return { event: 'noop', decision: `noop_${why}`, reason };
}

export function circuitOpen(reason: string): Step {
  return { event: 'a2_circuit_open', decision: 'a2_circuit_open', reason };
}

export function respawn(why: string): Step {
  return { event: 'a2_respawn', decision: `a2_respawn_${why}` };
}

/** Every step passes through here, whichever row asked for it. */
export function guard(step: Step, facts: Facts, policy: Policy, now: number): Step {
  if (step.event === 'noop') return step;
  if (facts.veto) return facts.veto;
  if (step.event === 'a15_model_swap') {
    if (facts.swapBy === null) return noop('a15_cannot_relaunch', 'drover cannot relaunch it on another model');
    if (facts.swapBy === 'relaunch' && policy.noRespawn)
      return noop('a15_cannot_relaunch', 'a swap takes a relaunch, which --no-respawn forbids');
  }
  const types = step.event === 'a1_send_keys' || (step.event === 'a15_model_swap' && facts.swapBy === 'keys');
  const reason = types ? facts.noKeys : facts.noEnding;
  if (reason !== null) return noop('pane_unsafe', reason);
  if (step.event !== 'a2_respawn') return step;
  if (isSpent(facts.respawns, policy.a2MaxRespawns, policy.a2RespawnWindowSec * 1000, now))
    return circuitOpen(`its respawns are used up (${step.decision})`);
  return policy.noRespawn ? { ...step, event: 'a2_dry_run' } : step;
}
