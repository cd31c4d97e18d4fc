import type { AgentState, TaskStatus } from '../store/schema.ts';
import { formatDuration } from '../system/duration.ts';
import type { AgentStatus } from './status.ts';

// The words and groupings that every view shares. The web page imports this file, so it uses nothing of Node's.

/** How an agent's time is accounted for. */
export const ACTIVITIES = ['working', 'idle', 'capped', 'blocked', 'trouble', 'unwatched'] as const;
export type Activity = (typeof ACTIVITIES)[number];

/** How far back the dashboard offers to look. */
export const PERIODS = ['1h', '12h', '24h', '7d'] as const;

/** What a view colours by. `off` is for what has ended or has not begun. */
export type Tone = Activity | 'done' | 'off';

const TONES: Record<AgentState, Activity | 'off'> = {
  working: 'working',
  starting: 'idle',
  idle: 'idle',
  draft: 'idle',
  capped: 'capped',
  blocked: 'blocked',
  retrying: 'trouble',
  errored: 'trouble',
  stalled: 'trouble',
  unknown: 'trouble',
  exited: 'trouble',
  lost: 'trouble',
  stopped: 'off',
};

export function toneOf(state: AgentState): Activity | 'off' {
  return TONES[state];
}

export function isAgentState(value: unknown): value is AgentState {
  return typeof value === 'string' && Object.hasOwn(TONES, value);
}

export const TASK_LOOKS: Record<TaskStatus, { word: string; tone: Tone }> = {
  done: { word: 'done', tone: 'done' },
  skipped: { word: 'skipped', tone: 'idle' },
  verifying: { word: 'verifying', tone: 'working' },
  in_progress: { word: 'in progress', tone: 'working' },
  blocked: { word: 'blocked', tone: 'blocked' },
  open: { word: 'open', tone: 'off' },
};

export const AWAITING_LOOK = { word: 'awaiting approval', tone: 'blocked' } as const;

/** To the second or the minute, as in `45s`, `12m` and `3h 20m`. */
export function span(ms: number): string {
  return formatDuration(ms - (ms % (ms < 60_000 ? 1000 : 60_000)));
}

/** The local time of day, with the date unless it is that of `now`. */
export function clockTime(time: number | string, now: number): string {
  const date = new Date(time);
  const clock = date.toTimeString().slice(0, 5);
  return date.toDateString() === new Date(now).toDateString() ? clock : `${date.toDateString().slice(4, 10)} ${clock}`;
}

/** `handed-over` went to the leader or a person. `not-taken` is what an observe-only watchdog would have done. */
export const OUTCOME_LOOKS = {
  worked: { word: 'worked', tone: 'done' },
  failed: { word: 'did not work', tone: 'trouble' },
  pending: { word: 'too soon to tell', tone: 'idle' },
  'handed-over': { word: 'handed over', tone: 'blocked' },
  'not-taken': { word: 'only observed', tone: 'idle' },
} as const satisfies Record<string, { word: string; tone: Tone }>;

/** What is worth a few words about an agent, beyond its state. `reason` is as stored: the caller makes it plain. */
export function doing({ state, reason, resetsAt, task, taskTitle }: AgentStatus, now: number): string {
  if (state === 'capped' && resetsAt !== null) return `until ${clockTime(resetsAt, now)}`;
  return task === null ? (reason ?? '') : `${task}: ${taskTitle}`;
}

/** Its waiting mail, its background work and what it is doing, on one line. */
export function notesOn(agent: AgentStatus, now: number): string {
  const { queued, background } = agent;
  const subagents = openSubagents(agent);
  const behind = subagents > 0 ? `${subagents} subagent${subagents === 1 ? '' : 's'}` : background && 'background work';
  return [queued > 0 && `${queued} queued`, behind, doing(agent, now)].filter(Boolean).join(' · ');
}

export function openSubagents({ subagents }: AgentStatus): number {
  return subagents.filter(({ endedAt }) => endedAt === null).length;
}

/** How many of the items have that value in that field. */
export function countWith<Item>(items: readonly Item[], field: keyof Item, value: string): number {
  return items.filter((item) => item[field] === value).length;
}

/** How many agents are in each state, most active first. */
export function countStates(agents: readonly AgentStatus[]): [AgentState, number][] {
  const states = (Object.keys(TONES) as AgentState[]).filter((state) => agents.some((agent) => agent.state === state));
  return states.map((state) => [state, countWith(agents, 'state', state)]);
}

/** As in `3 of 8 done, 2 in progress, 1 blocked`. */
export function taskTally(tasks: readonly { status: TaskStatus }[]): string {
  if (tasks.length === 0) return 'no tasks yet';
  const count = (status: TaskStatus): number => countWith(tasks, 'status', status);
  const others = (['in_progress', 'verifying', 'blocked', 'skipped'] as const).filter((status) => count(status) > 0);
  return [
    `${count('done')} of ${tasks.length} done`,
    ...others.map((status) => `${count(status)} ${TASK_LOOKS[status].word}`),
  ].join(', ');
}

/** Whether every word of the filter is in the agent's name, state, program, team or task. */
export function matches({ name, state, provider, team, task, taskTitle }: AgentStatus, filter: string): boolean {
  return hasWords([name, state, provider, team, task, taskTitle], filter);
}

export function hasWords(texts: readonly (string | null)[], filter: string): boolean {
  const text = texts.join(' ').toLowerCase();
  const words = filter.toLowerCase().split(' ');
  return words.every((word) => text.includes(word));
}

/** A journal entry's first line. The lines after it say what to run, which goes out of date. */
export function gist(text: string): string {
  return text.split('\n', 1)[0] ?? '';
}
