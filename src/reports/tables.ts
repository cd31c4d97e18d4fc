import { describeSpendingFully, type Spending, spendingCells } from '../agents/usage/shown.ts';
import type { TaskStatus } from '../store/schema.ts';
import type { SubagentView } from '../subagents/view.ts';
import type { FinalizeReport } from '../swarm/finish/report.ts';
import { awaitsApproval } from '../swarm/tasks/findings.ts';
import { isSettled } from '../swarm/tasks/graph.ts';
import { oneLine } from '../system/text.ts';
import { AWAITING_LOOK, countStates, notesOn, span, TASK_LOOKS, type Tone, taskTally, toneOf } from './activity.ts';
import type { Herd } from './herd.ts';
import type { Need } from './needs.ts';
import { describeQuotas } from './quota-words.ts';
import type { QuotaView } from './spending.ts';
import type { AgentStatus } from './status.ts';
import type { TeamStatus } from './teams.ts';
import { clip, clipName, columnWidths, padTo, type Terminal, wrap } from './terminal.ts';

// `status` and `swarm status`, as text. Only a command may overrun the width, since it must be copied whole.

type Cell = string | [Tone | 'dim', string] | { right: string };
type Counted = { status: TaskStatus };

const BAR_WIDTH = 16;
const SUBAGENT_NAME_WIDTH = 24;
/** What an agent is doing matters more than what it has spent, and keeps this much room. */
const DOING_WIDTH = 16;

export function herdTable({ watchdog, needs, agents, teams, quotas }: Herd, terminal: Terminal, now: number): string {
  if (agents.length === 0 && teams.length === 0)
    return blocks([needLines(needs, terminal, now), ['No agents. Start one: drover spawn NAME']]);
  const [head = '', ...rows] = agentRows(agents, terminal, now);
  const rowsOf = (which: (team: string | null) => boolean): string[] =>
    rows.filter((_, index) => which(agents[index]?.team ?? null));
  const loose = rowsOf((team) => !teams.some((each) => each.team === team));
  const groups = [
    loose,
    ...teams.map((each) => [
      progressLine(each.team, each.tasks, terminal),
      ...spendingLines(each, terminal),
      ...rowsOf((team) => team === each.team),
    ]),
  ];
  const [first = [], ...others] = groups.filter((group) => group.length > 0);
  // A team's own lines explain its members' figures.
  const isPartial = agents.some(({ team, spend }) => spend?.partial && !teams.some((each) => each.team === team));
  const told = needs.some(({ kind }) => kind === 'watchdog') || watchdog.held;
  return blocks([
    needLines(needs, terminal, now),
    [head, ...first],
    ...others,
    isPartial ? [terminal.paint('dim', '+ marks a partial figure. See why: drover usage')] : [],
    quotaLines(quotas, terminal, now),
    watchdog.warning && !told ? [watchdog.warning] : [],
  ]);
}

/** For a status bar. It holds only numbers and drover's own words, so tmux finds nothing in it to expand. */
export function herdLine({ needs, agents, teams }: Herd): string {
  const tasks = teams.flatMap((team) => team.tasks);
  const states = countStates(agents).filter(([state]) => state !== 'stopped');
  return [
    needs.length > 0 && `! ${needs.length} ${needs.length === 1 ? 'needs' : 'need'} you`,
    ...states.map(([state, count]) => `${count} ${state}`),
    tasks.length > 0 && `${tasks.filter(({ status }) => status === 'done').length}/${tasks.length} tasks`,
  ]
    .filter(Boolean)
    .join(' · ');
}

export function teamTable(
  shown: TeamStatus,
  extra: { needs: readonly Need[]; report: FinalizeReport | null },
  terminal: Terminal,
  now: number,
): string {
  const { team, status, tasks, agents, ok, awaitingApproval, summary, waiting, stuck, following } = shown;
  const { paint, width } = terminal;
  const settled = new Set(tasks.filter(isSettled).map(({ id }) => id));
  const rows = tasks.map(({ id, title, status, assignee, commit, after, approval }): Cell[] => {
    const waits = status === 'open' && after.some((each) => !settled.has(each));
    const { tone, word } = awaitsApproval({ approval }) ? AWAITING_LOOK : TASK_LOOKS[status];
    const worker = status === 'open' ? '' : (assignee?.replace(`${team}-`, '') ?? '');
    const shortCommit = status === 'done' ? (commit?.slice(0, 7) ?? '') : '';
    return [id, [tone, waits ? 'waiting' : word], worker, ['dim', shortCommit], title];
  });
  const isOwn = (need: Need): boolean =>
    need.team === team ||
    (need.team === null && need.agents.every((name) => agents.some((each) => each.name === name)));
  const needs = extra.needs.filter((need) => isOwn(need) && need.kind !== 'finished' && need.kind !== 'unfinished');
  const indented = (text: string): string[] =>
    wrap(oneLine(text), width - 4).map((line, index) => `  ${index === 0 ? '-' : ' '} ${line}`);
  return blocks([
    needLines(needs, terminal, now),
    [
      progressLine(status === 'running' ? team : `${team} (${status})`, tasks, terminal),
      ...spendingLines(shown, terminal),
    ],
    waiting === null ? [] : wrap(`Waiting: ${waiting}`, width),
    stuck === null || summary?.includes(stuck) ? [] : wrap(`Cannot go on: ${stuck}`, width),
    summary === null
      ? []
      : wrap(`Finalized: ${oneLine(summary)}`, width)
          .map((line) => paint(ok ? 'done' : awaitingApproval ? 'blocked' : 'trouble', line))
          .concat(extra.report?.attention.flatMap(indented) ?? []),
    following ? wrap(oneLine(following), width) : [],
    rows.length > 0 ? grid(['TASK', 'STATUS', 'WORKER', 'COMMIT', 'TITLE'], rows, terminal) : [],
    agents.length > 0 ? agentRows(agents, terminal, now) : [],
    quotaLines(shown.quotas, terminal, now),
    extra.report
      ? [paint('bold', 'Next'), ...extra.report.next.map((line) => `  ${paint('command', oneLine(line))}`)]
      : [],
  ]);
}

export function progressLine(team: string, tasks: readonly Counted[], { paint, width }: Terminal): string {
  const filled = Math.floor((BAR_WIDTH * tasks.filter(isSettled).length) / (tasks.length || 1));
  const name = clip(team, width - BAR_WIDTH - 20);
  const bar = paint('done', '━'.repeat(filled)) + paint('dim', '─'.repeat(BAR_WIDTH - filled));
  return `${paint('bold', name)} ${bar} ${clip(taskTally(tasks), width - name.length - BAR_WIDTH - 2)}`;
}

/** A team's total, and what it leaves out. */
export function spendingLines(spending: Spending, { paint, width }: Terminal): string[] {
  return describeSpendingFully(spending).flatMap((text) => wrap(text, width).map((line) => paint('dim', line)));
}

export function quotaLines(quotas: readonly QuotaView[], { width }: Terminal, now: number): string[] {
  return describeQuotas(quotas, now).flatMap((line) => wrap(oneLine(line), width));
}

/**
 * The columns for tokens and cost that say something and fit in `room`, each as its heading and every agent's cell. Where
 * only one fits, it gives each agent's cost, or its tokens if they have the budget or no price.
 */
export function spendingColumns(agents: readonly Spending[], room: number): string[][] {
  const cells = agents.map(spendingCells);
  const column = (title: string, pick: (tokens: string, cost: string) => string): string[] => {
    const texts = [title, ...cells.map((pair) => pick(...pair))];
    const size = Math.max(...texts.map(({ length }) => length));
    return texts.map((text) => text.padStart(size));
  };
  const both = [column('TOKENS', (tokens) => tokens), column('COST', (_, cost) => cost)];
  const one = [column('SPENT', (tokens, cost) => (cost.includes('$') && !tokens.includes('/') ? cost : tokens))];
  const hasCost = cells.some(([, cost]) => cost.includes('$'));
  const choices = hasCost ? [both, one] : cells.some(([tokens]) => tokens !== '-') ? [both.slice(0, 1)] : [];
  const widthOf = (columns: string[][]): number => columns.reduce((sum, [title = '']) => sum + title.length + 2, 0);
  return choices.find((columns) => widthOf(columns) <= room - DOING_WIDTH) ?? [];
}

function needLines(needs: readonly Need[], { paint, width }: Terminal, now: number): string[] {
  return needs.flatMap(({ kind, title, detail, since, command }) => {
    const age = since === null ? '' : ` (${span(now - Date.parse(since))})`;
    const mark = kind === 'finished' ? paint('done', '✓') : paint('blocked', '!');
    return [
      `${mark} ${paint('bold', clip(title, width - 2 - age.length))}${paint('dim', age)}`,
      ...(detail ? [`  ${clip(detail, width - 2)}`] : []),
      `  ${paint('command', oneLine(command))}`,
    ];
  });
}

/** The heading, and then a block of lines for each agent: itself, and below it its subagents that are not done. */
function agentRows(agents: readonly AgentStatus[], terminal: Terminal, now: number): string[] {
  const spread = new Set(agents.map(({ host }) => host)).size > 1;
  const groups = agents.map((agent): Cell[][] => {
    const { name, host, provider, state, since, subagents } = agent;
    return [
      [
        clipName(name, Math.floor(terminal.width * 0.4)),
        ['dim', spread ? `${provider} on ${oneLine(host)}` : provider],
        [toneOf(state), state],
        span(now - Date.parse(since)),
        notesOn(agent, now),
      ],
      ...subagents.filter(({ status }) => status !== 'done').map((subagent) => subagentRow(subagent, now)),
    ];
  });
  const titles = ['AGENT', 'PROGRAM', 'STATE', 'FOR', 'DOING'];
  const spending = spendingColumns(agents, measure([titles, ...groups.flat()], terminal.width).rest);
  // `place` 0 is the heading, and a subagent's use is part of its agent's.
  const withSpending = (row: Cell[], place: number): Cell[] =>
    row.toSpliced(-1, 0, ...spending.map((column): Cell => ({ right: column[place]?.trim() ?? '' })));
  const body = groups.flatMap((group, index) => group.map((row, at) => withSpending(row, at === 0 ? index + 1 : -1)));
  const [head = '', ...lines] = grid(withSpending(titles, 0), body, terminal);
  return [head, ...groups.map((group) => lines.splice(0, group.length).join('\n'))];
}

function subagentRow(subagent: SubagentView, now: number): Cell[] {
  const { name, gen, status, flag, spawnedAt, endedAt, cause, task } = subagent;
  const state = flag ?? status;
  return [
    `└ ${clip(name, SUBAGENT_NAME_WIDTH)}`,
    ['dim', `gen ${gen}`],
    [state === 'running' ? toneOf('working') : endedAt === null ? 'trouble' : 'dim', state],
    span(now - Date.parse(endedAt ?? spawnedAt)),
    cause ?? task,
  ];
}

/** The last column takes the room that is left. The first is cut only when there is none. */
function grid(head: readonly Cell[], body: readonly Cell[][], { paint, width }: Terminal): string[] {
  const { widths, rest } = measure([head, ...body], width);
  const draw = (cell: Cell, column: number): string => {
    const size = widths[column];
    const align = typeof cell === 'object' && 'right' in cell ? 'right' : 'left';
    const shown = size === undefined ? clip(textOf(cell), rest) : padTo(textOf(cell), size, align);
    return Array.isArray(cell) ? paint(cell[0], shown) : shown;
  };
  const line = (row: readonly Cell[]): string => row.map(draw).join('  ').trimEnd();
  return [paint('dim', line(head)), ...body.map(line)];
}

function measure(rows: readonly (readonly Cell[])[], width: number): { widths: number[]; rest: number } {
  const widths = columnWidths(
    rows.map((row) => row.slice(0, -1).map(textOf)),
    width,
  );
  return { widths, rest: widths.reduce((left, each) => left - each - 2, width) };
}

function textOf(cell: Cell): string {
  return oneLine(typeof cell === 'string' ? cell : Array.isArray(cell) ? cell[1] : cell.right);
}

function blocks(groups: readonly (readonly string[])[]): string {
  return groups
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n');
}
