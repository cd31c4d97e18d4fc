import type { HookFacts, Hooks } from '../provider.ts';
import { listAt, textAt, valueAt } from '../shared/json.ts';
import type { GuardedStep } from '../subagents.ts';

export const hooks: Hooks = {
  readHook,
  hookReply: (event, text) => JSON.stringify({ hookSpecificOutput: { hookEventName: event, additionalContext: text } }),
  haltReply: (why) => JSON.stringify({ continue: false, stopReason: why }),
  guard: { read: readStep, refuse },
};

const BEFORE = new Map<string, HookFacts['before']>([
  ['UserPromptSubmit', 'request'],
  ['PostToolBatch', 'request'],
  ['Stop', 'stop'],
]);

function readHook(event: string, payload: unknown): HookFacts {
  const before = BEFORE.get(event);
  if (textAt(payload, 'agent_id')) return { ...(before && { before }) };
  return {
    ...(before && { before }),
    ...(event === 'PostToolBatch' && { takesMail: true, replied: true }),
    conversation: textAt(payload, 'session_id'),
    prompt: event === 'UserPromptSubmit' ? textAt(payload, 'prompt') : undefined,
    freshContext: event === 'SessionStart',
  };
}

function readStep(event: string, payload: unknown): GuardedStep | null {
  const conversation = textAt(payload, 'session_id');
  if (!conversation) return null;
  const id = textAt(payload, 'agent_id');
  const again = valueAt(payload, 'stop_hook_active') === true;
  if (id === undefined) {
    if (event === 'Stop') return { kind: 'stop', conversation, again };
    const description = textAt(payload, 'tool_input.description');
    if (event !== 'PreToolUse' || description === undefined) return null;
    if (!/^(Agent|Task)$/.test(textAt(payload, 'tool_name') ?? '')) return null;
    return { kind: 'launch', conversation, description, prompt: textAt(payload, 'tool_input.prompt') ?? '' };
  }
  if (event === 'SubagentStart') return { kind: 'resume', conversation, id };
  const kind = textAt(payload, 'agent_type');
  // Compaction and prompt suggestions stop as subagents too, of no type.
  if (event !== 'SubagentStop' || kind === '') return null;
  const own = listAt(payload, 'background_tasks').find((task) => textAt(task, 'id') === id);
  const label = textAt(own, 'description') ?? kind ?? 'subagent';
  const message = textAt(payload, 'last_assistant_message') ?? '';
  return { kind: 'hand-back', conversation, id, label, message, again };
}

function refuse(step: GuardedStep, reason: string): string {
  if (step.kind !== 'launch') return JSON.stringify({ decision: 'block', reason });
  return JSON.stringify({
    hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'deny', permissionDecisionReason: reason },
  });
}
