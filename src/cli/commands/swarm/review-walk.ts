import { emitKeypressEvents, type Key } from 'node:readline';
import { isCancel, text } from '@clack/prompts';
import type { Context } from '../../../agents/context.ts';
import { type Review, readReview, readReviewedTasks, type TaskLine } from '../../../reports/review/read.ts';
import { standingAsText, taskAsText } from '../../../reports/review/text.ts';
import { VERBS } from '../../../reports/review/words.ts';
import { clip } from '../../../reports/terminal.ts';
import { redactError } from '../../../store/redaction.ts';
import { type Decision, decide } from '../../../swarm/finish/decisions.ts';
import { isSettled } from '../../../swarm/tasks/graph.ts';
import { DroverError, describeError, EXIT } from '../../../system/errors.ts';
import { listSome, oneLine, present } from '../../../system/text.ts';
import { notice, print, printStyled } from '../../output.ts';
import { withProgress } from '../../progress.ts';

// `swarm review` at a terminal: one task at a time, and then the team.

type Verb = Decision['verb'];

const KEYS: Partial<Record<Verb, string>> = {
  approve: 'a',
  reject: 'r',
  retry: 't',
  skip: 's',
  drop: 'd',
  merge: 'm',
  squash: 's',
};

export async function walkThrough(ctx: Context, team: string): Promise<void> {
  let review = await readReview(ctx, team);
  printStyled((terminal) => standingAsText(review, terminal));
  const keyboard = new Keyboard();
  /** The version in which each task was seen, in that order. One that changes afterwards is shown again. */
  const seen = new Map<string, string>();
  try {
    for (; ; review = await readReview(ctx, team)) {
      const worth = review.tasks.filter(isWorthShowing);
      const unseen = worth.filter(({ id, version }) => seen.get(id) !== version);
      const position = `${worth.length - unseen.length + 1}/${worth.length}`;
      const [task] = unseen[0] ? await readReviewedTasks(ctx, team, [unseen[0].id]) : [];
      printStyled(
        (terminal) => `\n${task ? taskAsText(task, position, terminal) : standingAsText(review, terminal)}\n`,
      );
      // A long diff has pushed the task's name off the screen.
      const about = task ? `${position} ${task.id}: ${task.title}` : describeResult(review);
      const chosen = await choose(keyboard, about, (task ?? review).actions, { next: !!task, back: seen.size > 0 });
      if (chosen === 'quit') return;
      if (chosen === 'back') seen.delete([...seen.keys()].at(-1) ?? '');
      else if (chosen === 'next') task && remember(seen, task);
      else {
        const [{ commit }, version] = [task ?? review, task?.version];
        if (!(await carryOut(ctx, keyboard, { verb: chosen, team, task: task?.id, commit, version }))) continue;
        if (!task) return;
        remember(seen, (await readReview(ctx, team)).tasks.find(({ id }) => id === task.id) ?? task);
      }
    }
  } finally {
    keyboard.close();
  }
}

function remember(seen: Map<string, string>, { id, version }: TaskLine): void {
  seen.delete(id);
  seen.set(id, version);
}

/** What a worker still has, or is yet to get, has nothing to judge. */
function isWorthShowing(task: TaskLine): boolean {
  return task.risks.length > 0 || (isSettled(task) && !task.dropped);
}

function describeResult({ actions, tasks, commit, base }: Review): string {
  const left = tasks.filter((task) => !isSettled(task)).map(({ id }) => id);
  return present([
    actions.includes('merge') ? `Merge ${commit.slice(0, 10)} into ${base}?` : 'There is nothing to merge.',
    left.length > 0 && `Not finished: ${listSome(left, 5)}.`,
  ]).join(' ');
}

async function choose(
  keyboard: Keyboard,
  about: string,
  verbs: readonly Verb[],
  moves: { next: boolean; back: boolean },
): Promise<Verb | 'next' | 'back' | 'quit'> {
  const choices = new Map<string, Verb | 'next' | 'back' | 'quit'>();
  for (const verb of verbs) if (KEYS[verb]) choices.set(KEYS[verb], verb);
  if (choices.size === 0 && !moves.next) {
    print(about);
    return 'quit';
  }
  if (moves.next) choices.set('n', 'next');
  if (moves.back) choices.set('b', 'back');
  choices.set('q', 'quit');
  printStyled(({ paint, width }) => {
    const named = [...choices].map(([key, choice]) => {
      const label = choice in VERBS ? VERBS[choice as Verb].label.toLowerCase() : choice;
      return `${paint('command', `[${key}]`)} ${label}`;
    });
    return `${paint('bold', clip(oneLine(about), width))}\n${named.join('  ')}`;
  });
  for (;;) {
    const key = await keyboard.next();
    // Work that awaits no approval is accepted as it is.
    const chosen = choices.get(key) ?? (moves.next && ['return', 'space', 'a'].includes(key) ? 'next' : null);
    if (chosen) return chosen;
  }
}

/** False if the person thinks better of it, or it is refused. */
async function carryOut(ctx: Context, keyboard: Keyboard, decision: Decision): Promise<boolean> {
  const { doing, effect, note: asked } = VERBS[decision.verb];
  const note = asked && (await keyboard.line(`${effect}\n${asked.prompt} Esc cancels.`));
  if (note === null || (asked?.required && !note?.trim())) return false;
  try {
    const what = present([doing, decision.task]).join(' ');
    print(await withProgress(what, decide(ctx, { ...decision, note }, notice)));
    process.exitCode = 0;
    return true;
  } catch (error) {
    if (!(error instanceof DroverError)) throw error;
    process.exitCode = EXIT[error.kind];
    notice(`drover: ${describeError(await redactError(ctx.db, error))}\nPress any key to go on.`);
    await keyboard.next();
    return false;
  }
}

/** A key that is pressed while nothing is asked is dropped, since it was not meant for what is shown next. */
class Keyboard {
  #waiting: ((name: string) => void) | null = null;

  constructor() {
    emitKeypressEvents(process.stdin);
    this.#open();
  }

  next(): Promise<string> {
    return new Promise((resolve) => {
      this.#waiting = resolve;
    });
  }

  /** Null if the person cancels. */
  async line(message: string): Promise<string | null> {
    this.close();
    const answer = await text({ message });
    this.#open();
    return isCancel(answer) ? null : (answer ?? '');
  }

  close(): void {
    process.stdin.off('keypress', this.#press).setRawMode(false).pause();
  }

  #open(): void {
    process.stdin.on('keypress', this.#press).setRawMode(true).resume();
  }

  readonly #press = (_: string, { name = '', ctrl, meta }: Key): void => {
    if (ctrl && name === 'c') {
      this.close();
      process.kill(process.pid, 'SIGINT');
    } else if (!meta || name === 'escape') {
      this.#waiting?.(ctrl ? (name === 'd' ? 'q' : '') : name);
      this.#waiting = null;
    }
  };
}
