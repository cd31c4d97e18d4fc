import type { Context } from '../agents/context.ts';
import { getAgent } from '../store/agents.ts';
import type { Message } from '../store/schema.ts';
import { DroverError } from '../system/errors.ts';

// Every agent program cuts a tool's long output, the strictest at about 20 KB or 2,000 lines.
const PART_BYTES = 12_000;
const BYTES_PER_LINE = 12;

/** The size of part that this agent's program passes on whole. */
export async function partBytesFor(ctx: Context, name: string): Promise<number> {
  const { provider } = await getAgent(ctx.db, name);
  return ctx.providers.get(provider)?.input.partBytes ?? PART_BYTES;
}

/** The text in pieces that each reach a model whole. A piece ends with a line where it can. */
export function splitIntoParts(text: string, bytes: number): string[] {
  const parts: string[] = [];
  const encoder = new TextEncoder();
  const room = new Uint8Array(bytes);
  for (let rest = text; rest !== ''; ) {
    const lines = rest.slice(0, encoder.encodeInto(rest, room).read).split(/(?<=\n)/);
    let part = lines.slice(0, bytes / BYTES_PER_LINE).join('');
    const lineEnd = part.lastIndexOf('\n') + 1;
    if (part.length < rest.length && lineEnd > part.length / 2) part = part.slice(0, lineEnd);
    parts.push(part);
    rest = rest.slice(part.length);
  }
  return parts;
}

/** How an agent is told to read a message from its inbox. Some have only the tool, and some only the command. */
export function howToRead(id: string, part: number): string {
  return `with drover's inbox tool, or by running: drover inbox --id ${id} --part ${part}`;
}

/** One part of a message, counted from 1, and how to get the next. */
export function messagePart(
  { id, sender, text }: Pick<Message, 'id' | 'sender' | 'text'>,
  number: number,
  bytes: number,
): string {
  const parts = splitIntoParts(text, bytes);
  const part = parts[number - 1];
  if (part === undefined) {
    throw new DroverError('usage', `message ${id} has no part ${number}: it ends with part ${parts.length}.`);
  }
  const next = number < parts.length ? `Read on ${howToRead(id, number + 1)}` : 'That is the whole message.';
  const check = 'If no closing --- line follows, it was cut off: read it again.';
  return `--- Part ${number} of ${parts.length} of message ${id} from ${sender}. ${check}\n${part}\n--- ${next}`;
}
