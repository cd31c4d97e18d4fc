import { setTimeout as sleep } from 'node:timers/promises';
import { squashed } from '../../providers/calls.ts';
import type { Dialog } from '../../providers/screens/reading.ts';
import { isTicked, withoutBox } from '../../providers/screens/ticks.ts';
import { aboutAgent, type NewEntry, record } from '../../store/journal.ts';
import type { Agent } from '../../store/schema.ts';
import { waitFor } from '../../system/clock.ts';
import { DroverError } from '../../system/errors.ts';
import { openToKeys, paste, pressKeys } from '../../system/tmux/keys.ts';
import { paneText } from '../../system/tmux/panes.ts';
import type { Tmux } from '../../system/tmux/server.ts';
import type { AgentHandle } from '../observe/observer.ts';
import type { LiveEvidence } from '../observe/verdict.ts';
import { type Answered, attachHint, type Pick } from './choices.ts';
import { asksTheSame, isSameDialog } from './identity.ts';

/** How long a program is given to draw the effect of one key. */
export const KEY_MS = 3000;
/** Claude Code ignores keys for the first 0.2 s of a dialog, so that typing ahead cannot answer it. */
const DEAF_MS = 400;
const MOVES = { column: ['Up', 'Down'], row: ['Left', 'Right'] } as const;

interface Seen {
  evidence: LiveEvidence;
  dialog: Dialog;
  /** The index of the selected choice, or -1. */
  at: number;
}

/** Presses keys at one dialog. It looks afresh before each, and throws as soon as the screen shows anything else. */
export class DialogKeys {
  readonly #handle: AgentHandle;
  readonly #dialog: Dialog;
  readonly #tmux: Tmux;

  constructor(handle: AgentHandle, dialog: Dialog) {
    this.#handle = handle;
    this.#dialog = dialog;
    this.#tmux = handle.ctx.tmux(handle.agent.socket);
  }

  async answer({ label, index, text }: Pick, by: string): Promise<Answered> {
    const { ctx, agent } = this.#handle;
    const key = this.#keyFor({ label, index, text });
    if (key === undefined) throw this.#failed('drover knows no key that cancels this dialog.');
    await sleep(DEAF_MS);
    await this.#select(index);
    // The text is left out, since it can be a password.
    const wasTicked = this.#dialog.kind === 'question' ? isTicked(label) : undefined;
    const verb = wasTicked === undefined ? 'chose' : 'toggled';
    const what = [label && `${verb} "${label}"`, text !== undefined && 'typed an answer'].filter(Boolean).join(' and ');
    const entry: NewEntry = { event: 'answer', text: `${by} ${what}`, detail: { dialog: this.#dialog.text } };
    await record(ctx.db, aboutAgent(agent), entry);
    let seen = this.#require(await this.look(), index);
    if (text !== undefined && this.#dialog.field?.line) {
      await this.#typeLine(seen.evidence, text);
      return { choice: label };
    }
    if (text !== undefined) seen = this.#require(await this.#fill(seen.evidence, text), index);
    // Typing ticks its own box.
    if (text !== undefined && wasTicked !== undefined && isTicked(seen.dialog.choices[seen.at]?.label ?? ''))
      return { choice: text, ticked: true };
    await this.#press(seen.evidence, key);
    if (wasTicked !== undefined && (await this.#flips(seen)))
      return { choice: text ?? withoutBox(label), ticked: !wasTicked };
    // The same question can come twice in a row, so the key is never pressed again, and new records count as an effect.
    const taken = async (): Promise<boolean> => {
      const now = await this.look((later) => isSameDialog(seen.dialog, later));
      return now === null || now.evidence.records.progress !== seen.evidence.records.progress;
    };
    if (await waitFor(taken, KEY_MS, 20)) return { choice: label };
    throw this.#failed(`"${label || key}" was pressed, but "${agent.name}" still shows the dialog.`);
  }

  /** Null unless keys would reach this same dialog. */
  async look(isIt = (later: Dialog): boolean => isSameDialog(this.#dialog, later)): Promise<Seen | null> {
    const evidence = await this.#handle.observer.look(this.#handle.agent);
    if (evidence.kind !== 'alive' || evidence.intruder) return null;
    const { dialog } = evidence.reading;
    return dialog && isIt(dialog)
      ? { evidence, dialog, at: dialog.choices.findIndex(({ selected }) => selected) }
      : null;
  }

  #keyFor({ label, index, text }: Pick): string | undefined {
    const { ctx, agent } = this.#handle;
    const { button, tickKey = 'Enter' } = this.#dialog;
    if (text !== undefined) return 'Enter';
    if (index !== null) return isTicked(label) === undefined ? 'Enter' : tickKey;
    return label === button?.label ? button.key : ctx.provider(agent.provider).input.cancel;
  }

  /** Whether the question stays open with the selected box changed. */
  async #flips({ dialog, at }: Seen): Promise<boolean> {
    const isFlipped = (later: Dialog): boolean =>
      asksTheSame(dialog, later) &&
      isTicked(later.choices[at]?.label ?? '') === !isTicked(dialog.choices[at]?.label ?? '');
    return Boolean(await waitFor(() => this.look(isFlipped), KEY_MS, 20));
  }

  /** Moves the selection one key at a time. A look can catch a frame half drawn, so one that fails is repeated. */
  async #select(target: number | null): Promise<void> {
    let seen = this.#require(await this.look(), null);
    for (let moves = 0; target !== null && seen.at !== target; moves++) {
      const from = seen.at;
      if (from < 0 || moves > this.#dialog.choices.length)
        throw this.#failed('drover cannot tell which choice is selected.');
      await this.#press(seen.evidence, MOVES[this.#dialog.layout][from < target ? 1 : 0]);
      const moved = (): Promise<Seen | null | false> => this.look().then((next) => next?.at !== from && next);
      seen = this.#require(await waitFor(moved, KEY_MS, 20), null);
    }
  }

  /** Pastes into the dialog's field. Enter follows only once the text shows: where a paste is dropped, it could approve. */
  async #fill(evidence: LiveEvidence, text: string): Promise<Seen | null> {
    const { field, opening } = this.#dialog;
    // In a dialog with no choices, the field is a part of its text.
    const isIt = (later: Dialog): boolean =>
      field?.choice === null
        ? later.kind === 'question' && (opening === undefined || later.opening === opening)
        : asksTheSame(this.#dialog, later);
    if (field?.opens) {
      await this.#press(evidence, field.opens);
      await sleep(DEAF_MS);
      this.#require(await this.look(isIt), field.choice);
    }
    const signs = async (): Promise<number> => {
      const screen = squashed((await this.#screen(evidence)).replace(/[│┃]/g, ''));
      return screen.split(squashed(text).slice(-6)).length + screen.split('[Pasted').length;
    };
    const [before, lines] = [await signs(), await this.#screen(evidence)];
    await this.#paste(evidence, text);
    // The text may take the place of a placeholder that ends alike.
    const shows = async (): Promise<boolean> =>
      (await signs()) > before || (!lines.includes(text) && (await this.#screen(evidence)).includes(text));
    if (!(await waitFor(shows, KEY_MS, 20))) throw this.#failed('the text did not show, so it was not sent.');
    await sleep(this.#handle.ctx.provider(this.#handle.agent.provider).input.enterDelayMs);
    return this.look(isIt);
  }

  /** A prompt may act on its first key, and Enter would then answer the next. So it follows only on the same line. */
  async #typeLine(evidence: LiveEvidence, text: string): Promise<void> {
    const before = await this.#screen(evidence);
    if (text !== '') await this.#paste(evidence, text);
    await sleep(DEAF_MS);
    const typed = await this.#screen(evidence);
    const echo = typed.slice(before.length).trim();
    if (!typed.startsWith(before) || !(echo === text.trim() || /^[*•]*$/.test(echo))) return;
    await this.#press(evidence, 'Enter');
    if (await waitFor(async () => (await this.#screen(evidence)) !== typed || !(await this.look()), KEY_MS, 20)) return;
    throw this.#failed(`the text was typed, but "${this.#handle.agent.name}" still shows the dialog.`);
  }

  #screen({ pane }: LiveEvidence): Promise<string> {
    return paneText(this.#tmux, pane.id);
  }

  async #press({ pane }: LiveEvidence, key: string): Promise<void> {
    const pressed = (await openToKeys(this.#tmux, pane)) && (await pressKeys(this.#tmux, pane, key));
    if (!pressed) throw this.#barred('in copy mode');
  }

  async #paste({ pane }: LiveEvidence, text: string): Promise<void> {
    const pasted = (await openToKeys(this.#tmux, pane)) && (await paste(this.#tmux, pane, text));
    if (!pasted) throw this.#barred('in use');
  }

  #require(seen: Seen | null | false, at: number | null): Seen {
    if (seen && (at === null || seen.at === at)) return seen;
    throw dialogChanged(this.#handle.agent);
  }

  #barred(why: string): DroverError {
    const { name } = this.#handle.agent;
    return new DroverError('refused', `the pane of "${name}" is not taking keys; it may be ${why}.`, attachHint(name));
  }

  #failed(message: string): DroverError {
    return new DroverError('failed', message, attachHint(this.#handle.agent.name));
  }
}

export function dialogChanged({ name }: Agent): DroverError {
  return new DroverError(
    'refused',
    `agent "${name}" is no longer at that dialog, so it was not answered.`,
    `See it: drover peek ${name}`,
  );
}
