import { span } from '../reports/activity.ts';
import { clip } from '../reports/terminal.ts';
import { oneLine } from '../system/text.ts';

const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 100;
const ERASE = '\r\x1b[K';

/** While `work` runs, keeps one line on a terminal's stderr that says what it waits for. `doing` is asked each second. */
export async function withProgress<T>(doing: string | (() => Promise<string>), work: Promise<T>): Promise<T> {
  const { stderr, env } = process;
  if (!stderr.isTTY || env.TERM === 'dumb') return work;
  const started = Date.now();
  let text = typeof doing === 'string' ? doing : '';
  let frame = 0;
  const update = (next: string): void => {
    text = next;
  };
  const timer = setInterval(() => {
    // Whatever is wrong, `work` will say.
    if (typeof doing !== 'string' && frame % FRAMES.length === 0) doing().then(update, () => {});
    const line = `${FRAMES[frame++ % FRAMES.length]} ${span(Date.now() - started)}  ${oneLine(text)}`;
    stderr.write(ERASE + clip(line, (stderr.columns || 80) - 1));
  }, FRAME_MS);
  try {
    return await work;
  } finally {
    clearInterval(timer);
    if (frame > 0) stderr.write(ERASE);
  }
}
