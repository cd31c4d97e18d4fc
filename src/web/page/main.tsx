import { render, type VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { Agents } from './agents.tsx';
import { useFeed } from './feed.ts';
import { Doubts, doubtOf, Header } from './frame.tsx';
import { useDraft, useShared } from './hooks.ts';
import { Interventions } from './interventions.tsx';
import { Needs } from './needs.tsx';
import { panelAt } from './opened.tsx';
import { Command } from './parts.tsx';
import { followAddress, place } from './place.ts';
import { useMorning } from './review-data.ts';
import { Team } from './team.tsx';
import './page.css';

function App(): VNode {
  const [chosen, setSince] = useDraft('period');
  const since = chosen || '12h';
  const here = useShared(place);
  const feed = useFeed(since, here.agent);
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

/** The server writes the report, and the header is put over it. */
function ReportHeader(): VNode {
  const feed = useFeed('1h');
  return (
    <Doubts.Provider value={doubtOf(feed)}>
      <Header herd={feed.herd} />
    </Doubts.Provider>
  );
}

const isOverview = location.pathname === '/';
if (isOverview) followAddress();
render(isOverview ? <App /> : <ReportHeader />, document.getElementById('app') as HTMLElement);
