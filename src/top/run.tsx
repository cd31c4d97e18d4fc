import { emitKeypressEvents, type Interface, type Key } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Instance, render } from 'ink';
import { type Context, openContext } from '../agents/context.ts';
import { attachTo } from '../agents/observe/screen.ts';
import { readHerd } from '../reports/herd.ts';
import { terminalOf } from '../reports/terminal.ts';
import { getAgent } from '../store/agents.ts';
import { enclosingSocket } from '../system/tmux/server.ts';
import { Session } from './session.ts';
import { View } from './view.tsx';

const REFRESH_MS = 500;
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** The alternate screen and bracketed paste. */
const [ENTER, LEAVE] = ['\x1b[?1049h\x1b[?2004h', '\x1b[?2004l\x1b[?1049l\x1b[?25h'];
const BLANK = '\x1b[2J\x1b[H';

/** This bundle has its own copy of every class, so it would not recognize the errors of a caller's context. */
export async function runTop(): Promise<void> {
  const ctx = await openContext();
  await watch(ctx).finally(() => ctx.close());
}

/** Runs until the person quits, and leaves the terminal as it found it. */
async function watch(ctx: Context): Promise<void> {
  const { stdin, stdout } = process;
  // Ink erases the scrollback whenever a frame is as tall as the window, as the last one is after a resize.
  const surface: typeof stdout = Object.create(stdout, {
    rows: { value: Number.POSITIVE_INFINITY },
    write: { value: stdout.write.bind(stdout) },
  });
  const stopping = new AbortController();
  const quit = (): void => stopping.abort();
  let ink: Instance | null = null;

  const view = () => (
    <View session={session} terminal={terminalOf(stdout)} height={(stdout.rows || 24) - 1} now={Date.now()} />
  );
  const open = (): void => {
    stdin.setRawMode(true).resume();
    stdout.write(ENTER + BLANK);
    ink = render(view(), { stdout: surface, patchConsole: false, exitOnCtrlC: false });
  };
  const close = (): void => {
    if (!ink) return;
    ink.unmount();
    ink = null;
    stdout.write(LEAVE);
    stdin.setRawMode(false).pause();
  };
  const attach = async (name: string): Promise<string> => {
    const agent = await getAgent(ctx.db, name);
    if (enclosingSocket() !== null) return attachTo(ctx, agent).then(() => '');
    close();
    await attachTo(ctx, agent).finally(() => stopping.signal.aborted || ink || open());
    return '';
  };
  const session = new Session(ctx, await readHerd(ctx), { draw: () => ink?.rerender(view()), quit, attach });

  const onKey = (_: string, key: Key): void => session.press(key);
  // A terminal rewraps what it shows, so no line is any longer where Ink left it.
  const onResize = (): void => {
    if (!ink) return;
    ink.rerender(null);
    ink.clear();
    stdout.write(BLANK);
    ink.rerender(view());
  };
  emitKeypressEvents(stdin, { escapeCodeTimeout: 50 } as unknown as Interface);
  stdin.on('keypress', onKey).on('end', quit).on('error', quit);
  stdout.on('resize', onResize);
  for (const signal of SIGNALS) process.on(signal, quit);
  process.on('exit', close);
  try {
    open();
    while (!stopping.signal.aborted) {
      const started = performance.now();
      if (ink) await session.refresh();
      const pause = Math.max(REFRESH_MS, 2 * (performance.now() - started));
      await sleep(pause, undefined, { signal: stopping.signal }).catch(() => {});
    }
  } finally {
    close();
    for (const signal of SIGNALS) process.off(signal, quit);
    await session.finish();
  }
}
