import { emitKeypressEvents, type Interface, type Key } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { Box, type Instance, render, Text } from 'ink';
import type { ReactElement } from 'react';
import { type Context, openContext } from '../agents/context.ts';
import { attachTo } from '../agents/observe/screen.ts';
import { readHerdWithUnfinished } from '../reports/herd.ts';
import { type Terminal, terminalOf } from '../reports/terminal.ts';
import { getAgent } from '../store/agents.ts';
import { enclosingSocket } from '../system/tmux/server.ts';
import { dialogLines, footerLine, headerLines, helpLines, previewLines, rosterLines, rosterSize } from './panels.ts';
import { Session } from './session.ts';

const REFRESH_MS = 500;
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** The alternate screen and bracketed paste. */
const [ENTER, LEAVE] = ['\x1b[?1049h\x1b[?2004h', '\x1b[?2004l\x1b[?1049l\x1b[?25h'];
const BLANK = '\x1b[2J\x1b[H';

interface Props {
  session: Session;
  terminal: Terminal;
  height: number;
  now: number;
}

/** From this width on, the preview goes beside the list rather than under it. */
const SIDE_BY_SIDE = 150;
const LIST_WIDTH = 76;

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
  const session = new Session(ctx, await readHerdWithUnfinished(ctx), {
    draw: () => ink?.rerender(view()),
    quit,
    attach,
  });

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

export function View(props: Props): ReactElement {
  const { session, terminal, height, now } = props;
  const header = headerLines(session.herd, terminal, height >= 12 ? 2 : 0, now);
  return (
    <Box flexDirection="column" width={terminal.width} height={height} overflow="hidden">
      <Lines lines={header} height={header.length} />
      <Body {...props} height={Math.max(1, height - header.length - 1)} />
      <Lines lines={[footerLine(session, terminal)]} height={1} />
    </Box>
  );
}

function Body({ session, terminal, height, now }: Props): ReactElement {
  const { mode } = session;
  if (mode.kind === 'help') return <Lines lines={helpLines(terminal)} height={height} />;
  if (mode.kind === 'answer') return <Lines lines={dialogLines(mode, terminal, height)} height={height} />;

  const beside = terminal.width >= SIDE_BY_SIDE && session.selected !== undefined;
  const listHeight =
    beside || height < 10 || !session.selected ? height : Math.min(rosterSize(session), Math.ceil(height * 0.55));
  const list = { ...terminal, width: beside ? LIST_WIDTH : terminal.width };
  const preview = { ...terminal, width: beside ? terminal.width - LIST_WIDTH - 2 : terminal.width };
  const previewHeight = beside ? height : height - listHeight;
  return (
    <Box flexDirection={beside ? 'row' : 'column'} columnGap={2} height={height}>
      <Lines lines={rosterLines(session, list, listHeight, now)} height={listHeight} width={list.width} />
      <Lines lines={previewLines(session, preview, previewHeight)} height={previewHeight} width={preview.width} />
    </Box>
  );
}

function Lines({ lines, height, width }: { lines: readonly string[]; height: number; width?: number }): ReactElement {
  return (
    <Box flexDirection="column" flexShrink={0} height={height} width={width}>
      {lines.slice(0, height).map((line, row) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a row of the screen has no identity but its place
        <Text key={row} wrap="truncate-end">
          {line || ' '}
        </Text>
      ))}
    </Box>
  );
}
