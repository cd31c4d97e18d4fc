import { defaultSpec } from '../../src/agents/launch/spec.ts';
import type { Evidence, LiveEvidence } from '../../src/agents/observe/verdict.ts';
import type { Reading } from '../../src/providers/screens/reading.ts';
import { kindOf } from '../../src/store/events.ts';
import type { NewEntry } from '../../src/store/journal.ts';
import type { Agent, Message } from '../../src/store/schema.ts';
import { defaultConfig } from '../../src/system/config.ts';
import type { Pane } from '../../src/system/tmux/panes.ts';
import { decide } from '../../src/watchdog/agent/decide.ts';
import type { Policy, Situation } from '../../src/watchdog/agent/situation.ts';

// The parts of a situation, with the default config, for tests of the pure `decide`.

const config = defaultConfig();

export const START = Date.UTC(2026, 0, 1, 22);
export const MINUTE = 60_000;
export const { timings } = config;

export function agentRow(name: string, changes: Partial<Agent> = {}): Agent {
  return {
    ...{ name, host: 'here', provider: 'claude', spec: defaultSpec('/work', {}), team: null, slot: null },
    ...{ generation: 1, wanted: 'running', pending: null, operator: null, socket: '/tmux', placement: null },
    ...{ conversation: 'c', version: null, proven: true, state: 'idle', reason: null, since: START, resetsAt: null },
    ...{ background: false, history: {}, launchedAt: START, createdAt: START, ...changes },
  } as Agent;
}

export function sight(reading: Partial<Reading>, rest: Partial<LiveEvidence> = {}, attached = false): LiveEvidence {
  const composer = reading.state === 'blocked' || reading.state === 'unknown' ? null : '';
  const plain = { rule: 'rule', evidence: 'text', dialog: null, background: false, resetsAt: null, errorKind: null };
  return {
    kind: 'alive',
    pane: { attached } as Pane,
    reading: { state: 'idle', composer, content: '', ...plain, ...reading },
    ...{
      records: {},
      source: null,
      composerless: false,
      changed: { earliest: 0, latest: 0 },
      intruder: null,
      toolCpuMs: 0,
    },
    ...{ probeFailure: null, ...rest },
  };
}

export function policy(changes: Partial<Policy> = {}): Policy {
  const choices = { trustChoice: /^Trust$/, waitChoice: /^Wait$/, pastePlaceholder: null, cancel: 'Escape' };
  const retries = config.limits.capRetries;
  return {
    mode: 'recover',
    timings,
    retries,
    choices,
    unanswered: null,
    wakeUps: true,
    watchingSince: START,
    restoreAfter: null,
    ...changes,
  };
}

export function queued(type: string, text = ''): Message {
  return { id: `m-${type}`, type, text, status: 'queued', typing: null, sender: 'watchdog' } as Message;
}

export function isAlert({ event, alert }: NewEntry): boolean {
  return alert ?? kindOf(event).alert === true;
}

/** Looks at agents over time, keeping what the store and the watchdog would, and names what is done. */
export function watch(...rows: Agent[]) {
  const progress = new Map();
  const look = (index: number, after: number, evidence: Evidence, rest: Partial<Situation> = {}) => {
    const agent = rows[index] as Agent;
    const seen = {
      agent,
      evidence,
      progress: progress.get(index) ?? null,
      mail: [],
      duty: null,
      herd: rows,
      policy: policy(),
    };
    const decision = decide({ ...seen, ...rest }, START + after);
    rows[index] = { ...agent, ...decision.changes };
    progress.set(index, decision.progress);
    return decision.actions.map((action) =>
      action.kind === 'journal' ? `${action.entry.event}${isAlert(action.entry) ? '!' : ''}` : action.kind,
    );
  };
  return { rows, look };
}
