import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { MessageView } from '../../mail/mailbox.ts';
import { clockTime } from '../../reports/activity.ts';
import { useDraft } from './hooks.ts';
import { tell } from './notices.ts';
import { Pill } from './parts.tsx';
import { post } from './post.ts';
import { ask } from './token.ts';

const PAGE = 50;

interface Props {
  name: string;
  newest: MessageView[];
  hasOlder: boolean;
  now: number;
}

/** An agent's mail, oldest first. A message opens to its whole text. */
export function Mail({ name, newest, hasOlder, now }: Props): VNode {
  const [wanted, setWanted] = useState(0);
  const [older, setOlder] = useState<MessageView[] | null>(null);
  const lastId = newest.at(-1)?.id;
  useEffect(() => {
    if (wanted === 0 || !lastId) return;
    ask(`/api/agents/${name}/messages?last=${wanted}`, { signal: AbortSignal.timeout(10_000) })
      .then((reply) => (reply.ok ? reply.json() : Promise.reject()))
      .then(setOlder, () => tell(`Older mail of ${name}`, 'it could not be read.', 'trouble'));
  }, [name, wanted, lastId]);
  const messages = new Map([...(older ?? []), ...newest].map((message) => [message.id, message]));
  return (
    <div class="mail">
      <ul>
        {(older ? older.length >= wanted : hasOlder) && (
          <li>
            <button type="button" class="quiet" onClick={() => setWanted(wanted + PAGE)}>
              Show older mail
            </button>
          </li>
        )}
        {[...messages.values()].map((message) => (
          <li key={message.id}>
            <Message message={message} now={now} />
          </li>
        ))}
      </ul>
    </div>
  );
}

function Message({ message: { ts, from, text, status }, now }: { message: MessageView; now: number }): VNode {
  const [open, setOpen] = useState(false);
  return (
    <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <time class="muted">{clockTime(ts, now)}</time>
        <span class="clipped">
          <b>{from}</b> {!open && text.slice(0, 300)}
        </span>
        <Pill tone={status === 'delivered' ? 'done' : 'idle'}>{status}</Pill>
      </summary>
      {open && <p class="said">{text}</p>}
    </details>
  );
}

export function Composer({ name }: { name: string }): VNode {
  const box = useRef<HTMLTextAreaElement>(null);
  const [text, setText] = useDraft(`message ${name}`);
  const [sending, setSending] = useDraft(`sending ${name}`, { secret: true });
  const ready = !sending && text.trim() !== '';
  const send = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (!ready) return;
    box.current?.focus();
    setSending(text);
    if (await post(`Message to ${name}`, `/api/agents/${name}/messages`, { text })) setText('');
    setSending('');
  };
  // A phone's keyboard has no Shift+Enter, so there Enter begins a new line.
  const sends = ({ key, shiftKey, ctrlKey, metaKey, isComposing }: KeyboardEvent): boolean =>
    key === 'Enter' && !shiftKey && !isComposing && (ctrlKey || metaKey || !matchMedia('(pointer: coarse)').matches);
  return (
    <form onSubmit={send}>
      <textarea
        ref={box}
        aria-label={`Message ${name}`}
        placeholder="Message, typed once it is idle"
        rows={Math.min(6, Math.max(2, text.split('\n').length))}
        value={text}
        readOnly={sending !== ''}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={(event) => sends(event) && send(event)}
      />
      <button type="submit" class="primary" disabled={!ready}>
        Send
      </button>
    </form>
  );
}
