import type { Hooks } from '../provider.ts';
import { textAt, valueAt } from '../shared/json.ts';
import type { GuardedStep } from '../subagents.ts';

export const hooks: Hooks = {
  // A payload does not say whether it is a subagent's, so its session id is not taken for the conversation.
  readHook: (event) => ({ freshContext: event === 'sessionStart' }),
  hookReply: (_event, text) => JSON.stringify({ additionalContext: text }),
  guard: { read: readStep, refuse: (_step, reason) => JSON.stringify({ decision: 'block', reason }) },
};

function readStep(event: string, payload: unknown): GuardedStep | null {
  const conversation = textAt(payload, 'sessionId');
  const id = textAt(payload, 'agentId');
  const again = valueAt(payload, 'stop_hook_active') === true;
  if (!conversation) return null;
  if (id === undefined) return event === 'agentStop' ? { kind: 'stop', conversation, again } : null;
  if (event === 'subagentStart') return { kind: 'resume', conversation, id };
  if (event !== 'subagentStop') return null;
  const label = textAt(payload, 'agentName') ?? 'subagent';
  return { kind: 'hand-back', conversation, id, label, message: textAt(payload, 'response') ?? '', again };
}
