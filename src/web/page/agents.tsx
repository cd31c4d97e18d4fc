import { Fragment, type VNode } from 'preact';
import { useContext, useState } from 'preact/hooks';
import { describeSpending } from '../../agents/usage/shown.ts';
import {
  ACTIVITIES,
  clockTime,
  countStates,
  matches,
  notesOn,
  OUTCOME_LOOKS,
  PERIODS,
  span,
  toneOf,
} from '../../reports/activity.ts';
import type { Herd } from '../../reports/herd.ts';
import type { Intervention } from '../../reports/interventions.ts';
import { axisTicks, LANE_UNITS, lanePaths, occupied, percent } from '../../reports/lane-shape.ts';
import type { AgentStatus } from '../../reports/status.ts';
import type { Period, Stretch, Timeline } from '../../reports/timeline.ts';
import { pathTo } from '../../system/links.ts';
import { Doubts } from './frame.tsx';
import { Filter, Pill, useFolded } from './parts.tsx';

/** With more agents than this, a box to filter them is shown. */
const FEW = 12;
/** The rest are folded away, so that the teams below stay in reach. */
const MANY = 30;

interface Props {
  herd: Herd;
  timeline: Timeline | undefined;
  since: string;
  onPeriod(since: string): void;
  now: number;
}

/** One row for each agent: how it stands, and its lane of the timeline. */
export function Agents({ herd, timeline, since, onPeriod, now }: Props): VNode {
  const [filter, setFilter] = useState('');
  const matching = herd.agents.filter((agent) => matches(agent, filter));
  const [agents, more] = useFolded(matching, MANY);
  const end = timeline ? Date.parse(timeline.to) : now;
  const range = occupied({ from: timeline ? Date.parse(timeline.from) : now, to: end }, timeline?.lanes ?? []);
  const counts = countStates(herd.agents).map(([state, count]) => `${count} ${state}`);
  const lanes = new Map(timeline?.lanes.map(({ agent, stretches }) => [agent, stretches]));
  return (
    <section aria-label="Agents">
      <div class="heading">
        <h2>Agents</h2>
        <p class="muted">{counts.join(' · ')}</p>
        {(herd.agents.length > FEW || filter !== '') && <Filter of="agents" text={filter} onInput={setFilter} />}
        <div class="periods">
          {PERIODS.map((period) => (
            <button key={period} type="button" aria-pressed={period === since} onClick={() => onPeriod(period)}>
              {period}
            </button>
          ))}
        </div>
      </div>
      <div class="card agents">
        <div class="row scale" aria-hidden="true">
          <span>Agent</span>
          <span>State</span>
          <svg class="axis" role="presentation">
            {axisTicks(range, 8).map(({ at, label }) => (
              <text key={at} x={percent(at, range)} y={13}>
                {label}
              </text>
            ))}
          </svg>
        </div>
        {agents.map((agent, index) => (
          <Fragment key={agent.name}>
            {agent.team !== null && agent.team !== agents[index - 1]?.team && <h3 class="group">Team {agent.team}</h3>}
            <Row agent={agent} now={now}>
              <Lane
                stretches={lanes.get(agent.name) ?? []}
                marks={timeline?.interventions.filter((each) => each.agent === agent.name) ?? []}
                range={range}
              />
            </Row>
          </Fragment>
        ))}
        {agents.length === 0 && <p class="none muted">No agent matches.</p>}
        <Legend />
      </div>
      {more}
    </section>
  );
}

function Row({ agent, now, children }: { agent: AgentStatus; now: number; children: VNode }): VNode {
  const { name, provider } = agent;
  const activity = notesOn(agent, now);
  const spent = describeSpending(agent);
  return (
    <a class="row" href={pathTo({ agent: name })} data-agent={name}>
      <span class="who">
        <span class="clipped">
          <b>{name}</b> <small>{provider}</small>
        </span>
        {activity && (
          <small class="clipped" title={activity}>
            {activity}
          </small>
        )}
        {spent && <small class="spent">{spent}</small>}
      </span>
      <State agent={agent} now={now} />
      {children}
    </a>
  );
}

export function State({ agent: { state, since, pid }, now }: { agent: AgentStatus; now: number }): VNode {
  // With no watchdog, a living agent may have been through other states since, unseen.
  const unwatched = useContext(Doubts)?.cutOff === false && pid !== null;
  return (
    <span class="state">
      <Pill tone={toneOf(state)}>{state}</Pill>
      {!unwatched && <time>{span(now - Date.parse(since))}</time>}
    </span>
  );
}

function Lane({ stretches, marks, range }: { stretches: Stretch[]; marks: Intervention[]; range: Period }): VNode {
  const [pointed, setPointed] = useState<Stretch>();
  const point = (event: PointerEvent & { currentTarget: SVGSVGElement }): void => {
    const { left, width } = event.currentTarget.getBoundingClientRect();
    const at = range.from + ((event.clientX - left) / width) * (range.to - range.from);
    setPointed(stretches.find(({ from, to }) => Date.parse(from) <= at && at <= Date.parse(to)));
  };
  const time = (at: string): string => clockTime(at, range.to);
  return (
    <svg class="lane" onPointerMove={point}>
      <title>
        {pointed ? `${pointed.state ?? 'unwatched'}, ${time(pointed.from)} to ${time(pointed.to)}` : 'Timeline'}
      </title>
      <svg y={5} height={14} viewBox={`0 0 ${LANE_UNITS} 1`} preserveAspectRatio="none" role="presentation">
        {lanePaths(stretches, range).map(([activity, path]) => (
          <path key={activity} class={`tone-${activity}`} d={path} />
        ))}
      </svg>
      {marks.map(({ at, action, text, outcome }) => (
        <circle key={at + action} cx={percent(at, range)} cy={12} r={4}>
          <title>{`${time(at)} ${action}: ${text} (${OUTCOME_LOOKS[outcome].word})`}</title>
        </circle>
      ))}
    </svg>
  );
}

function Legend(): VNode {
  return (
    <ul class="legend">
      {ACTIVITIES.map((activity) => (
        <li key={activity} class={`tone-${activity}`}>
          <svg width={14} height={10} role="presentation">
            <rect width={14} y={activity === 'idle' ? 3 : 0} height={activity === 'idle' ? 4 : 10} rx={2} />
          </svg>
          {activity}
        </li>
      ))}
      <li>
        <svg width={10} height={10} role="presentation">
          <pattern id="hatch" width={6} height={1} patternUnits="userSpaceOnUse">
            <rect width={2} height={1} />
          </pattern>
          <circle cx={5} cy={5} r={4} />
        </svg>
        intervention
      </li>
    </ul>
  );
}
