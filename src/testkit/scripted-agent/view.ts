import { fold, widthOf } from '../../reports/terminal.ts';
import type { Agent } from './agent.ts';
import type { Row } from './transcript.ts';

/** A question with the choices `1. Yes` and `2. No`. */
export interface Question {
  title: string;
  detail: string;
  yesSelected: boolean;
  answer(yes: boolean): void;
}

export interface Frame {
  /** Exactly one per row of the terminal. */
  lines: string[];
  /** Null hides it. */
  cursor: { x: number; y: number } | null;
}

interface Scene {
  agent: Agent;
  model: string;
  draft: string;
  question: Question | null;
}

const MARKS: Record<Row['type'], string> = {
  user: '>',
  assistant: '●',
  call: '$',
  result: '⎿',
  note: '·',
  error: '·',
  cap: '·',
};
const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
export const SPINNER_FRAME_MS = 200;
/** Of each entry, and of a draft, only this many rows show. */
const MOST_ROWS = 8;

/**
 * The conversation, then at the bottom either a question or the composer between two rules.
 * Only the program's own marks are ever in the first column, so no reply can pose as a state.
 */
export function drawFrame(scene: Scene, width: number, height: number): Frame {
  const bottom = scene.question ? questionLines(scene.question, width, height) : composerLines(scene, width);
  const room = Math.max(0, height - bottom.length);
  const history = historyLines(scene.agent, width, room);
  const lines = [...history, ...Array<string>(room - history.length).fill(''), ...bottom].slice(-height);
  const y = height - 3;
  return { lines, cursor: scene.question ? null : { x: 2 + widthOf(lines[y]?.slice(2) ?? ''), y } };
}

function historyLines({ transcript, turn, queued }: Agent, width: number, room: number): string[] {
  const shown = transcript.rows.slice(-room - 1);
  if (!turn && isBanner(shown.at(-1))) shown.pop();
  const lines = [
    ...shown.flatMap(({ type, text }) =>
      marked(MARKS[type], text.slice(0, width * MOST_ROWS), width).slice(0, MOST_ROWS),
    ),
    ...(turn?.streamed ? marked(MARKS.assistant, turn.streamed, width) : []),
    ...queued.flatMap((text) => marked('…', `queued: ${text.slice(0, width)}`, width).slice(0, 1)),
  ];
  return lines.slice(Math.max(0, lines.length - room));
}

function composerLines({ agent, model, draft }: Scene, width: number): string[] {
  const rule = '─'.repeat(width);
  const background = agent.backgroundCommands > 0 ? ` · ${agent.backgroundCommands} in the background` : '';
  const rows = wrap(draft, width - 3).slice(-MOST_ROWS * 2);
  return [
    '',
    ...statusLines(agent, width),
    rule,
    ...rows.map((row, index) => `${index === 0 ? '❯' : ' '} ${row}`),
    rule,
    `  scripted agent${background} · ${model}`.slice(0, width),
  ];
}

function statusLines({ turn, transcript }: Agent, width: number): string[] {
  if (turn) {
    const elapsed = Date.now() - turn.startedAt;
    const spinner = SPINNER[Math.floor(elapsed / SPINNER_FRAME_MS) % SPINNER.length];
    return [`${spinner} Working (${Math.floor(elapsed / 1000)}s · esc to interrupt)`];
  }
  const last = transcript.rows.at(-1);
  return last && isBanner(last) ? marked('✗', last.text, width) : [''];
}

function questionLines({ title, detail, yesSelected }: Question, width: number, height: number): string[] {
  const rows = marked(' ', detail, width);
  const room = Math.max(2, height - 7);
  const shown = rows.length > room ? [...rows.slice(0, room - 1), `  … ${rows.length - room + 1} more lines`] : rows;
  return [
    '═'.repeat(width),
    `  ${title}`,
    ...shown,
    '',
    `${yesSelected ? '❯' : ' '} 1. Yes`,
    `${yesSelected ? ' ' : '❯'} 2. No`,
    '',
    '  Enter to confirm · Esc to refuse',
  ];
}

function isBanner(row: Row | undefined): boolean {
  return row?.type === 'error' || row?.type === 'cap';
}

function marked(mark: string, text: string, width: number): string[] {
  return wrap(text, width - 3).map((row, index) => `${index === 0 ? mark : ' '} ${row}`);
}

/** Control characters become spaces. */
function wrap(text: string, width: number): string[] {
  return text.split('\n').flatMap((line) => [...fold(line.replace(/\p{Cc}/gu, ' '), width, 'at spaces')]);
}
