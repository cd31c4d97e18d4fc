import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { span, type Tone } from '../../reports/activity.ts';
import type { OpenDialog } from '../../reports/live.ts';
import type { Need } from '../../reports/needs.ts';
import { agentLink, post, useSettled } from './hooks.ts';
import { Command, useFolded } from './parts.tsx';

const TONES: Record<Need['kind'], Tone> = {
  watchdog: 'trouble',
  dialog: 'blocked',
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

export function Needs({ needs, dialogs, now }: { needs: Need[]; dialogs: OpenDialog[]; now: number }): VNode {
  const [shown, more] = useFolded(needs, 6);
  const layout = JSON.stringify([needs.map(({ title }) => title), dialogs.map(({ id }) => id)]);
  if (needs.length === 0) return <p class="calm tone-done">Nothing needs you.</p>;
  return (
    <section aria-label="Needs you">
      <h2>
        Needs you <span class="muted">{needs.length}</span>
      </h2>
      <ul class="needs">
        {shown.map(({ kind, agents, team, title, detail, since, command }) => {
          const [agent] = agents;
          const dialog = dialogs.find((each) => each.agent === agent && (each.choices.length > 0 || each.field));
          return (
            <li key={`${team} ${agent} ${title}`} class={`card need tone-${TONES[kind]}`}>
              <div class="line">
                <h3>{agent ? <a href={agentLink(agent)}>{title}</a> : title}</h3>
                {since && <time class="muted">{span(now - Date.parse(since))}</time>}
              </div>
              {dialog ? (
                <Question dialog={dialog} layout={layout} />
              ) : (
                <>
                  {detail && <p class="muted">{detail}</p>}
                  {agents.length > 1 && <p class="muted clipped">{agents.join(', ')}</p>}
                  <Command text={command} />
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

/** A dialog's text, and its choices as buttons. None stands out: the program's default is not advice. */
export function Question({ dialog, layout = dialog.id }: { dialog: OpenDialog; layout?: string }): VNode {
  const settled = useSettled(layout, SETTLE_MS);
  const [busy, setBusy] = useState(false);
  const [refusal, setRefusal] = useState<string | null>(null);
  // Text that was typed for one dialog is not carried over to the next.
  const [draft, setDraft] = useState({ id: dialog.id, text: '' });
  const { field, partial } = dialog;
  const text = draft.id === dialog.id && draft.text.trim() !== '' ? draft.text : undefined;
  const lacksText = (label: string | null): boolean => field?.choice === label && !field.optional && !text;
  const answer = async (label: string | null): Promise<void> => {
    setBusy(true);
    const reply = { ...(label !== null && { label }), ...(field?.choice === label && { text }) };
    setRefusal(await post(dialog.agent, 'answer', { dialog: dialog.id, ...reply }));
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
          value={draft.id === dialog.id ? draft.text : ''}
          onInput={({ currentTarget }) => setDraft({ id: dialog.id, text: currentTarget.value })}
        />
      )}
      {refusal && (
        <p class="refusal" role="alert">
          {refusal}
        </p>
      )}
      <div class={dialog.choices.some(({ length }) => length > SHORT_LABEL) ? 'choices stacked' : 'choices'}>
        {(partial?.refusals ?? (field?.choice === null ? [null] : dialog.choices)).map((label) => (
          <button
            key={label}
            title={dialog.descriptions?.[dialog.choices.indexOf(label ?? '')]}
            type="button"
            disabled={busy || !settled || lacksText(label)}
            onClick={() => answer(label)}
          >
            {label ?? 'Answer'}
          </button>
        ))}
      </div>
    </>
  );
}
