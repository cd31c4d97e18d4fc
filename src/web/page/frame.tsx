import { type ComponentChildren, createContext, type VNode } from 'preact';
import { useContext, useLayoutEffect, useRef } from 'preact/hooks';
import type { Herd } from '../../reports/herd.ts';
import { HEARTBEAT_MS } from '../../watchdog/heartbeat.ts';
import type { Feed } from './feed.ts';
import { useShared } from './hooks.ts';
import { dismiss, notices } from './notices.ts';
import { Pill } from './parts.tsx';
import { leave } from './place.ts';

/** What every screen must say about how far it can be believed. */
export interface Doubt {
  text: string;
  /** The page hears nothing new. Otherwise it does, but no watchdog keeps the record. */
  cutOff: boolean;
}

/** The page doubts a watchdog long before a command would replace it. */
const LATE_MS = 2 * HEARTBEAT_MS;

export const Doubts = createContext<Doubt | null>(null);

export function doubtOf({ link, fault, herd, lookedAt }: Feed): Doubt | null {
  const cutOff = (text: string): Doubt => ({ text, cutOff: true });
  if (link === 'lost') return cutOff('drover does not answer, so this page is out of date. It keeps trying.');
  if (link === 'refused') return cutOff('This page is out of date. Open the address that drover web printed last.');
  if (fault) return cutOff(`This page may be out of date: ${fault}`);
  const why = herd && whyUnwatched(herd, lookedAt);
  return why ? { text: `${why}, so times and tasks here may be out of date.`, cutOff: false } : null;
}

function whyUnwatched({ watchdog: { running, warning, heartbeatAt }, needs, teams }: Herd, at: number): string | false {
  if (running) return at - Date.parse(heartbeatAt ?? '') > LATE_MS && 'The watchdog is not responding';
  const isMissed = needs.some(({ kind }) => kind === 'watchdog') || teams.some(({ verdict }) => !verdict);
  return warning !== null && isMissed && 'The watchdog is not running';
}

/** `covered`: a panel is over it, and has the warnings. */
export function Header({ herd, covered, children }: { herd?: Herd; covered?: boolean; children?: VNode }): VNode {
  const doubt = useContext(Doubts);
  return (
    <header>
      <div class="bar">
        <h1>
          <a href={location.pathname === '/' ? '/#' : '/'}>
            <img src="/icon.svg" alt="" width={18} height={18} />
            drover
          </a>
        </h1>
        {doubt?.cutOff ? <Pill tone="trouble">Stale</Pill> : herd && <Watchdog {...herd.watchdog} />}
        {children}
      </div>
      {!covered && <Warnings />}
    </header>
  );
}

function Watchdog({ running, mode, held, warning }: Herd['watchdog']): VNode {
  const doubt = useContext(Doubts);
  if (!running) return <Pill tone={warning ? 'trouble' : 'off'}>{warning ? 'Watchdog off' : 'Nothing to watch'}</Pill>;
  if (doubt) return <Pill tone="trouble">Watchdog silent</Pill>;
  if (held) return <Pill tone="blocked">On hold</Pill>;
  if (mode === 'observe-only') return <Pill tone="blocked">Only observing</Pill>;
  return warning ? <Pill tone="trouble">Watchdog silent</Pill> : <Pill tone="done">Watching</Pill>;
}

function Warnings(): VNode {
  const doubt = useContext(Doubts);
  return (
    <div class="warnings">
      {doubt && (
        <p class="outage" role="alert">
          {doubt.text}
        </p>
      )}
      <div class="notices">
        {useShared(notices).map(({ what, text, tone }) => (
          <div key={what} class={`card notice tone-${tone}`}>
            <p role="alert">
              <b>{what}:</b> {text}
            </p>
            <button type="button" class="quiet" onClick={() => dismiss(what)}>
              Dismiss
            </button>
          </div>
        ))}
      </div>
    </div>
  );
}

interface PanelProps {
  title: string;
  /** Goes beside the title. */
  beside?: ComponentChildren;
  /** For prose, which reads badly across a wide screen. */
  narrow?: boolean;
  children: ComponentChildren;
}

/** Shows what a link opened, over the overview and with its warnings. Closing gives the focus back to that link. */
export function Panel({ title, beside, narrow, children }: PanelProps): VNode {
  const element = useRef<HTMLDialogElement>(null);
  const pressedOutside = useRef(false);
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);
  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: a dialog closes on Escape by itself
    <dialog
      ref={element}
      aria-label={title}
      class={narrow ? 'narrow' : ''}
      onClose={({ currentTarget }) => currentTarget.isConnected && leave()}
      // A drag across the edge, either way, also ends in a click on the dialog.
      onPointerDown={({ target }) => {
        pressedOutside.current = target === element.current;
      }}
      onPointerUp={({ target }) => {
        pressedOutside.current &&= target === element.current;
      }}
      onClick={() => pressedOutside.current && element.current?.close()}
    >
      <div class="panel-top">
        <div class="line">
          <h2 class="clipped" tabIndex={-1} autofocus>
            {title}
          </h2>
          {beside}
          <button type="button" onClick={() => element.current?.close()}>
            Close
          </button>
        </div>
        <Warnings />
      </div>
      <div class="drawer" tabIndex={-1}>
        {children}
      </div>
    </dialog>
  );
}
