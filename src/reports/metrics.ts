import { eventsWith } from '../store/events.ts';
import { AGENT_STATES } from '../store/schema.ts';
import { countWith, TASK_LOOKS } from './activity.ts';
import { readHerd, type TeamProgress } from './herd.ts';
import { isIntervention } from './interventions.ts';
import type { AgentStatus, Reader } from './status.ts';

type Sample = [labels: Record<string, string>, value: number | boolean];

const HOUR_MS = 3_600_000;
const INTERVENTIONS = eventsWith('intervention');

/** Prometheus's text format. All are gauges: the journal is pruned, so no count of its entries only rises. */
export async function readMetrics(ctx: Reader): Promise<string> {
  const { watchdog, needs, agents, teams } = await readHerd(ctx);
  const recent = await ctx.db
    .selectFrom('journal')
    .select(['event', 'text'])
    .where('at', '>=', Date.now() - HOUR_MS)
    .where('event', 'in', INTERVENTIONS)
    .execute();
  const each = (value: (agent: AgentStatus) => number): Sample[] =>
    agents.map((agent) => [{ agent: agent.name }, value(agent)]);
  const inState = AGENT_STATES.map((state): Sample => [{ state }, countWith(agents, 'state', state)]);
  const states = agents.map(
    ({ name, provider, team, state }): Sample => [{ agent: name, provider, team: team ?? '', state }, 1],
  );
  const since = each((agent) => Date.parse(agent.since) / 1000);
  const generations = each((agent) => agent.generation);
  const queued = each((agent) => agent.queued);
  const own = recent.filter(isIntervention);
  const actions = INTERVENTIONS.map((action): Sample => [{ action }, countWith(own, 'event', action)]);
  return [
    gauge('watchdog_up', 'Whether the watchdog is running.', [[{}, watchdog.running]]),
    gauge('needs_person', 'Things that wait for a person.', [[{}, needs.length]]),
    gauge('agents', 'Agents in each state.', inState),
    gauge('agent_state', "Each agent's state.", states),
    gauge('agent_state_since_seconds', 'When the agent entered its state, in Unix time.', since),
    gauge('agent_generation', 'How often the agent has been launched.', generations),
    gauge('agent_queued_messages', 'Messages that are not yet delivered.', queued),
    gauge('tasks', "Each running team's tasks, by status.", teams.flatMap(taskCounts)),
    gauge('interventions_last_hour', 'Interventions in the last hour, by action.', actions),
  ].join('');
}

function taskCounts({ team, tasks }: TeamProgress): Sample[] {
  return Object.keys(TASK_LOOKS).map((status) => [{ team, status }, countWith(tasks, 'status', status)]);
}

/** Label values are names and drover's own words, which need no escaping. */
function gauge(name: string, help: string, samples: readonly Sample[]): string {
  const lines = samples.map(([labels, value]) => {
    const pairs = Object.entries(labels).map(([label, text]) => `${label}="${text}"`);
    return `drover_${name}${pairs.length > 0 ? `{${pairs.join(',')}}` : ''} ${Number(value)}\n`;
  });
  return `# HELP drover_${name} ${help}\n# TYPE drover_${name} gauge\n${lines.join('')}`;
}
