import { WATCHDOG } from '../store/messages.ts';
import type { Message } from '../store/schema.ts';
import { plainText } from '../system/text.ts';
import { howToRead } from './parts.ts';

const MAX_PASTE_BYTES = 8192;
/** A terminal in line mode silently cuts a longer line on macOS, and at four times that on Linux. */
const MAX_LINE_BYTES = 1000;

/** The type of the one message that is typed as a command: the watchdog's fixed `/loop` for a Claude leader. */
export const LOOP = 'loop';

/** The text whose presence in a transcript or on a screen proves that the message is there. */
export function markerOf(message: Pick<Message, 'id'>): string {
  return `[drover ${message.id} from`;
}

function headerOf(message: Message): string {
  return `${markerOf(message)} ${message.sender}]`;
}

/** A message as its recipient gets it. */
export function withHeader(message: Message, byLine: boolean): string {
  return `${headerOf(message)} ${body(message, byLine)}`;
}

/**
 * The first of the waiting messages that fit in one paste, and that paste. The header keeps a leading `!` or `/` from
 * being a command, and the final space keeps a last `@word` or `\` from using up the Enter.
 * With `byLine`, the program may take each line as it comes, so every line has to be safe by itself.
 */
export function composePaste(waiting: readonly Message[], byLine: boolean): { messages: Message[]; text: string } {
  const messages: Message[] = [];
  let text = '';
  for (const message of waiting) {
    if (message.type === LOOP && message.sender === WATCHDOG) {
      if (messages.length > 0) break;
      return { messages: [message], text: `/loop ${message.text} ${headerOf(message)} ` };
    }
    const next = `${text && `${text}\n`}${withHeader(message, byLine)} `;
    if (messages.length > 0 && Buffer.byteLength(next) > MAX_PASTE_BYTES) break;
    messages.push(message);
    text = next;
  }
  return { messages, text };
}

function body(message: Message, byLine: boolean): string {
  // A header inside the text would let one sender speak as another.
  const text = plainText(message.text)
    .trimEnd()
    .replace(/\[(?=\s*drover\s+\S+\s+from\b)/gi, '[quoted: ');
  const bytes = Buffer.byteLength(text);
  if (
    bytes > MAX_PASTE_BYTES ||
    (byLine && text.split('\n').some((line) => Buffer.byteLength(line) > MAX_LINE_BYTES))
  ) {
    return `This message is too long to type (${bytes} bytes). Read it now ${howToRead(message.id, 1)}`;
  }
  return byLine ? text.replaceAll('\t', '    ').replace(/\n(?= *[!/])/g, '\n> ') : text;
}

/** Whether a composer has that message in it, or a collapsed paste, among other text. */
export function composerMixes(composer: string, { id }: Pick<Message, 'id'>, placeholder: RegExp | null): boolean {
  const anywhere = placeholder && new RegExp(placeholder.source.replace(/^\^|\$$/g, ''), placeholder.flags);
  return composer.includes(id) || Boolean(anywhere?.exec(composer.replace(/\s+/g, ' '))?.[0]);
}

/** Whether a composer holds that paste and nothing after it. Programs re-wrap text, and scroll or collapse a long one. */
export function composerHolds(
  composer: string,
  pasted: string,
  placeholder: RegExp | null,
): 'text' | 'placeholder' | null {
  if (placeholder?.test(composer.replace(/\s+/g, ' ').trim())) return 'placeholder';
  const squeeze = (text: string): string => text.normalize('NFC').replace(/[^!-~\p{L}\p{N}]/gu, '');
  const [shown, whole] = [squeeze(composer), squeeze(pasted)];
  return whole.endsWith(shown) && shown.length >= Math.min(whole.length, 20) ? 'text' : null;
}
