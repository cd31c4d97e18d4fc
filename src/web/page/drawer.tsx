import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { clockTime, doing, span, toneOf } from '../../reports/activity.ts';
import type { OpenDialog, Screen } from '../../reports/live.ts';
import type { AgentStatus } from '../../reports/status.ts';
import type { Events } from '../feed.ts';
import { post } from './hooks.ts';
import { Question } from './needs.tsx';
import { Pill } from './parts.tsx';
import type { ScreenView } from './screen.ts';

interface Props {
  agent: AgentStatus;
  detail: Events['agent'] | undefined;
  dialog: OpenDialog | undefined;
  now: number;
}

/** One agent: its live screen, its newest mail and a box to message it. */
export function Drawer({ agent, detail, dialog, now }: Props): VNode {
  const { name, state, since, provider, cwd } = agent;
  const element = useRef<HTMLDialogElement>(null);
  useEffect(() => element.current?.showModal(), []);
  const leave = (): void => location.replace('#-');
  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: a dialog closes on Escape by itself
    <dialog
      ref={element}
      aria-label={name}
      onClose={leave}
      onClick={(event) => event.target === element.current && leave()}
    >
      <div class="drawer">
        <div class="line">
          <h2 class="clipped">{name}</h2>
          <Pill tone={toneOf(state)}>{state}</Pill>
          <time class="muted">{span(now - Date.parse(since))}</time>
          <button type="button" onClick={leave}>
            Close
          </button>
        </div>
        <small class="clipped">
          {[provider, state !== 'blocked' && doing(agent, now), cwd].filter(Boolean).join(' · ')}
        </small>
        {detail?.screen ? (
          <LiveScreen screen={detail.screen} />
        ) : (
          <p class="screen">{detail && 'It has no screen to show here.'}</p>
        )}
        {detail?.screen?.live === false && <small>It has ended, and this was its last screen.</small>}
        {dialog && <Question dialog={dialog} />}
        <ul class="mail">
          {detail?.messages.map(({ id, ts, from, text, status }) => (
            <li key={id}>
              <time class="muted">{clockTime(ts, now)}</time>
              <span class="clipped" title={text.slice(0, 1000)}>
                <b>{from}</b> {text.slice(0, 300)}
              </span>
              <Pill tone={status === 'delivered' ? 'done' : 'idle'}>{status}</Pill>
            </li>
          ))}
        </ul>
        <Composer name={name} />
      </div>
    </dialog>
  );
}

function LiveScreen({ screen }: { screen: Screen }): VNode {
  const element = useRef<HTMLDivElement>(null);
  const [view, setView] = useState<ScreenView>();
  useEffect(() => {
    const opening = import('./screen.ts').then(({ ScreenView }) =>
      element.current ? new ScreenView(element.current) : undefined,
    );
    void opening.then(setView);
    return () => void opening.then((opened) => opened?.dispose());
  }, []);
  useEffect(() => view?.show(screen), [view, screen]);
  return <div class="screen" ref={element} />;
}

function Composer({ name }: { name: string }): VNode {
  const [text, setText] = useState('');
  const [busy, setBusy] = useState(false);
  const [refusal, setRefusal] = useState<string | null>(null);
  const ready = !busy && text.trim() !== '';
  const send = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (!ready) return;
    setBusy(true);
    const failure = await post(name, 'messages', { text });
    if (failure === null) setText('');
    setRefusal(failure);
    setBusy(false);
  };
  return (
    <form onSubmit={send}>
      {refusal && (
        <p class="refusal" role="alert">
          {refusal}
        </p>
      )}
      <textarea
        aria-label={`Message ${name}`}
        placeholder="Message, typed once it is idle"
        rows={2}
        value={text}
        readOnly={busy}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={(event) => event.key === 'Enter' && !event.shiftKey && !event.isComposing && send(event)}
      />
      <button type="submit" class="primary" disabled={!ready}>
        Send
      </button>
    </form>
  );
}
