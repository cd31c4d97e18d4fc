import type { Sight } from '../../src/agents/evidence.ts';
import { defaultSpec } from '../../src/agents/spec.ts';
import type { Reading } from '../../src/providers/screens/reading.ts';
import type { Agent, Message } from '../../src/store/schema.ts';
import { loadConfig } from '../../src/system/config.ts';
import type { Pane } from '../../src/system/tmux/panes.ts';
import type { Policy } from '../../src/watchdog/situation.ts';

// The parts of a situation, with the default config, for tests of the pure `decide`.

const config = loadConfig({ DROVER_CONFIG: '/dev/null/none' });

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

export function sight(reading: Partial<Reading>, rest: Partial<Sight> = {}, attached = false): Sight {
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
  const choices = { trustChoice: /^Trust$/, waitChoice: /^Wait$/, pastePlaceholder: null };
  const retries = config.limits.capRetries;
  return {
    mode: 'recover',
    timings,
    retries,
    choices,
    wakeUps: true,
    watchingSince: START,
    restoreAfter: null,
    ...changes,
  };
}

export function queued(type: string, text = ''): Message {
  return { id: `m-${type}`, type, text, status: 'queued', typing: null, sender: 'watchdog' } as Message;
}
