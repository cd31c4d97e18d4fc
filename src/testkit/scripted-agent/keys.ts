export type Key =
  { name: 'text' | 'paste'; text: string } | { name: 'enter' | 'escape' | 'up' | 'down' | 'backspace' | 'clear' };

const ESC = '\x1b';
const PASTE_START = `${ESC}[200~`;
const PASTE_END = `${ESC}[201~`;
/** How long a lone ESC waits for the rest of a sequence before it is the Escape key. */
const ESCAPE_WAIT_MS = 30;

const NAMED: Record<string, Key> = {
  '\r': { name: 'enter' },
  '\n': { name: 'text', text: '\n' },
  '\x7f': { name: 'backspace' },
  '\x03': { name: 'clear' },
  '\x15': { name: 'clear' },
  [ESC]: { name: 'escape' },
  [`${ESC}[A`]: { name: 'up' },
  [`${ESC}[B`]: { name: 'down' },
};

/** Returns a function to feed with terminal input, which may be cut anywhere. */
export function decodeKeys(onKey: (key: Key) => void): (chunk: string) => void {
  let pending = '';
  let timer: NodeJS.Timeout | undefined;
  return (chunk) => {
    clearTimeout(timer);
    pending += chunk;
    for (let token = firstToken(pending); token; token = firstToken(pending)) {
      pending = pending.slice(token.length);
      const key = toKey(token);
      if (key) onKey(key);
    }
    if (pending !== ESC) return;
    timer = setTimeout(() => {
      pending = '';
      onKey({ name: 'escape' });
    }, ESCAPE_WAIT_MS);
  };
}

/** One paste, escape sequence or character; "" while it is incomplete. */
function firstToken(input: string): string {
  if (input.startsWith(PASTE_START)) {
    const end = input.indexOf(PASTE_END);
    return end < 0 ? '' : input.slice(0, end + PASTE_END.length);
  }
  if (input.startsWith(`${ESC}[`)) {
    const length = input.slice(2).search(/[@-~]/);
    return length < 0 ? '' : input.slice(0, length + 3);
  }
  const [character = ''] = input;
  return input === ESC ? '' : character;
}

function toKey(token: string): Key | undefined {
  if (token.startsWith(PASTE_START)) {
    return { name: 'paste', text: token.slice(PASTE_START.length, -PASTE_END.length).replace(/\r\n?/g, '\n') };
  }
  return NAMED[token] ?? (token >= ' ' ? { name: 'text', text: token } : undefined);
}
