import type { Context } from '../agents/context.ts';
import { currentDialog } from '../agents/dialogs/answer.ts';
import { isRefusal, offeredChoices } from '../agents/dialogs/choices.ts';
import { dialogId } from '../agents/dialogs/identity.ts';
import { frameOf } from '../agents/observe/screen.ts';
import { squashed } from '../providers/calls.ts';
import { getAgent } from '../store/agents.ts';
import { plainText } from '../system/text.ts';

// What only an agent's pane can tell, in a form that is safe to show.

export interface Screen {
  agent: string;
  /** Each holds text and colours only, and stands by itself. */
  lines: string[];
  width: number;
  /** False for the last screen of an agent that has ended. */
  live: boolean;
}

export interface OpenDialog {
  agent: string;
  /** An answer names it, so that it cannot reach a dialog that came later. */
  id: string;
  text: string;
  choices: string[];
  /** What a question says about each of its choices, in the same order. */
  descriptions?: string[];
  /** The number of the first choice, where that is not 1. */
  first?: number;
  /** Where it takes typed text: at the choice of that label, or, if that is null, by itself. */
  field?: { choice: string | null; optional: boolean };
  /** `text` is only a part of what is asked. These are the choices that refuse it, and no other can be made. */
  partial?: { refusals: string[] };
  /** `text` holds more than the agent's screen does. */
  beyondScreen?: true;
}

/** Null when the agent has never shown anything, or its host does not answer. */
export async function readScreen(ctx: Context, name: string): Promise<Screen | null> {
  const frame = await frameOf(ctx, await getAgent(ctx.db, name));
  if (!frame) return null;
  const lines = styledLines(frame.ansi);
  const width = frame.width ?? Math.max(80, ...lines.map(({ length }) => length));
  return { agent: name, lines, width, live: frame.live };
}

export async function readDialog(ctx: Context, name: string): Promise<OpenDialog | null> {
  const agent = await getAgent(ctx.db, name);
  const dialog = await currentDialog(ctx, agent);
  if (!dialog) return null;
  const { text, drawn = text, first, field, partial } = dialog;
  const choices = offeredChoices(dialog).map(plainText);
  const descriptions = dialog.choices.map(({ description = '' }) => plainText(description));
  return {
    agent: name,
    id: await dialogId(ctx.db, agent, dialog),
    text: plainText(text),
    choices,
    ...(dialog.kind === 'question' && descriptions.some(Boolean) && { descriptions }),
    ...(first && { first }),
    ...(field && { field: { choice: choices[field.choice ?? -1] ?? null, optional: field.optional ?? false } }),
    ...(partial && { partial: { refusals: choices.filter(isRefusal) } }),
    ...(squashed(drawn) !== squashed(text) && { beyondScreen: true }),
  };
}

export function describedChoices({ choices, descriptions }: OpenDialog): string[] {
  return choices.map((label, index) => (descriptions?.[index] ? `${label} — ${descriptions[index]}` : label));
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: it finds the one kind of escape that is kept
const STYLE = /(\x1b\[[\d;:]*m)/;
const RESET = '\x1b[0m';

/**
 * A capture without any escape but colours, which tmux lets run on across rows. Runs of empty rows are closed up,
 * since a tall pane is mostly those.
 */
export function styledLines(ansi: string): string[] {
  const inForce = new Set<string>();
  const lines = ansi.split('\n').map((line) => {
    const opening = [...inForce].join('');
    const parts = line.split(STYLE).map((part, index) => {
      if (index % 2 === 0) return plainText(part);
      if (/^.\[0?[;m]/.test(part)) inForce.clear();
      inForce.delete(part);
      if (part !== RESET) inForce.add(part);
      return part;
    });
    return `${opening}${parts.join('')}${inForce.size > 0 ? RESET : ''}`;
  });
  const used = lines.map((line) => plainText(line).trim() !== '');
  return lines.slice(0, used.lastIndexOf(true) + 1).filter((_, row) => used[row] || used[row - 1]);
}
