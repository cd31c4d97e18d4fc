import { render, type VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { Agents } from './agents.tsx';
import { type Feed, useFeed } from './feed.ts';
import { Doubts, doubtOf, Header } from './frame.tsx';
import { useDraft, useShared } from './hooks.ts';
import { Interventions } from './interventions.tsx';
import { Needs } from './needs.tsx';
import { panelAt } from './opened.tsx';
import { Command } from './parts.tsx';
import { followAddress, place } from './place.ts';
import { useMorning } from './review-data.ts';
import { SignIn } from './sign-in.tsx';
import { Quotas } from './spending.tsx';
import { Team } from './team.tsx';
import { signIn } from './token.ts';
import { Written } from './written.tsx';
import './page.css';

function App(): VNode {
  const [chosen, setSince] = useDraft('period');
  const since = chosen || '12h';
  const feed = useFeed(since, useShared(place).agent);
  return feed.link === 'refused' && !feed.herd ? <SignIn /> : <Overview {...{ feed, since, setSince }} />;
}

function Overview({ feed, since, setSince }: { feed: Feed; since: string; setSince(since: string): void }): VNode {
  const here = useShared(place);
  const { now, herd, timeline, dialogs = [], reports = [], reasons = {} } = feed;
  const doubt = doubtOf(feed);
  const needs = [...(herd?.needs ?? []), ...useMorning()];
  const waiting = needs.length;
  const mark = doubt?.cutOff ? '(stale) ' : waiting > 0 ? `(${waiting}) ` : '';
  useEffect(() => {
    document.title = `${mark}drover`;
  }, [mark]);

  const panel = panelAt(here, feed, now);
  return (
    <Doubts.Provider value={doubt}>
      <div class={doubt?.cutOff ? 'stale' : ''}>
        <Header herd={herd} covered={panel !== null}>
          <a href={`/report?since=${since}`}>Report</a>
        </Header>
        {herd &&
          (herd.agents.length + herd.teams.length + needs.length === 0 ? (
            <Welcome />
          ) : (
            <main class="overview">
              <Needs herd={{ ...herd, needs }} dialogs={dialogs} now={now} />
              <Agents herd={herd} timeline={timeline} since={since} onPeriod={setSince} now={now} />
              <Quotas quotas={herd.quotas} now={now} />
              {herd.teams.map((team) => (
                <Team
                  key={team.team}
                  team={team}
                  reasons={reasons[team.team]}
                  report={reports.find((each) => each.team_id === team.team)}
                />
              ))}
              <Interventions all={timeline?.interventions ?? []} now={now} />
            </main>
          ))}
        {panel}
      </div>
    </Doubts.Provider>
  );
}

function Welcome(): VNode {
  return (
    <main class="overview welcome">
      <h2>No agents yet</h2>
      <p class="muted">They appear here as they start.</p>
      <Command text={'drover spawn api --prompt "Fix the tests"'} />
      <Command text="drover swarm create --plan plan.md" />
    </main>
  );
}

const root = document.getElementById('app') as HTMLElement;
if (location.pathname === '/') {
  const token = new URLSearchParams(location.search).get('token');
  followAddress();
  if (token) await signIn(token);
  render(<App />, root);
} else render(<Written />, root);
