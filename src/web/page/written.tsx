import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { useFeed } from './feed.ts';
import { Doubts, doubtOf, Header } from './frame.tsx';
import { SignIn } from './sign-in.tsx';
import { ask } from './token.ts';

/** A page that the server writes, such as the report. It is fetched with the token, and the header is put over it. */
export function Written(): VNode {
  const feed = useFeed('1h');
  const holder = useRef<HTMLDivElement>(null);
  // Behind a proxy that adds the token, it is there from the start.
  const [isThere, setThere] = useState(() => document.querySelector('main.report') !== null);
  const isWanted = feed.link === 'live' && !isThere;
  const [tries, setTries] = useState(0);
  useEffect(() => {
    if (!isWanted) return;
    const left = new AbortController();
    const load = async (): Promise<void> => {
      const reply = await ask(location.href, { headers: { Accept: 'text/html' }, signal: left.signal });
      // Its own style would be refused as it is parsed, and this page has the same.
      const text = (await reply.text()).replace(/<style.*?<\/style>/s, '');
      const written = new DOMParser().parseFromString(text, 'text/html');
      const main = written.querySelector('main.report');
      if (!main) throw new Error('something else has answered');
      document.title = written.title;
      holder.current?.replaceChildren(main);
      setThere(true);
    };
    load().catch(() => setTimeout(setTries, 1000, tries + 1));
    return () => left.abort();
  }, [isWanted, tries]);
  if (feed.link === 'refused' && !feed.herd) return <SignIn />;
  const doubt = doubtOf(feed);
  return (
    <Doubts.Provider value={doubt}>
      <Header herd={feed.herd} />
      <div ref={holder} class={doubt?.cutOff ? 'stale' : ''} />
      {!isThere && <p class="report muted">Reading…</p>}
    </Doubts.Provider>
  );
}
