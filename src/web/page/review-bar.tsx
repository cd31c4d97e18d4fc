import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Review } from '../../reports/review/read.ts';
import { pushAfter, VERBS } from '../../reports/review/words.ts';
import type { Decision } from '../../swarm/finish/decisions.ts';
import { useDraft, useSettled, useShared } from './hooks.ts';
import { act, lastDone, running } from './review-data.ts';

type Verb = Decision['verb'];
type Shown = Omit<Decision, 'verb'>;

/** Buttons take no click for this long after they change, since it was aimed at what was there before. */
const SETTLE_MS = 500;
const PRIMARY: readonly Verb[] = ['approve', 'retry', 'approve-plan', 'merge'];

interface Props {
  review: Review;
  shown: Shown;
  verbs: readonly Verb[];
  /** What the person should know before merging. */
  caution?: string;
  onDone?(): void;
  children?: ComponentChildren;
}

/** The buttons under a task or a team. Most ask once more, with what they do, and then name what was shown. */
export function Bar({ review, shown, verbs, caution, onDone, children }: Props): VNode | null {
  const [asking, ask] = useState<Decision | null>(null);
  const [busy, setBusy] = useState(false);
  const settled = useSettled(JSON.stringify([shown, verbs, asking?.verb]), SETTLE_MS);
  const under = useShared(running).filter(({ team }) => team === shown.team);
  // Whatever happens to a task changes the result, so the team's own actions wait for all.
  const isOff = busy || !settled || under.some(({ task }) => shown.task === undefined || task === shown.task);
  const send = async (decision: Decision): Promise<boolean> => {
    if (isOff) return false;
    setBusy(true);
    const worked = await act(decision);
    setBusy(false);
    ask(null);
    if (worked) onDone?.();
    return worked;
  };
  const press = (verb: Verb): unknown =>
    isOff || (VERBS[verb].effect || pushAfter(verb, review) ? ask({ ...shown, verb }) : send({ ...shown, verb }));
  const done = useShared(lastDone);
  const news = done?.team === shown.team && !asking && done.text;
  if (verbs.length + under.length === 0 && !children && !news) return null;
  return (
    <div class="decide">
      {news && (
        <p class="calm tone-done" role="status">
          {news}
        </p>
      )}
      {under.map(({ id, verb, task, text }) => (
        <p key={id} class="under-way" role="status">
          {VERBS[verb].doing} {task}… <span class="muted">{text || 'This may run the tests.'}</span>
        </p>
      ))}
      {asking ? (
        <Confirm
          // A new task does not depend on the work, which moves on while its title is typed.
          decision={asking.verb === 'add' ? { ...shown, verb: 'add' } : asking}
          push={pushAfter(asking.verb, review)}
          {...{ caution, isOff, send }}
          cancel={() => ask(null)}
        />
      ) : (
        <div class="buttons">
          {verbs
            .toSorted((a, b) => Number(PRIMARY.includes(a)) - Number(PRIMARY.includes(b)))
            .map((verb) => (
              <button
                key={verb}
                type="button"
                class={PRIMARY.includes(verb) ? 'primary' : ''}
                aria-disabled={isOff}
                onClick={() => press(verb)}
              >
                {VERBS[verb].label}
              </button>
            ))}
          {children}
        </div>
      )}
    </div>
  );
}

interface ConfirmProps {
  decision: Decision;
  caution: string | undefined;
  push: string | null;
  isOff: boolean;
  send(decision: Decision): Promise<boolean>;
  cancel(): void;
}

function Confirm({ decision, caution, push, isOff, send, cancel }: ConfirmProps): VNode {
  const { verb, team, task, commit } = decision;
  const { label, effect, note: asked } = VERBS[verb];
  const [note, setNote] = useDraft(`${verb} ${team} ${task}`);
  const [title, setTitle] = useDraft(`title ${team}`);
  const form = useRef<HTMLFormElement>(null);
  // A phone's keyboard opens only where there is something to say.
  const first = verb === 'drop' || verb === 'skip' ? 'button' : 'input, textarea, button';
  useLayoutEffect(() => form.current?.querySelector<HTMLElement>(first)?.focus(), [first]);
  const isAboutWork = task !== undefined || verb === 'merge' || verb === 'squash';
  const lacksText = verb === 'add' ? title.trim() === '' : asked?.required === true && note.trim() === '';
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (lacksText || !(await send({ ...decision, note, title }))) return;
    // A slow action may still fail, so only the text of those that are quick is cleared.
    if (!isAboutWork) setNote('');
    if (verb === 'add') setTitle('');
  };
  return (
    <form ref={form} onSubmit={submit}>
      {effect && (
        <p>
          {effect} {!asked && caution && <b>{caution}</b>}
        </p>
      )}
      {push && <p class="callout">{push}</p>}
      {verb === 'add' && (
        <input
          aria-label="Title"
          placeholder="Title"
          value={title}
          onInput={({ currentTarget }) => setTitle(currentTarget.value)}
        />
      )}
      {asked && (
        <textarea
          aria-label={asked.prompt}
          placeholder={asked.prompt}
          value={note}
          onInput={({ currentTarget }) => setNote(currentTarget.value)}
        />
      )}
      <div class="buttons">
        <button type="button" onClick={cancel}>
          Cancel
        </button>
        <button type="submit" class="primary" aria-disabled={isOff || lacksText}>
          {verb === 'add' ? 'Add it' : label} {isAboutWork && commit && <code>{commit.slice(0, 7)}</code>}
        </button>
      </div>
    </form>
  );
}

/** Says that what is shown is old, or could not be read, and offers to read it again. */
export function Changed({ what, error, load }: { what: string; error: string | undefined; load(): void }): VNode {
  return (
    <p class="changed" role="alert">
      This {what} {error ? 'could not be read' : 'has changed since it was shown'}.
      <button type="button" onClick={load}>
        Show it again
      </button>
    </p>
  );
}
