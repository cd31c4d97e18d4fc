import type { Key } from 'node:readline';
import type { Context } from '../agents/context.ts';
import { answerDialog } from '../agents/dialogs/answer.ts';
import { describeAnswer, isRefusal, type Reply } from '../agents/dialogs/choices.ts';
import { restartAgent, stopOrFail } from '../agents/lifecycle/lifecycle.ts';
import { sendMessages } from '../mail/mailbox.ts';
import { matches } from '../reports/activity.ts';
import { type Herd, readHerdWithUnfinished } from '../reports/herd.ts';
import { type OpenDialog, readDialog, readScreen, type Screen } from '../reports/live.ts';
import type { AgentStatus } from '../reports/status.ts';
import { messageOf } from '../system/errors.ts';
import { oneLine, plainText } from '../system/text.ts';

/** What the keys are doing. Each mode that acts holds its agent's name, so that a moving list cannot redirect it. */
export type Mode =
  | { kind: 'list' | 'help' | 'filter' }
  | { kind: 'send'; agent: string; text: string }
  | { kind: 'confirm'; agent: string; verb: 'restart' | 'stop' }
  /** `page` is the part of the dialog on show. The view sets `pages`, and `read` once it has shown the last. */
  | { kind: 'answer'; dialog: OpenDialog; at: number | null; page: number; pages: number; read: boolean }
  | { kind: 'reply'; dialog: OpenDialog; text: string };

export type Answering = Extract<Mode, { kind: 'answer' }>;

export interface Door {
  draw(): void;
  quit(): void;
  /** Resolves with a note for the person, once they are back. */
  attach(name: string): Promise<string>;
}

const LIST: Mode = { kind: 'list' };
const PAGE = 10;
const NOTICE_MS = 8000;

/** The state of `drover top`, and what each key does to it. It draws nothing itself. */
export class Session {
  herd: Herd;
  mode: Mode = LIST;
  filter = '';
  /** Undefined until it has been read. */
  screen: Screen | null | undefined;
  #notice: { text: string; failed: boolean; until: number } | null = null;
  #selected: string | null = null;
  #pasting = false;
  #reading = Promise.resolve();
  #nextReading: Promise<void> | null = null;
  readonly #running = new Set<Promise<void>>();
  readonly #ctx: Context;
  readonly #door: Door;

  constructor(ctx: Context, herd: Herd, door: Door) {
    this.#ctx = ctx;
    this.#door = door;
    this.herd = herd;
    this.#selectNeedy();
  }

  get agents(): AgentStatus[] {
    return this.herd.agents.filter((agent) => matches(agent, this.filter));
  }

  get selected(): AgentStatus | undefined {
    const { agents } = this;
    return agents.find(({ name }) => name === this.#selected) ?? agents[0];
  }

  get notice(): { text: string; failed: boolean } | null {
    return this.#notice && this.#notice.until > Date.now() ? this.#notice : null;
  }

  /** One reading runs at a time, and all that is asked for meanwhile shares the next. */
  refresh(): Promise<void> {
    this.#nextReading ??= this.#reading.then(() => {
      this.#nextReading = null;
      this.#reading = this.#read();
      return this.#reading;
    });
    return this.#nextReading;
  }

  async #read(): Promise<void> {
    try {
      this.herd = await readHerdWithUnfinished(this.#ctx);
      this.#selected ??= this.selected?.name ?? null;
      const name = this.selected?.name;
      this.screen = name === undefined ? undefined : await readScreen(this.#ctx, name);
    } catch (error) {
      this.screen = null;
      this.#tell(messageOf(error), true);
    }
    this.#door.draw();
  }

  /** Waits for the actions that are under way. */
  async finish(): Promise<void> {
    await Promise.all([...this.#running, this.#reading, this.#nextReading]);
  }

  press(key: Key): void {
    const { mode } = this;
    const typing = 'text' in mode || mode.kind === 'filter';
    if (key.name === 'paste-start' || key.name === 'paste-end') this.#pasting = key.name === 'paste-start';
    // Pasted text is only ever text: its letters are no commands, and its line breaks no Enter.
    else if (this.#pasting) typing && this.#type({ sequence: key.sequence });
    else if (key.ctrl && key.name === 'c') this.#door.quit();
    else if (mode.kind === 'list') this.#command(key);
    else if (key.name === 'escape' || mode.kind === 'help') this.#cancel();
    else if (mode.kind === 'confirm') this.#confirm(mode, key);
    else if (mode.kind === 'answer') this.#choose(mode, key);
    else this.#type(key);
    this.#door.draw();
  }

  #command({ name, sequence, ctrl, meta }: Key): void {
    const agent = this.selected?.name;
    this.#notice = null;
    const key = sequence?.length === 1 && sequence > ' ' ? sequence : ctrl || (meta && name !== 'escape') ? '' : name;
    const everyone = this.herd.agents.length;
    const steps: Record<string, number> = {
      up: -1,
      k: -1,
      down: 1,
      j: 1,
      pageup: -PAGE,
      pagedown: PAGE,
      home: -everyone,
      g: -everyone,
      end: everyone,
      G: everyone,
    };
    const step = steps[key ?? ''];
    if (step !== undefined) this.#move(step);
    else if (key === 'q') this.#door.quit();
    else if (key === '?') this.mode = { kind: 'help' };
    else if (key === '/') this.mode = { kind: 'filter' };
    else if (key === 'escape') this.filter = '';
    else if (key === 'n') this.#selectNeedy();
    else if (agent === undefined) return;
    else if (key === 'return') this.#act('', () => this.#door.attach(agent));
    else if (key === 's') this.mode = { kind: 'send', agent, text: '' };
    else if (key === 'a') this.#act('', () => this.#openDialog(agent));
    else if (key === 'r' || key === 'x') this.mode = { kind: 'confirm', agent, verb: key === 'r' ? 'restart' : 'stop' };
  }

  #move(step: number): void {
    const { agents, selected } = this;
    const at = (selected ? agents.indexOf(selected) : 0) + step;
    this.#selected = agents[Math.max(0, Math.min(agents.length - 1, at))]?.name ?? null;
    void this.refresh();
  }

  #selectNeedy(): void {
    const shown = new Set(this.agents.map(({ name }) => name));
    const needy = this.herd.needs.flatMap(({ agents }) => agents).filter((name) => shown.has(name));
    this.#selected = needy[(needy.indexOf(this.#selected ?? '') + 1) % needy.length] ?? this.#selected;
  }

  #cancel(): void {
    if (this.mode.kind === 'filter') this.filter = '';
    this.mode = LIST;
  }

  #type({ name, sequence = '', ctrl, meta }: Key): void {
    const { mode } = this;
    const before = 'text' in mode ? mode.text : this.filter;
    if (name === 'return') {
      this.mode = LIST;
      if (mode.kind === 'send' && before.trim() !== '') this.#act('', () => this.#send(mode.agent, before));
      if (mode.kind === 'reply')
        this.#answer(mode.dialog, { label: mode.dialog.field?.choice ?? undefined, text: before || undefined });
      return;
    }
    let text = before + (ctrl || meta ? '' : plainText(sequence));
    if (name === 'backspace') text = [...before].slice(0, -1).join('');
    else if (ctrl && name === 'u') text = '';
    else if (ctrl && name === 'w') text = before.replace(/\S*\s*$/, '');
    if ('text' in mode) mode.text = text;
    else this.filter = text;
  }

  async #send(agent: string, text: string): Promise<string> {
    try {
      await sendMessages(this.#ctx, [agent], text);
    } catch (error) {
      if (this.mode.kind === 'list') this.mode = { kind: 'send', agent, text };
      throw error;
    }
    return `Queued for ${agent}. It is typed when the agent is idle.`;
  }

  #confirm({ agent, verb }: Extract<Mode, { kind: 'confirm' }>, { sequence }: Key): void {
    this.mode = LIST;
    if (sequence !== 'y') return;
    const [doing, done, run] =
      verb === 'stop'
        ? (['Stopping', 'Stopped', stopOrFail] as const)
        : (['Restarting', 'Restarted', restartAgent] as const);
    this.#act(`${doing} ${agent}…`, () => run(this.#ctx, agent).then(() => `${done} ${agent}.`));
  }

  async #openDialog(agent: string): Promise<string> {
    const dialog = await readDialog(this.#ctx, agent);
    if (!dialog || (dialog.choices.length === 0 && !dialog.field))
      return `${agent} shows no choices that drover can read.`;
    // Nothing is selected at first, so that a stray Enter approves nothing.
    if (this.mode.kind === 'list') this.mode = { kind: 'answer', dialog, at: null, page: 0, pages: 1, read: false };
    return '';
  }

  #choose(mode: Answering, { name, sequence }: Key): void {
    const { dialog } = mode;
    const { choices, field } = dialog;
    const label = choices[mode.at ?? -1];
    if (choices[Number(sequence) - 1] !== undefined) mode.at = Number(sequence) - 1;
    else if (name === 'down' || name === 'j') mode.at = Math.min(choices.length - 1, (mode.at ?? -1) + 1);
    else if (name === 'up' || name === 'k') mode.at = Math.max(0, (mode.at ?? choices.length) - 1);
    else if (name === 'space' || name === 'pagedown') mode.page = Math.min(mode.pages - 1, mode.page + 1);
    else if (name === 'b' || name === 'pageup') mode.page = Math.max(0, mode.page - 1);
    else if (name !== 'return' || (label === undefined && field?.choice !== null)) return;
    // Nothing is approved before all of it has been on the screen.
    else if (!mode.read && !isRefusal(label ?? '')) mode.page++;
    else if (field?.choice === (label ?? null)) this.mode = { kind: 'reply', dialog, text: '' };
    else this.#answer(dialog, { label });
  }

  #answer({ agent, id }: OpenDialog, reply: Reply): void {
    this.mode = LIST;
    this.#act(`Answering ${agent}…`, async () => {
      const done = await answerDialog(this.#ctx, agent, reply, { id });
      if (done.ticked !== undefined) return describeAnswer(done);
      return done.choice === '' ? `Answered ${agent}.` : `Chose "${done.choice}" for ${agent}.`;
    });
  }

  #act(meanwhile: string, work: () => Promise<string>): void {
    this.#tell(meanwhile, false, Number.POSITIVE_INFINITY);
    const running = work()
      .then(
        (text) => this.#tell(text, false),
        (error: unknown) => this.#tell(messageOf(error), true),
      )
      .then(() => this.refresh())
      .finally(() => this.#running.delete(running));
    this.#running.add(running);
  }

  #tell(text: string, failed: boolean, forMs = NOTICE_MS): void {
    this.#notice = text === '' ? null : { text: oneLine(text), failed, until: Date.now() + forMs };
  }
}
