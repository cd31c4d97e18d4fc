import { useEffect, useState } from 'preact/hooks';
import type { Events, News } from '../feed.ts';
import { useNow } from './hooks.ts';
import { ask } from './token.ts';

/** `refused`: a server answers, but does not take this page's token. */
export type Link = 'connecting' | 'live' | 'lost' | 'refused';

export interface Feed extends Partial<Events> {
  link: Link;
  /** The time by drover's clock. It stands still while nothing new is heard, so that no age counts on. */
  now: number;
  /** When the last look began, by the same clock. */
  lookedAt: number;
}

interface Heard extends Feed {
  /** When the last whole look came, by the browser's clock. */
  at: number;
}

/** A server that is suspended or cut off closes no connection, so only its silence tells. */
const SILENCE_MS = 7000;
/** A look may only be slow, so its connection is given up much later. */
const GIVE_UP_MS = 30_000;
const RETRY_MS = 1000;

/**
 * The newest of each event. A hidden tab keeps listening, so that its title can say who needs a person. A browser has
 * only six connections for all its tabs, so none is held: each ends after one look.
 */
export function useFeed(since: string, agent?: string): Feed {
  const [heard, setHeard] = useState<Heard>({ link: 'connecting', at: Date.now(), now: Date.now(), lookedAt: 0 });
  useEffect(() => {
    const update = (changes: Partial<Heard>): void => setHeard((before) => ({ ...before, ...changes }));
    let timer: ReturnType<typeof setTimeout> | null | undefined;
    const look = async (had: string): Promise<void> => {
      const news = await readNews(new URLSearchParams({ since, had, ...(agent && { agent }) }));
      if (timer === null) return;
      if (typeof news === 'string') {
        update({ link: news });
        timer = setTimeout(look, RETRY_MS, '');
      } else {
        update({ ...news.events, link: 'live', at: Date.now(), now: news.endedAt, lookedAt: news.beganAt });
        timer = setTimeout(look, news.pauseMs, news.had);
      }
    };
    void look('');
    return () => {
      clearTimeout(timer ?? undefined);
      timer = null;
    };
  }, [since, agent]);
  const silence = Math.max(0, useNow() - heard.at);
  const link = heard.link !== 'refused' && silence > SILENCE_MS ? 'lost' : heard.link;
  return { ...heard, link, now: heard.now + (link === 'live' ? silence : 0) };
}

async function readNews(query: URLSearchParams): Promise<News | 'lost' | 'refused'> {
  try {
    const reply = await ask(`/api/news?${query}`, { signal: AbortSignal.timeout(GIVE_UP_MS) });
    return reply.ok ? await reply.json() : reply.status === 401 ? 'refused' : 'lost';
  } catch {
    return 'lost';
  }
}
