import { costCell, countCell, describeSpend, describeSpending, describeTotal } from '../../agents/usage/shown.ts';
import { describeFailure } from '../../swarm/finish/failures.ts';
import { listSome, oneLine, plainText, plural } from '../../system/text.ts';
import { ACTIVITIES, AWAITING_LOOK, clockTime, OUTCOME_LOOKS, span, TASK_LOOKS, type Tone } from '../activity.ts';
import type { Intervention } from '../interventions.ts';
import type { Need } from '../needs.ts';
import { describeQuotas } from '../quota-words.ts';
import { clip, wrap } from '../terminal.ts';
import type { AgentNight, FinishedTask, Night } from './gather.ts';
import type { TeamNight } from './teams.ts';

/** What the report says, once for all its formats. Every string is one line of plain text. */
export interface Outline {
  verdict: { text: string; tone: Tone };
  period: string;
  /** What the period used; null if nothing is recorded. */
  spent: string | null;
  figures: { count: number; label: string; tone: Tone }[];
  sections: Section[];
  /** What a quiet night's report leaves out of `sections`, so that it fits a screen. */
  details: Section[];
}

export type Section = { title: string } & ({ items: Item[] } | { head: string[]; rows: string[][] });

export interface Item {
  time: string;
  title: string;
  tag?: { word: string; tone: Tone };
  notes: string[];
  /** Shown in a fixed-width font. */
  code: string[];
  /** What a command printed, line by line. */
  output?: string[];
}

/** On a quiet night the total and the tasks share so many lines of a screen so wide. A task's line is cut to `width`. */
const BRIEF = { lines: 9, screen: 80, width: 64 };
const MOST_UNFINISHED = 20;

/** With `full`, a quiet night is told like any other. */
export function outline(night: Night, full = false): Outline {
  const { needs, teams, tasks, interventions, unwatched, agents } = night;
  const now = Date.parse(night.to);
  const time = (at: string | null): string => (at === null ? '' : clockTime(at, now));
  const day = (at: string): string => `${new Date(at).toDateString().slice(0, 10)} ${clockTime(at, Date.parse(at))}`;
  const worked = interventions.filter(({ outcome }) => outcome === 'worked').length;
  const gaps = unwatched.map(({ host, from, to }) =>
    item(time(from), `Nothing was watching for ${span(Date.parse(to) - Date.parse(from))}`, [
      `On ${host}, until ${to === night.to ? 'now' : time(to)}.`,
    ]),
  );
  // A team's verdict is shown as it stands now.
  const told = night.alerts
    .filter(({ event }) => event !== 'finalized')
    .map(({ at, agent, text }) =>
      item(time(at), agent && !text.startsWith(`${agent} `) ? `${agent}: ${text}` : text, []),
    );
  const refused = night.refused.map(({ asked, agents, times, remedy }) =>
    item('', asked, [`${agents.join(', ')} · ${plural(times, 'time')}`, remedy]),
  );
  const figure = (count: number, noun: string, rest: string, tone: Tone): Outline['figures'][number] => {
    return { count, label: `${noun}${count === 1 ? '' : 's'} ${rest}`.trim(), tone: count > 0 ? tone : 'off' };
  };
  const list = (title: string, items: Item[]): Section[] => (items.length > 0 ? [{ title, items }] : []);
  const isTold = ({ team }: TeamNight): boolean =>
    needs.some((need) => need.team === team && ['finished', 'unfinished'].includes(need.kind));
  const standing = [
    ...list(
      'Waiting for you',
      needs.map((need) => needItem(need, time(need.since))),
    ),
    ...list('Teams', teams.filter((team) => !isTold(team)).map(teamItem)),
  ];
  const trouble = [
    ...list('What fails', teams.flatMap(failureItems)),
    ...list(
      'Left unfinished',
      teams.flatMap((team) => unfinishedItems(team, full)),
    ),
  ];
  const finished = tasks.map((task) => taskItem(task, time(task.finishedAt)));
  const events = [
    ...list(
      'Sent back',
      night.sentBack.map(({ at, team, task, agent, why }) => item(time(at), `${team} · ${task}: ${why}`, [agent])),
    ),
    ...list('Refused', refused),
    ...list(
      'Interventions',
      interventions.map((each) => interventionItem(each, time(each.at))),
    ),
    ...list('Alerts', told),
    ...list('Gaps in the watch', gaps),
  ];
  const tables = [
    ...(agents.length > 0 ? [timeTable(agents)] : []),
    ...(agents.some(({ spend }) => spend) ? [tokenTable(agents)] : []),
    ...list('Budgets and quota', limitItems(night, now)),
  ];
  const spent = night.spend && describeTotal(night.spend);
  const taskLines = BRIEF.lines - (spent ? wrap(spent, BRIEF.screen).length : 0);
  const pressing = needs.some(({ kind }) => kind !== 'finished');
  const quiet = !full && !pressing && trouble.length + events.length === 0;
  const notable = tasks.flatMap(({ notes }) => notes).map((note) => item('', note, []));
  return {
    verdict: { text: oneLine(night.verdict), tone: pressing ? 'blocked' : 'done' },
    period: `${day(night.from)} to ${day(night.to)}, ${night.timeZone}`,
    spent,
    figures: [
      figure(needs.length, 'thing', 'waiting for you', 'blocked'),
      figure(tasks.length, 'task', 'finished', 'done'),
      figure(interventions.length, 'intervention', interventions.length > 0 ? `(${worked} worked)` : '', 'working'),
      figure(unwatched.length, 'gap', 'in the watch', 'trouble'),
    ],
    sections: quiet
      ? [...standing, ...list('To look at', notable), ...list('Tasks finished', briefly(finished, taskLines))]
      : [...standing, ...trouble, ...list('Tasks finished', finished), ...events, ...tables],
    details: quiet ? [...list('Tasks in full', finished), ...tables] : [],
  };
}

/** The figures as a sentence, without those that are zero, except the tasks finished. */
export function tally(figures: Outline['figures']): string {
  const shown = figures.filter(({ count }, index) => index === 1 || count > 0);
  return `${shown.map(({ count, label }) => `${count} ${label}`).join(', ')}.`;
}

/** As much of each item as fits, or the first few titles. */
function briefly(items: readonly Item[], lines: number): Item[] {
  const room = Math.max(1, Math.floor(lines / items.length)) - 1;
  const cut = (text: string): string => clip(text, BRIEF.width);
  const shown = items.slice(0, items.length > lines ? lines - 1 : undefined).map((each) => {
    const notes = each.notes.slice(0, room).map(cut);
    return { ...each, title: cut(each.title), notes, code: each.code.slice(0, room - notes.length).map(cut) };
  });
  return shown.length < items.length ? [...shown, item('', `and ${items.length - shown.length} more`, [])] : shown;
}

function item(time: string, title: string, notes: (string | null)[], code: string[] = []): Item {
  const lines = (texts: (string | null)[]): string[] => texts.flatMap((text) => (text ? oneLine(text) : []));
  return { time, title: oneLine(title), notes: lines(notes), code: lines(code) };
}

function needItem({ title, detail, command, agents }: Need, time: string): Item {
  return item(time, title, [agents.length > 1 ? agents.join(', ') : null, detail], [command]);
}

function teamItem({ team, status, merged, summary }: TeamNight): Item {
  const standing = [status !== 'running' && status, merged && 'merged'].filter(Boolean).join(', ');
  return item('', `${team}${standing && ` (${standing})`}: ${summary}`, []);
}

function failureItems({ team, failures }: TeamNight): Item[] {
  return failures.map((failure) => ({
    ...item('', `${team} · ${describeFailure(failure)}`, []),
    ...(failure.output && { output: plainText(failure.output).split('\n') }),
  }));
}

function unfinishedItems({ team, unfinished }: TeamNight, full: boolean): Item[] {
  const named = full ? unfinished : unfinished.slice(0, MOST_UNFINISHED);
  const rest = unfinished.slice(named.length).map(({ id }) => id);
  return [
    ...named.map(({ id, title, status, reason }) =>
      item('', `${team} · ${id}: ${title} (${TASK_LOOKS[status].word})`, [reason]),
    ),
    ...(rest.length > 0 ? [item('', `${team} · also ${listSome(rest, 100)}`, [])] : []),
  ];
}

function taskItem(task: FinishedTask, time: string): Item {
  const { id, title, account, agent, seconds, attempts, commits, spend } = task;
  const facts = [
    agent,
    span(seconds * 1000),
    attempts > 1 && plural(attempts, 'attempt'),
    describeSpend(spend),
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
  const counts = ['input', 'cached', 'output'] as const;
  const rows = agents.map(({ agent, spend }) => [
    agent,
    ...counts.map((count) => countCell(spend, count)),
    costCell(spend),
  ]);
  return { title: 'Tokens', head: ['agent', 'input', 'of it cached', 'output', 'cost'], rows };
}

function limitItems({ teams, quotas }: Night, now: number): Item[] {
  const budgets = teams.filter(({ budget }) => budget).map((team) => `Team ${team.team}: ${describeSpending(team)}`);
  return [...budgets, ...describeQuotas(quotas, now)].map((line) => item('', line, []));
}
