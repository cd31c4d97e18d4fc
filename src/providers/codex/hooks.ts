import type { Hooks } from '../provider.ts';
import { textAt } from '../shared/json.ts';

/** Codex waits for `PreModelRequest` but ignores its answer, so a second event carries what the model is to hear. */
export const hooks: Hooks = {
  readHook: (event, payload) => {
    const isMain = !textAt(payload, 'agent_id') && textAt(payload, 'transcript_path') !== undefined;
    if (event !== 'PreModelRequest') return { takesMail: isMain, replied: isMain };
    return { before: 'request', conversation: isMain ? textAt(payload, 'session_id') : undefined };
  },
  hookReply: (event, text) => JSON.stringify({ hookSpecificOutput: { hookEventName: event, additionalContext: text } }),
};
