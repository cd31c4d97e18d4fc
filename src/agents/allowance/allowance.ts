import type { Agent, AgentSpec, AgentState } from '../../store/schema.ts';
import type { Budgets } from '../../store/tables/budgets.ts';

/** Says that an agent has used all, or nearly all, that its owner allows. An agent with enough left has none. */
export interface Allowance {
  /** `near`: it gets no new task, and is asked once to commit. `out`: its turn is ended, and no other begins. */
  level: 'near' | 'out';
  /** A clause that stands by itself. It is journalled when it changes, so it holds no figure that moves. */
  why: string;
  /** When it ends by itself. Without this, only a person can end it. */
  until?: number;
  /** The limit is on the task in hand, so the agent may take another. */
  ofTask?: true;
  /** The command by which a person lets it go on. */
  raise?: string;
}

/** By agent, all the limits that it is near or at. */
export type Allowances = ReadonlyMap<string, readonly Allowance[]>;

/** A busy program can miss an interrupt key, or be redrawing its screen just then. */
export const MAX_INTERRUPTS = 5;

const AT_WORK: readonly AgentState[] = ['working', 'retrying', 'stalled'];

/** The one that binds the agent most just now, or null. */
export function allowanceOf(all: Allowances, { name }: Pick<Agent, 'name'>, now: number): Allowance | null {
  const end = ({ until = Number.MAX_SAFE_INTEGER }: Allowance): number => until;
  const inForce = (all.get(name) ?? []).filter((each) => now < end(each));
  const order = (a: Allowance, b: Allowance): number =>
    Number(b.level === 'out') - Number(a.level === 'out') || end(b) - end(a) || Number(!b.ofTask) - Number(!a.ofTask);
  return inForce.sort(order)[0] ?? null;
}

export function hasBudget({ budget, taskBudget }: Budgets): boolean {
  return Boolean(budget || taskBudget);
}

/** Whether a budget of its own or of its team's binds the agent. */
export function isBudgeted(spec: AgentSpec): boolean {
  return hasBudget(spec) || spec.teamBudgeted === true;
}

/** Whether the agent is launched with the hook that checks its allowance before each request to the model. */
export function isMetered(spec: AgentSpec): boolean {
  return isBudgeted(spec) || Boolean(spec.reserve);
}

export function isAtWork(state: AgentState): boolean {
  return AT_WORK.includes(state);
}

/** For an agent that is `out`: whether the watchdog has yet to end its turn, and has not given up on that. */
export function isBeingStopped({ wanted, state, history }: Agent): boolean {
  return wanted === 'running' && isAtWork(state) && (history.windDown?.step ?? 0) <= MAX_INTERRUPTS;
}

/** For an agent whose turn was ended. It waits in the inbox for as long as the agent is `out`. */
export const GO_ON =
  'continue. This message is automatic, and is no answer or approval. Your turn was ended at a limit on spending, and there is room again. A command or a subagent may have been cut off, so check the state of your work first.';
