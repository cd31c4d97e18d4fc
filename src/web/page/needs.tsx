import type { VNode } from 'preact';
import { useContext, useState } from 'preact/hooks';
import { span, type Tone } from '../../reports/activity.ts';
import type { Herd } from '../../reports/herd.ts';
import type { OpenDialog } from '../../reports/live.ts';
import type { Need } from '../../reports/needs.ts';
import { type Place, pathTo } from '../../system/links.ts';
import { Doubts } from './frame.tsx';
import { useDraft, useSettled } from './hooks.ts';
import { Command, useFolded } from './parts.tsx';
import { post } from './post.ts';

const TONES: Record<Need['kind'], Tone> = {
  watchdog: 'trouble',
  dialog: 'blocked',
  question: 'blocked',
  agent: 'trouble',
  task: 'blocked',
  approval: 'blocked',
  held: 'blocked',
  finished: 'done',
  unfinished: 'trouble',
};

/** Choices take no click for this long after they change or move, since it was aimed at what was there before. */
const SETTLE_MS = 700;
/** Choices sit side by side only if all are this short. */
const SHORT_LABEL = 16;

export function Needs({
  herd: { needs, teams },
  dialogs,
  now,
}: {
  herd: Herd;
  dialogs: OpenDialog[];
  now: number;
}): VNode {
  const doubt = useContext(Doubts);
  const [shown, more] = useFolded(needs, 6);
  const layout = JSON.stringify([doubt, needs.map(({ title }) => title), dialogs.map(({ id }) => id)]);
  if (needs.length === 0)
    return (
      <section tabIndex={-1}>
        {doubt ? (
          <p class="calm unsure tone-idle">Whether anything needs you is not known.</p>
        ) : (
          <p class="calm tone-done">Nothing needs you.</p>
        )}
      </section>
    );
  return (
    <section aria-label="Needs you" tabIndex={-1}>
      <h2>
        Needs you <span class="muted">{needs.length}</span>
      </h2>
      <ul class="needs">
        {shown.map((need) => {
          const { kind, agents, team, task, title, since, command } = need;
          const link = pathTo(placeOf(need));
          const whole = teams.find((each) => each.team === team)?.tasks.find(({ id }) => id === task);
          const detail = whole?.status === 'blocked' ? whole.reason : need.detail;
          const step = stepOf(need, whole?.status === 'blocked');
          const [agent] = agents;
          const open = kind === 'question' ? [] : dialogs;
          const dialog = open.find((each) => each.agent === agent && (each.choices.length > 0 || each.field));
          // A tap anywhere on a card opens its subject, unless it may have been meant for one of a dialog's choices.
          const leads = link !== '/' && !dialog;
          return (
            // biome-ignore lint/a11y/useKeyWithClickEvents: its title is the link for keys
            <li
              key={`${team} ${agent} ${title}`}
              class={`card need tone-${TONES[kind]} ${leads ? 'leads' : ''}`}
              onClick={(event) => leads && isPlainTap(event) && location.assign(link)}
            >
              <div class="line">
                <h3>{link === '/' ? title : <a href={link}>{title}</a>}</h3>
                {since && <time class="muted">{span(now - Date.parse(since))}</time>}
              </div>
              {dialog ? (
                <Question key={dialog.id} dialog={dialog} layout={layout} />
              ) : (
                <>
                  {detail && <p class="muted detail">{detail}</p>}
                  {agents.length > 1 && <p class="muted clipped">{agents.join(', ')}</p>}
                  {step ? (
                    <a class="start" href={pathTo(step.place)}>
                      {step.label}
                    </a>
                  ) : (
                    <Command text={command} />
                  )}
                </>
              )}
            </li>
          );
        })}
      </ul>
      {more}
    </section>
  );
}

function isPlainTap({ target }: Event): boolean {
  return !(target as Element).closest('a, .command') && !getSelection()?.toString();
}

function placeOf({ kind, agents: [agent], team, task }: Need): Place {
  if (agent || !team) return { agent };
  if (task) return { team, task };
  return kind === 'held' ? { team } : { review: team };
}

/** Where on the page it can be dealt with. Null if only a command does that. */
function stepOf(
  { kind, agents: [agent], team, task }: Need,
  isBlocked: boolean,
): { label: string; place: Place } | null {
  if (kind === 'question') return { label: 'Reply', place: { agent } };
  if (team && task && isBlocked) return { label: 'Retry or skip', place: { review: team, task } };
  return team && (kind === 'approval' || kind === 'finished') ? { label: 'Review', place: { review: team } } : null;
}

/** A dialog's text, and its choices as buttons. None stands out: the program's default is not advice. */
export function Question({ dialog, layout = dialog.id }: { dialog: OpenDialog; layout?: string }): VNode {
  const settled = useSettled(layout, SETTLE_MS);
  const [busy, setBusy] = useState(false);
  // Text that was typed for one dialog is not carried over to the next.
  const [draft, setDraft] = useDraft(`answer ${dialog.agent} ${dialog.id}`, { secret: true });
  const { field, partial } = dialog;
  const text = draft.trim() === '' ? undefined : draft;
  const lacksText = (label: string | null): boolean => field?.choice === label && !field.optional && !text;
  const isOff = (label: string | null): boolean => busy || !settled || lacksText(label);
  const answer = async (label: string | null, button: HTMLElement): Promise<void> => {
    if (isOff(label)) return;
    // The button is about to go, and would take the focus with it.
    button.closest<HTMLElement>('[tabindex]')?.focus({ preventScroll: true });
    setBusy(true);
    const reply = { ...(label !== null && { label }), ...(field?.choice === label && { text }) };
    await post(`Answer to ${dialog.agent}`, `/api/agents/${dialog.agent}/answer`, { dialog: dialog.id, ...reply });
    setBusy(false);
  };
  return (
    <>
      <pre class="question">{dialog.text}</pre>
      {partial && <p class="refusal">This is only a part of what it asks. Refuse it, or attach to read the rest.</p>}
      {field && (
        <input
          aria-label={field.choice ?? 'Your answer'}
          placeholder={field.choice ?? 'Your answer'}
          value={draft}
          onInput={({ currentTarget }) => setDraft(currentTarget.value)}
        />
      )}
      <div class={dialog.choices.some(({ length }) => length > SHORT_LABEL) ? 'choices stacked' : 'choices'}>
        {(partial?.refusals ?? (field?.choice === null ? [null] : dialog.choices)).map((label) => (
          <button
            key={label}
            title={dialog.descriptions?.[dialog.choices.indexOf(label ?? '')]}
            type="button"
            aria-disabled={isOff(label)}
            onClick={({ currentTarget }) => answer(label, currentTarget)}
          >
            {label ?? 'Answer'}
          </button>
        ))}
      </div>
    </>
  );
}
