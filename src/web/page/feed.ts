import { useEffect, useState } from 'preact/hooks';
import type { Events } from '../feed.ts';

/** `refused`: a server answers, but no longer takes this page's token. */
export type Link = 'connecting' | 'live' | 'lost' | 'refused';

export interface Feed extends Partial<Events> {
  link: Link;
  /** When the last whole look came, by the browser's clock, and how far drover's clock is ahead of that. */
  heard?: { at: number; ahead: number };
}

const EVENTS: (keyof Events)[] = ['herd', 'dialogs', 'reports', 'reasons', 'timeline', 'agent', 'fault'];
/** A server that is suspended or cut off closes no connection, so only its silence tells. */
const SILENCE_MS = 7000;
const RETRY_MS = 1000;

/**
 * The newest of each event. A hidden tab keeps listening, so that its title can say who needs a person. A browser has
 * only six connections for all its tabs, so none is held: each ends after one look, and `EventSource` comes back.
 */
export function useFeed(since: string, agent?: string): Feed {
  const [feed, setFeed] = useState<Feed>({ link: 'connecting' });
  useEffect(() => {
    const update = (changes: Partial<Feed>): void => setFeed((before) => ({ ...before, ...changes }));
    let source: EventSource;
    let timer: ReturnType<typeof setTimeout>;
    const unlessHeard = (ms: number, then: () => void): void => {
      clearTimeout(timer);
      timer = setTimeout(then, ms);
    };
    const silent = (): void => {
      update({ link: 'lost' });
      // A look may only be slow, so it has a while longer before the connection is given up.
      unlessHeard(3 * SILENCE_MS, connect);
    };
    const connect = (): void => {
      source?.close();
      source = new EventSource(`/api/events?${new URLSearchParams({ since, once: '', ...(agent && { agent }) })}`);
      let whole = false;
      for (const name of EVENTS) source.addEventListener(name, ({ data }) => update({ [name]: JSON.parse(data) }));
      source.addEventListener('looked', ({ data }) => {
        whole = true;
        update({ link: 'live', heard: { at: Date.now(), ahead: Number(data) - Date.now() } });
        unlessHeard(SILENCE_MS, silent);
      });
      source.onerror = () => {
        if (whole) whole = false;
        else void broken();
      };
      unlessHeard(SILENCE_MS, silent);
    };
    const broken = async (): Promise<void> => {
      const failed = source;
      const turnedAway = failed.readyState === EventSource.CLOSED;
      failed.close();
      unlessHeard(RETRY_MS, connect);
      const reply = turnedAway ? await fetch('/icon.svg').catch(() => null) : null;
      if (source === failed) update({ link: reply?.status === 401 ? 'refused' : 'lost' });
    };
    connect();
    return () => {
      clearTimeout(timer);
      source.close();
    };
  }, [since, agent]);
  return feed;
}
