import { Box, Text } from 'ink';
import type { ReactElement } from 'react';
import type { Terminal } from '../reports/terminal.ts';
import { dialogLines, footerLine, headerLines, helpLines, previewLines } from './panels.ts';
import { rosterLines, rosterSize } from './roster.ts';
import type { Session } from './session.ts';

interface Props {
  session: Session;
  terminal: Terminal;
  height: number;
  now: number;
}

/** From this width on, the preview goes beside the list rather than under it. */
const SIDE_BY_SIDE = 150;
const LIST_WIDTH = 76;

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
