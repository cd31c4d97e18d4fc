import type { Context } from '../../../agents/context.ts';
import type { Life } from '../../../agents/observe/liveness.ts';
import { type Evidence, judge } from '../../../agents/observe/verdict.ts';
import type { Agent, AgentState } from '../../../store/schema.ts';
import type { CellFacts } from './decide.ts';
import type { CheckSettings } from './settings.ts';

/** A stale cell: what was seen of it, and how each step is taken. A step that fails throws. */
export interface Subject {
  /** The name that drover supervises it by; null when it does not. */
  managed: string | null;
  facts: CellFacts;
  /** False when nothing was typed, since the pane had stopped being safe. */
  wake(text: string): Promise<boolean>;
  swap(): Promise<boolean>;
  respawn(decision: string): Promise<void>;
}

/** Ending an agent in these states would lose a person's text or question, or gain nothing. */
const KEPT: Partial<Record<AgentState, string>> = {
  blocked: 'it is waiting at a dialog',
  draft: 'its composer holds unsent text',
  capped: 'it is waiting for a usage limit to reset',
};

export function reasonToKeep(ctx: Context, agent: Agent, evidence: Evidence): string | null {
  if (evidence.kind === 'doubt') return evidence.reason;
  return KEPT[judge(agent, evidence, ctx.config.timings, Date.now()).state] ?? null;
}

/** Adds a probe's warning to the check's. */
export function believe(life: Life, settings: CheckSettings): boolean {
  if (life.alive && life.warning) settings.warnings.push(life.warning);
  return life.alive;
}

export function secondsSince(time: number): number {
  return Math.max(0, Math.floor((Date.now() - time) / 1000));
}
