import type { Entry, ModelRequest } from './script.ts';

/** A piece of a request, once its wire format is taken off. */
export type Part = Entry | { role: 'system'; text: string };

/** Content as most APIs write it: a string, or blocks of which some hold text. */
export type Content = string | readonly { text?: string }[] | null | undefined;

/** The model's answer when a program compacts a conversation. Grok refuses a short one. */
export const SUMMARY = 'The conversation so far was scripted. '.repeat(20).trim();

/** Splits a conversation into what the model has already answered and what is new. */
export function splitConversation(
  parts: readonly Part[],
): Pick<ModelRequest, 'system' | 'history' | 'input' | 'newest' | 'toolResult'> {
  const entries = parts.filter(
    (part): part is Entry => part.role === 'tool' || (part.role !== 'system' && !!part.text),
  );
  const answered = entries.findLastIndex((entry) => entry.role === 'assistant') + 1;
  const fresh = entries.slice(answered);
  const inputs = textsOf(fresh, 'user');
  return {
    system: textsOf(parts, 'system').join('\n\n'),
    history: entries.slice(0, answered),
    input: inputs.join('\n\n'),
    newest: inputs.at(-1) ?? '',
    toolResult: textsOf(fresh, 'tool').at(-1) ?? null,
  };
}

/** Takes what the program added, which `reminder` (a global pattern) matches, out of a message. */
export function withoutReminders(role: Entry['role'], text: string, reminder: RegExp): Part[] {
  const reminders = (text.match(reminder) ?? []).map((each): Part => ({ role: 'system', text: each }));
  // A summary comes back as a user's message, but the model wrote it, and what precedes it has been answered.
  const speaker = role === 'user' && text.includes(SUMMARY) ? 'assistant' : role;
  return [{ role: speaker, text: text.replace(reminder, '').trim() }, ...reminders];
}

export function callPart(tool: string, input: Record<string, unknown>): Part {
  const command = input.command ?? input.cmd;
  return { role: 'assistant', text: typeof command === 'string' ? command : `${tool} ${JSON.stringify(input)}` };
}

export function textOf(content: Content): string {
  return typeof content === 'string' ? content : (content ?? []).flatMap((block) => block.text ?? []).join('\n');
}

function textsOf(parts: readonly Part[], role: Part['role']): string[] {
  return parts.filter((part) => part.role === role).map((part) => part.text);
}
