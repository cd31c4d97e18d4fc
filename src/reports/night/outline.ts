import { oneLine, plural } from '../../system/text.ts';
import { ACTIVITIES, AWAITING_LOOK, clockTime, OUTCOME_LOOKS, span, type Tone } from '../activity.ts';
import type { Intervention } from '../interventions.ts';
import type { Need } from '../needs.ts';
import type { AgentNight, FinishedTask, Night, Tokens } from './gather.ts';

/** What the report says, once for all its formats. Every string is one line of plain text. */
export interface Outline {
  period: string;
  figures: { count: number; label: string; tone: Tone }[];
  sections: Section[];
}

export type Section = { title: string } & ({ items: Item[]; empty: string } | { head: string[]; rows: string[][] });

export interface Item {
  time: string;
  title: string;
  tag?: { word: string; tone: Tone };
  notes: string[];
  /** Shown in a fixed-width font. */
  code: string[];
}

export function outline(night: Night): Outline {
  const { needs, tasks, interventions, alerts, unwatched, agents } = night;
  const now = Date.parse(night.to);
  const time = (at: string | null): string => (at === null ? '' : clockTime(at, now));
  const worked = interventions.filter(({ outcome }) => outcome === 'worked').length;
  const gaps = unwatched.map(({ host, from, to }) =>
    item(time(from), `Nothing was watching for ${span(Date.parse(to) - Date.parse(from))}`, [
      `On ${host}, until ${to === night.to ? 'now' : time(to)}.`,
    ]),
  );
  const told = alerts.map(({ at, agent, text }) =>
    item(time(at), agent && !text.includes(agent) ? `${agent}: ${text}` : text, []),
  );
  const refused = night.refused.map(({ asked, agents, times, remedy }) =>
    item('', asked, [`${agents.join(', ')} · ${plural(times, 'time')}`, remedy]),
  );
  const figure = (count: number, noun: string, rest: string, tone: Tone): Outline['figures'][number] => {
    return { count, label: `${noun}${count === 1 ? '' : 's'} ${rest}`.trim(), tone: count > 0 ? tone : 'off' };
  };
  const sections: (Section | false)[] = [
    { title: 'Waiting for you', items: needs.map((need) => needItem(need, time(need.since))), empty: 'Nothing.' },
    { title: 'Tasks finished', items: tasks.map((task) => taskItem(task, time(task.finishedAt))), empty: 'None.' },
    refused.length > 0 && { title: 'Refused', items: refused, empty: '' },
    {
      title: 'Interventions',
      items: interventions.map((each) => interventionItem(each, time(each.at))),
      empty: 'drover did not step in.',
    },
    told.length > 0 && { title: 'Alerts', items: told, empty: '' },
    agents.length > 0 && timeTable(agents),
    agents.some(({ tokens }) => tokens) && tokenTable(agents),
    {
      title: 'Gaps in the watch',
      items: gaps,
      empty: agents.length > 0 ? 'None: the watchdog ran whenever an agent did.' : 'No agent ran.',
    },
  ];
  return {
    period: `${new Date(night.from).toDateString().slice(0, 10)} ${clockTime(night.from, Date.parse(night.from))} to ${new Date(now).toDateString().slice(0, 10)} ${time(night.to)}`,
    figures: [
      figure(needs.length, 'thing', 'waiting for you', 'blocked'),
      figure(tasks.length, 'task', 'finished', 'done'),
      figure(interventions.length, 'intervention', interventions.length > 0 ? `(${worked} worked)` : '', 'working'),
      figure(unwatched.length, 'gap', 'in the watch', 'trouble'),
    ],
    sections: sections.filter((section) => section !== false),
  };
}

function item(time: string, title: string, notes: (string | null)[], code: string[] = []): Item {
  const lines = (texts: (string | null)[]): string[] => texts.flatMap((text) => (text ? oneLine(text) : []));
  return { time, title: oneLine(title), notes: lines(notes), code: lines(code) };
}

function needItem({ title, detail, command, agents }: Need, time: string): Item {
  return item(time, title, [agents.length > 1 ? agents.join(', ') : null, detail], [command]);
}

function taskItem(task: FinishedTask, time: string): Item {
  const { id, title, account, agent, seconds, attempts, commits, tokens } = task;
  const facts = [
    agent,
    span(seconds * 1000),
    attempts > 1 && plural(attempts, 'attempt'),
    tokens && `${count(tokens.input)} tokens in, ${count(tokens.output)} out`,
    commits.length === 0 && 'no commit',
  ];
  const log = commits.map((commit) => `${commit.id.slice(0, 7)} ${commit.subject ?? ''}`);
  const shown = item(time, `${id}: ${title}`, [...account, facts.filter(Boolean).join(' · ')], log);
  return { ...shown, ...(task.awaitingApproval && { tag: AWAITING_LOOK }) };
}

function interventionItem({ agent, team, action, text, evidence, outcome, result }: Intervention, time: string): Item {
  const notes = [evidence && `Seen: ${evidence}`, result && `Then: ${result}`];
  return { ...item(time, `${agent ?? team ?? 'all agents'} · ${action}: ${text}`, notes), tag: OUTCOME_LOOKS[outcome] };
}

function timeTable(agents: readonly AgentNight[]): Section {
  const shown = ACTIVITIES.filter(
    (activity, index) => index < 4 || agents.some(({ seconds }) => seconds[activity] > 0),
  );
  const cell = (seconds: number): string => (seconds > 0 ? span(seconds * 1000) : '-');
  const rows = agents.map(({ agent, seconds }) => [agent, ...shown.map((activity) => cell(seconds[activity]))]);
  return { title: 'Time', head: ['agent', ...shown], rows };
}

function tokenTable(agents: readonly AgentNight[]): Section {
  const keys: (keyof Tokens)[] = ['input', 'cached', 'output'];
  const rows = agents.map(({ agent, tokens }) => [agent, ...keys.map((key) => (tokens ? count(tokens[key]) : '-'))]);
  return { title: 'Tokens', head: ['agent', 'input', 'of it cached', 'output'], rows };
}

function count(tokens: number): string {
  return new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 }).format(tokens);
}
