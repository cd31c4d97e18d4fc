import { awaitsVerdict, REVIEW_TRIES } from '../store/reviews.ts';
import type { Agent, AgentState, Task, Team } from '../store/schema.ts';
import { planApproval } from '../store/teams.ts';
import { approveCommand, awaitsApproval, describeApproval } from '../swarm/tasks/findings.ts';
import { describePlan, planCommands } from '../swarm/tasks/plan-prompts.ts';
import { verdictCommand } from '../swarm/tasks/review-prompts.ts';
import { isoTime } from '../system/clock.ts';
import { shellQuote } from '../system/shell.ts';
import { listSome, oneLine } from '../system/text.ts';
import { SILENCE_MS } from '../watchdog/heartbeat.ts';
import type { WatchdogStatus } from './status.ts';

/** Something that will not move until a person acts. */
export interface Need {
  kind: 'watchdog' | 'dialog' | 'question' | 'agent' | 'task' | 'approval' | 'held' | 'finished' | 'unfinished';
  /** Several, when one cause has hit them all. */
  agents: string[];
  team: string | null;
  /** The one task that it is about. */
  task: string | null;
  title: string;
  detail: string | null;
  since: string | null;
  /** The command that deals with it. */
  command: string;
}

/** `merged`: its report is good, and the base has all its work. */
export type TeamWithTasks = Team & { tasks: readonly Task[]; merged?: boolean };

export interface Situation {
  /** The host that is asking. */
  host: string;
  watchdog: WatchdogStatus;
  agents: readonly Agent[];
  /** What a person was last told about each agent since it entered its state. */
  alerts: ReadonlyMap<string, string>;
  teams: readonly TeamWithTasks[];
  blockedAt(team: string, task: string): number | null;
  now: number;
}

const URGENCY: readonly Need['kind'][] = [
  'watchdog',
  'dialog',
  'question',
  'agent',
  'task',
  'unfinished',
  'approval',
  'held',
  'finished',
];

/** How long an agent may be in a state before it needs a person. In any other, only an alert says that it does. */
const PATIENCE: Partial<Record<AgentState, number>> = {
  blocked: 0,
  stalled: 0,
  lost: 0,
  errored: 60_000,
  unknown: 60_000,
  exited: 60_000,
};

const PHRASES: Partial<Record<AgentState, string>> = {
  blocked: 'waiting at a dialog',
  draft: 'holding unsent text',
  errored: 'stopped by an error',
  exited: 'down',
  unknown: 'unreadable',
};

/** A watchdog that starts on demand has this long to come up. */
const START_MS = 5000;

/** Most pressing first. Pure. */
export function findNeeds(situation: Situation): Need[] {
  const needs = [
    ...hostNeeds(situation),
    ...agentNeeds(situation),
    ...situation.agents.flatMap(questionNeeds),
    ...situation.teams.flatMap((team) => teamNeeds(team, situation)),
  ];
  const rank = ({ kind }: Need): number => URGENCY.indexOf(kind);
  return needs.sort((a, b) => rank(a) - rank(b) || Date.parse(a.since ?? '') - Date.parse(b.since ?? '') || 0);
}

function hostNeeds({ watchdog, agents, now }: Situation): Need[] {
  const { running, mode, held, heartbeatAt } = watchdog;
  const settled = agents.some(
    ({ wanted, launchedAt }) => wanted === 'running' && (mode === 'stopped' || now - launchedAt > START_MS),
  );
  const needs: Need[] = [];
  if (watchdog.locked)
    needs.push(need('watchdog', 'The store is locked', 'drover watchdog status', { detail: watchdog.warning }));
  else if (isAbsent(watchdog, now) && settled) {
    const more = { detail: 'No mail is delivered and no agent is revived.', since: heartbeatAt };
    const title = `The watchdog is ${running ? 'not responding' : 'not running'}`;
    needs.push(need('watchdog', title, 'drover watchdog start', more));
  }
  const detail = 'No typing, restarts or new tasks.';
  if (held) needs.push(need('held', 'Every agent is on hold', 'drover release', { detail }));
  return needs;
}

/** The other warnings are about a hold, and about a watchdog that was asked only to observe. */
function isAbsent({ warning, running, heartbeatAt }: WatchdogStatus, now: number): boolean {
  return warning !== null && (!running || now - Date.parse(heartbeatAt ?? '') > SILENCE_MS);
}

function agentNeeds({ host, watchdog, agents, alerts, now }: Situation): Need[] {
  const groups = new Map<string, [Agent, ...Agent[]]>();
  for (const agent of agents) {
    const { name, state, reason, since, wanted } = agent;
    const unrevived = state === 'exited' && agent.host === host && isAbsent(watchdog, now);
    const overdue = unrevived || now - since >= (PATIENCE[state] ?? Number.POSITIVE_INFINITY);
    if (wanted === 'running' ? state === 'working' || !(overdue || alerts.has(name)) : state !== 'exited') continue;
    const cause = state === 'errored' || state === 'lost' ? `${state} ${reason}` : name;
    groups.set(cause, [...(groups.get(cause) ?? []), agent] as [Agent, ...Agent[]]);
  }
  return [...groups.values()].map((group) => {
    const [{ name, state, reason, team }] = group;
    const who = group.length > 1 ? `${group.length} agents are` : `${name} is`;
    const detail = state === 'blocked' ? reason : (alerts.get(name) ?? reason);
    return need(state === 'blocked' ? 'dialog' : 'agent', `${who} ${PHRASES[state] ?? state}`, remedy(group, host), {
      agents: group.map((agent) => agent.name),
      team: group.every((agent) => agent.team === team) ? team : null,
      detail: detail && oneLine(detail, 300),
      since: isoTime(Math.min(...group.map(({ since }) => since))),
    });
  });
}

function questionNeeds({ name, team, wanted, history: { question } }: Agent): Need[] {
  if (!question || wanted !== 'running') return [];
  const more = { agents: [name], team, detail: question.text ?? null, since: isoTime(question.at) };
  return [need('question', `${name} has asked a question`, `drover send ${name} "…"`, more)];
}

function remedy(group: [Agent, ...Agent[]], ownHost: string): string {
  const [{ name, state }] = group;
  if (state === 'lost') {
    // `--all` is only for this host's agents.
    const all = group.length > 1 && group.every(({ host }) => host === ownHost);
    return all ? 'drover restore --all' : group.map((agent) => `drover restore ${agent.name}`).join('; ');
  }
  if (state === 'exited') return `drover restart ${name}`;
  return `drover ${state === 'blocked' ? 'answer' : 'attach'} ${name}`;
}

function teamNeeds(
  { name: team, status, held, verdict, tasks, settings, source, merged }: TeamWithTasks,
  { blockedAt }: Situation,
): Need[] {
  if (status !== 'running') return [];
  const needs = tasks
    .filter((task) => task.status === 'blocked')
    .map(({ id, reason }) => {
      const command = `drover task retry ${shellQuote(id)} --team ${team} --note "…"`;
      const more = { team, task: id, detail: reason && oneLine(reason), since: isoTime(blockedAt(team, id)) };
      return need('task', `Task ${oneLine(id)} is blocked`, command, more);
    });
  for (const task of tasks.filter(awaitsVerdict)) {
    const detail = task.review?.failures[REVIEW_TRIES - 1];
    if (detail)
      needs.push(
        need('task', `Task ${oneLine(task.id)} needs your verdict`, verdictCommand(task), {
          team,
          task: task.id,
          detail,
        }),
      );
  }
  if (held) needs.push(need('held', `Team ${team} is on hold`, `drover release ${team}`, { team }));
  const { trouble, ended } = settings.pullRequest ?? {};
  if (settings.followPr && trouble?.told && !ended) {
    const more = { team, detail: trouble.text, since: isoTime(trouble.since) };
    needs.push(need('unfinished', `The pull request of ${team} is not followed`, `drover swarm status ${team}`, more));
  }
  if (planApproval({ source }) === 'awaited') {
    const { read, approve } = planCommands(team);
    const detail = `${describePlan(tasks)}. Read it first: ${read}`;
    needs.push(need('approval', `The plan of team ${team} is awaiting approval`, approve, { team, detail }));
  }
  const waiting = tasks.filter(awaitsApproval);
  if (waiting.length > 0) {
    const ids = waiting.map(({ id }) => id);
    const who = verdict?.awaiting ? `Team ${team}` : `${ids.length > 1 ? 'Tasks' : 'Task'} ${listSome(ids, 3)}`;
    const title = `${who} ${verdict?.awaiting || ids.length === 1 ? 'is' : 'are'} awaiting approval`;
    const asked = waiting.map(({ id, approval }) => approval && `Task ${id} ${describeApproval(approval)}`);
    const more = { team, detail: oneLine(asked.join(' '), 300), since: isoTime(verdict?.at ?? null) };
    needs.push(need('approval', title, approveCommand(team, ids), more));
  }
  if (verdict && !verdict.awaiting && !merged) {
    const title = `Team ${team} ${verdict.ok ? 'is ready for review' : 'ended without success'}`;
    const more = { team, detail: oneLine(verdict.summary, 300), since: isoTime(verdict.at) };
    const command = `drover swarm ${verdict.ok ? 'review' : 'status'} ${team}`;
    needs.push(need(verdict.ok ? 'finished' : 'unfinished', title, command, more));
  }
  return needs;
}

function need(kind: Need['kind'], title: string, command: string, more: Partial<Need>): Need {
  return { kind, agents: [], team: null, task: null, title, detail: null, since: null, command, ...more };
}
