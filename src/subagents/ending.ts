import type { SubagentRecord } from '../providers/subagents.ts';
import type { SubagentEnding } from '../store/schema.ts';
import { oneLine, plainText } from '../system/text.ts';
import { readHandback } from './handback.ts';

export interface Outcome {
  status: 'done' | 'failed' | 'interrupted';
  ending: SubagentEnding | null;
  endedAt: number;
}

const MAX_OUTPUT = 8000;

/** How a subagent ended, by its records; null while it runs. A turn that ends with work left over is not `done`. */
export function outcomeOf(record: SubagentRecord): Outcome | null {
  const { turn } = record;
  const unfinished = (status: Outcome['status'], kind: SubagentEnding['kind'], cause: string): Outcome => {
    const resetsAt = turn.outcome === 'capped' ? turn.resetsAt : null;
    const ending = { kind, cause: oneLine(cause, 300), resetsAt, output: outputOf(record) };
    return { status, endedAt: turn.at, ending };
  };
  switch (turn.outcome) {
    case 'running':
      return null;
    case 'capped':
      return unfinished('interrupted', 'capped', turn.message);
    case 'failed':
      return unfinished(turn.errorKind === 'passing' ? 'interrupted' : 'failed', 'error', turn.message);
    case 'interrupted':
      return unfinished('failed', 'stopped', 'it was stopped on purpose');
    case 'finished': {
      const { verdict, remains } = readHandback(record.lastMessage ?? '');
      if (verdict === 'complete') return { status: 'done', ending: null, endedAt: turn.at };
      return unfinished('failed', 'incomplete', `it handed back with work left: ${remains}`);
    }
  }
}

export function lostOutcome(record: SubagentRecord | undefined, now: number): Outcome {
  const cause = "it was lost when its parent's process ended";
  const ending: SubagentEnding = { kind: 'lost', cause, resetsAt: null, output: outputOf(record) };
  return { status: 'interrupted', endedAt: now, ending };
}

function outputOf(record: SubagentRecord | undefined): string | null {
  return record?.lastMessage ? plainText(record.lastMessage).slice(-MAX_OUTPUT) : null;
}
