import { kindOf } from '../store/events.ts';
import { isPersonsDoing } from '../store/journal.ts';
import type { AgentState, JournalEntry } from '../store/schema.ts';
import { isoTime } from '../system/clock.ts';
import { oneLine } from '../system/text.ts';
import { gist, type OUTCOME_LOOKS, span } from './activity.ts';
import type { Life, StateChange } from './lives.ts';

export interface Intervention {
  at: string;
  agent: string | null;
  team: string | null;
  action: string;
  text: string;
  /** What drover saw that made it act. */
  evidence: string | null;
  outcome: keyof typeof OUTCOME_LOOKS;
  /** What the agent did next. */
  result: string | null;
}

/** Past this, what an agent does is no longer put down to the action. */
const EFFECT_MS = 5 * 60_000;
/** An agent that falls into one of these states this soon after reaching its goal was not helped. */
const RELAPSES: readonly AgentState[] = ['capped', 'retrying', 'errored', 'exited'];
const RELAPSE_MS = 10_000;

export function isIntervention(entry: Pick<JournalEntry, 'event' | 'text'>): boolean {
  return kindOf(entry.event).intervention !== undefined && !isPersonsDoing(entry);
}

/** The journal's interventions, each judged by what its agent did next. Pure. */
export function findInterventions(
  entries: readonly JournalEntry[],
  lives: ReadonlyMap<string, Life>,
  now: number,
): Intervention[] {
  const found: Intervention[] = [];
  const next = new Map<string | null, { action?: JournalEntry; handIn?: number }>();
  for (const entry of entries.toReversed()) {
    const { at, agent, team, event, text } = entry;
    const later = next.get(agent) ?? {};
    if (kindOf(event).handsIn) next.set(agent, { ...later, handIn: at });
    // What an agent does after a person has stepped in is not put down to drover.
    if (isPersonsDoing(entry)) next.set(agent, { action: entry });
    if (!isIntervention(entry)) continue;
    const judged = judge(entry, lives.get(agent ?? '')?.around(at, at + EFFECT_MS + RELAPSE_MS) ?? [], later, now);
    const evidence = evidenceOf(entry);
    found.push({ at: isoTime(at), agent, team, action: event, text: gist(text), evidence, ...judged });
    next.set(agent, { action: entry });
  }
  return found.reverse();
}

function judge(
  { at, event }: JournalEntry,
  changes: readonly StateChange[],
  later: { action?: JournalEntry; handIn?: number },
  now: number,
): Pick<Intervention, 'outcome' | 'result'> {
  const goals = kindOf(event).intervention ?? 'handed-over';
  if (typeof goals === 'string') return { outcome: goals, result: null };
  // An interrupt and the nudge that follows it are one step.
  const superseded = event === 'interrupt' && later.action?.event === 'nudge' ? undefined : later.action?.at;
  const end = Math.min(superseded ?? Number.POSITIVE_INFINITY, at + EFFECT_MS);
  const reached = changes.find((change) => change.at >= at && change.at <= end && goals.includes(change.state));
  const last = changes.findLast((change) => change.at < end);
  const relapse = reached && changes.find((change) => change.at > reached.at);
  if (reached && relapse && RELAPSES.includes(relapse.state) && relapse.at - reached.at < RELAPSE_MS) {
    return { outcome: 'failed', result: `${relapse.state} ${after(relapse.at - at)}` };
  }
  if (reached) return { outcome: 'worked', result: `${reached.state} ${after(reached.at - at)}` };
  if (later.handIn !== undefined && later.handIn <= end) {
    return { outcome: 'worked', result: `handed in its task ${after(later.handIn - at)}` };
  }
  if (end > now) return { outcome: 'pending', result: null };
  return { outcome: 'failed', result: last ? `${last.at <= at ? 'still ' : ''}${last.state}` : null };
}

function after(ms: number): string {
  return ms < 1000 ? 'at once' : `${span(ms)} later`;
}

function evidenceOf({ detail }: JournalEntry): string | null {
  const text = (key: string): string => (typeof detail?.[key] === 'string' ? oneLine(detail[key], 300) : '');
  const seen = [text('state'), text('reason') || text('dialog')].filter(Boolean).join(': ');
  return [seen, text('rule') && `(rule ${text('rule')})`].filter(Boolean).join(' ') || null;
}
