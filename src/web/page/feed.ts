import { useEffect, useState } from 'preact/hooks';
import type { Events } from '../feed.ts';
import { useNow } from './hooks.ts';

/** `refused`: a server answers, but no longer takes this page's token. */
export type Link = 'connecting' | 'live' | 'lost' | 'refused';

export interface Feed extends Partial<Events> {
  link: Link;
  /** The time by drover's clock. It stands still while nothing new is heard, so that no age counts on. */
  now: number;
}

interface Heard extends Feed {
  /** When the last whole look came, by the browser's clock. */
  at: number;
}

const EVENTS: (keyof Events)[] = ['herd', 'dialogs', 'reports', 'reasons', 'timeline', 'agent', 'fault'];
/** A server that is suspended or cut off closes no connection, so only its silence tells. */
const SILENCE_MS = 7000;
/** A look may only be slow, so its connection is given up much later. */
const GIVE_UP_MS = 30_000;
const RETRY_MS = 1000;

/**
 * The newest of each event. A hidden tab keeps listening, so that its title can say who needs a person. A browser has
 * only six connections for all its tabs, so none is held: each ends after one look, and `EventSource` comes back.
 */
export function useFeed(since: string, agent?: string): Feed {
  const [heard, setHeard] = useState<Heard>({ link: 'connecting', at: Date.now(), now: Date.now() });
  useEffect(() => {
    const update = (changes: Partial<Heard>): void => setHeard((before) => ({ ...before, ...changes }));
    let source: EventSource;
    let timer: ReturnType<typeof setTimeout>;
    const connectIn = (ms: number): void => {
      clearTimeout(timer);
      timer = setTimeout(connect, ms);
    };
    const connect = (): void => {
      source?.close();
      source = new EventSource(`/api/events?${new URLSearchParams({ since, once: '', ...(agent && { agent }) })}`);
      let whole = false;
      for (const name of EVENTS) source.addEventListener(name, ({ data }) => update({ [name]: JSON.parse(data) }));
      source.addEventListener('looked', ({ data }) => {
        whole = true;
        update({ link: 'live', at: Date.now(), now: Number(data) });
        connectIn(GIVE_UP_MS);
      });
      source.onerror = () => {
        if (whole) whole = false;
        else void broken();
      };
      connectIn(GIVE_UP_MS);
    };
    const broken = async (): Promise<void> => {
      const failed = source;
      const turnedAway = failed.readyState === EventSource.CLOSED;
      failed.close();
      connectIn(RETRY_MS);
      const reply = turnedAway ? await fetch('/icon.svg').catch(() => null) : null;
      if (source === failed) update({ link: reply?.status === 401 ? 'refused' : 'lost' });
    };
    connect();
    return () => {
      clearTimeout(timer);
      source.close();
    };
  }, [since, agent]);
  const silence = Math.max(0, useNow() - heard.at);
  const link = heard.link !== 'refused' && silence > SILENCE_MS ? 'lost' : heard.link;
  return { ...heard, link, now: heard.now + (link === 'live' ? silence : 0) };
}
