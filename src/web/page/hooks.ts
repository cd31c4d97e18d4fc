import { useEffect, useState } from 'preact/hooks';
import type { Events } from '../feed.ts';

/** `refused`: a server answers, but no longer takes this page's token. */
export type Link = 'connecting' | 'live' | 'lost' | 'refused';

const EVENTS: (keyof Events)[] = ['herd', 'dialogs', 'reports', 'reasons', 'timeline', 'agent', 'fault'];

/** The newest of each event. A hidden tab keeps listening, so that its title can say who needs a person. */
export function useFeed(since: string, agent: string | null): Partial<Events> & { link: Link } {
  const [feed, setFeed] = useState<Partial<Events> & { link: Link }>({ link: 'connecting' });
  useEffect(() => {
    const update = (changes: Partial<typeof feed>): void => setFeed((before) => ({ ...before, ...changes }));
    const source = new EventSource(`/api/events?${new URLSearchParams({ since, ...(agent && { agent }) })}`);
    for (const name of EVENTS)
      source.addEventListener(name, ({ data }) => update({ [name]: JSON.parse(data), link: 'live' }));
    source.onerror = () => update({ link: source.readyState === EventSource.CLOSED ? 'refused' : 'lost' });
    return () => source.close();
  }, [since, agent]);
  return feed;
}

export function useNow(): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return now;
}

/** The agent that is open. It is kept in the address, so that Back closes it. */
export function useOpenAgent(): string | null {
  const [name, setName] = useState(agentInAddress);
  useEffect(() => {
    const follow = (): void => setName(agentInAddress);
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  return name;
}

function agentInAddress(): string | null {
  return /^#agent=([\w-]+)$/.exec(location.hash)?.[1] ?? null;
}

export function agentLink(name: string): string {
  return `#agent=${name}`;
}

/** False for a moment after `value` changes. */
export function useSettled(value: string, ms: number): boolean {
  const [settled, setSettled] = useState<string | null>(null);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), ms);
    return () => clearTimeout(timer);
  }, [value, ms]);
  return settled === value;
}

/** Resolves with null when it worked, and otherwise with why it did not. */
export async function post(agent: string, what: 'messages' | 'answer', body: object): Promise<string | null> {
  const request = { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(body) };
  try {
    const response = await fetch(`/api/agents/${agent}/${what}`, request);
    if (response.ok) return null;
    const { error }: { error: string } = await response.json();
    return error.charAt(0).toUpperCase() + error.slice(1);
  } catch {
    return 'drover did not reply, so this may not have reached it.';
  }
}
