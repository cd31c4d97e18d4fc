import { render, type VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Herd } from '../../reports/herd.ts';
import { Agents, type PERIODS } from './agents.tsx';
import { Drawer } from './drawer.tsx';
import { type Link, useFeed, useNow, useOpenAgent } from './hooks.ts';
import { Interventions } from './interventions.tsx';
import { Needs } from './needs.tsx';
import { Command, Pill } from './parts.tsx';
import { Team } from './team.tsx';
import './page.css';

const OUTAGES: Partial<Record<Link, string>> = {
  lost: 'The connection to drover is lost, so this page is out of date. It keeps trying.',
  refused: 'This page is out of date. Open the address that drover web printed last.',
};

function App(): VNode {
  const [since, setSince] = useState<(typeof PERIODS)[number]>('12h');
  const open = useOpenAgent();
  const now = useNow();
  const { link, herd, timeline, dialogs = [], reports = [], reasons = {}, agent, fault } = useFeed(since, open);
  const waiting = herd?.needs.length ?? 0;
  useEffect(() => {
    document.title = waiting > 0 ? `(${waiting}) drover` : 'drover';
  }, [waiting]);

  const opened = herd?.agents.find(({ name }) => name === open);
  const outage = OUTAGES[link] ?? (fault && `This page may be out of date: ${fault}`);
  return (
    <>
      <header>
        <div class="bar">
          <h1>
            <img src="/icon.svg" alt="" width={18} height={18} />
            drover
          </h1>
          {herd && !outage && <Watchdog {...herd.watchdog} />}
          <a href={`/report?since=${since}`}>Report</a>
        </div>
        {outage && (
          <p class="outage" role="alert">
            {outage}
          </p>
        )}
      </header>
      {herd &&
        (herd.agents.length === 0 && herd.teams.length === 0 ? (
          <Welcome />
        ) : (
          <main class={outage ? 'stale' : ''}>
            <Needs needs={herd.needs} dialogs={dialogs} now={now} />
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
      {opened && (
        <Drawer
          key={opened.name}
          agent={opened}
          detail={agent?.name === opened.name ? agent : undefined}
          dialog={dialogs.find((dialog) => dialog.agent === opened.name)}
          now={now}
        />
      )}
    </>
  );
}

function Watchdog({ running, mode, held, warning }: Herd['watchdog']): VNode {
  if (!running) return <Pill tone={warning ? 'trouble' : 'off'}>{warning ? 'Watchdog off' : 'Nothing to watch'}</Pill>;
  if (held) return <Pill tone="blocked">On hold</Pill>;
  if (mode === 'observe-only') return <Pill tone="blocked">Only observing</Pill>;
  return warning ? <Pill tone="trouble">Watchdog silent</Pill> : <Pill tone="done">Watching</Pill>;
}

function Welcome(): VNode {
  return (
    <main class="welcome">
      <h2>No agents yet</h2>
      <p class="muted">They appear here as they start. Start one, or a team on a plan:</p>
      <Command text={'drover spawn api --prompt "Fix the tests"'} />
      <Command text="drover swarm create --plan plan.md" />
    </main>
  );
}

// The cookie carries the token from here on, so it need not stay in the address bar.
history.replaceState(null, '', `/${location.hash}`);
render(<App />, document.body);
