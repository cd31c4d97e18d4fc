import { hasBudget } from '../../../agents/allowance/allowance.ts';
import { describeBudgets } from '../../../agents/allowance/set-budget.ts';
import type { Terms } from '../../../store/tables/checks.ts';
import { planApproval } from '../../../store/teams.ts';
import { sourceOf } from '../../../swarm/sources/index.ts';
import { describePushing } from '../../../swarm/tasks/following.ts';
import type { Blueprint } from '../../../swarm/team/blueprint.ts';
import type { Preview } from '../../../swarm/team/preview.ts';
import { workspaceOf } from '../../../swarm/workspace/index.ts';
import { localTime } from '../../../system/clock.ts';
import { listSome, oneLine, plural, present } from '../../../system/text.ts';
import { columns } from '../../output.ts';

type Reading = Pick<Preview, 'format' | 'order' | 'sideBySide' | 'leftOut' | 'sections'>;

const MOST_SECTIONS = 30;
const ORDERS = {
  written: 'as written',
  priority: 'by priority, after the dependencies that are stated',
  parallel: 'parallel, but for the dependencies that are stated',
};

export function describeCreated({ team, tasks, understood, members }: Blueprint, dir: string): string {
  const { name, settings } = team;
  const open = plural(tasks.filter(({ status }) => status !== 'done').length, 'task');
  const { goal, label } = sourceOf(team);
  const approval = planApproval(team) ? ', and you have approved the plan. You are notified' : '';
  const work = goal ? `starts when the leader has planned the goal${approval}` : `${open} of ${label}`;
  const { place } = workspaceOf(team).wording(team);
  const names = members.map(
    ({ name, provider, host }) => `${name} (${provider}${settings.spread ? ` on ${host}` : ''})`,
  );
  const pushes = describePushing(team);
  const facts = [
    ['Work', work],
    ...describeReading(understood),
    ['Members', names.join(', ')],
    ['Place', `${place} ${team.baseBranch ?? team.baseCommit.slice(0, 12)}`],
    settings.folders !== undefined && ['Project', `the folder ${settings.folders.work}`],
    ['Permissions', settings.member.permissions],
    ['Verify', settings.verifyCommand ?? 'none'],
    settings.reviewer !== undefined && ['Review', `${settings.reviewer} reads each hand-in`],
    settings.verifyReport !== undefined && ['Results', settings.verifyReport],
    !!settings.gatesOff?.length && ['Gates off', settings.gatesOff.join(', ')],
    ...tasks.flatMap(({ id, terms }) => describeTerms(terms).map((line) => [`Task ${id}`, line])),
    pushes !== null && ['Pushes', pushes],
    settings.until !== null && ['Until', localTime(settings.until)],
    hasBudget(settings) && ['Spending', describeBudgets(settings)],
    settings.payer !== undefined && ['Paid by', `the budget of ${settings.payer}`],
    Boolean(settings.member.reserve) && ['Reserve', `${settings.member.reserve}% of each window of a subscription`],
    settings.failover !== null && ['Failover', settings.failover],
    !settings.watchdog && ['Watchdog', `off: nobody is recovered. For a report: drover swarm finalize ${name}`],
    ['Folder', dir],
  ];
  const commands = [
    ['Attach', `drover attach ${members[0]?.name}`],
    ['Status', `drover swarm status ${name}`],
    ['Log', `drover log ${name} --follow`],
    ['Wait', `drover swarm wait ${name}`],
    ['Shut down', `drover swarm shutdown ${name}`],
  ];
  const leftOut = describeLeftOut(understood);
  return present([
    `Team ${name} is created.\n${indented(facts.filter((row) => row !== false))}`,
    leftOut.length > 0 && `Left out\n${indented(leftOut)}`,
    indented(commands),
  ]).join('\n\n');
}

export function describePreview(preview: Preview): string {
  const { commands, base } = preview;
  const tasks = preview.tasks.flatMap(({ id, title, after, done, terms }) => [
    [`[${done ? 'x' : ' '}] ${id}`, `${oneLine(title, 80)}${after.length > 0 ? ` (after: ${listSome(after)})` : ''}`],
    ...describeTerms(terms).map((line) => ['', `  ${line}`]),
  ]);
  const once = Object.entries({
    beads: commands.source,
    'set-up': commands.setup,
    verify: commands.verify,
    results: preview.verifyReport,
  });
  const sections = {
    Folder: [[preview.dir]],
    Plan: describeReading(preview),
    Tasks: tasks,
    'Left out': describeLeftOut(preview),
    'Gates off': preview.gatesOff.map((name) => [name]),
    Review: preview.reviewer === null ? [] : [[`${preview.reviewer} reads each hand-in`]],
    Pushes: preview.pushes === null ? [] : [[preview.pushes]],
    Inboxes: preview.inboxes.map((path) => [path]),
    Worktrees: preview.worktrees.map(({ path, branch }) => [path, `on the branch ${branch}`]),
    Sessions: preview.sessions.map((name) => [name]),
    Commands: [...once.flatMap(([what, line]) => (line ? [[what, line]] : [])), ...Object.entries(commands.launch)],
  };
  return [
    `Team ${preview.team} would start from ${base.branch ?? base.commit} in ${base.repo}.`,
    ...Object.entries(sections).flatMap(([title, rows]) => (rows.length > 0 ? `${title}\n${indented(rows)}` : [])),
    'This was a dry run, so nothing was made.',
  ].join('\n\n');
}

function describeReading({ format, order, sideBySide, sections = [] }: Reading = {}): string[][] {
  if (format === undefined || order === undefined) return [];
  return [
    ['Format', format],
    ['Order', ORDERS[order]],
    ['Side by side', `at most ${plural(sideBySide ?? 0, 'task')}`],
    ...describeSections(sections),
  ];
}

/** Shows at a glance a section that should have given tasks and gave none, or the reverse. */
function describeSections(sections: NonNullable<Reading['sections']>): string[][] {
  if (sections.length < 2) return [];
  const rows = (label: string, lines: string[]): string[][] =>
    [...lines.slice(0, MOST_SECTIONS), ...present([lines.length > MOST_SECTIONS && 'and more'])].map((line, at) => [
      at === 0 ? label : '',
      line,
    ]);
  return [
    ...rows(
      'Tasks from',
      sections.flatMap(({ heading, tasks }) => (tasks > 0 ? `${heading} (${tasks})` : [])),
    ),
    ...rows(
      'None from',
      sections.flatMap(({ heading, tasks }) => (tasks > 0 ? [] : heading)),
    ),
  ];
}

/** Each reason once, with its lines under it. */
function describeLeftOut({ leftOut = [] }: Reading = {}): string[][] {
  const byReason = new Map<string, string[][]>(leftOut.map(({ why }) => [why, [[`Because ${oneLine(why)}:`]]]));
  for (const { where, text, why } of leftOut) byReason.get(why)?.push([`  ${oneLine(where)}  ${oneLine(text, 100)}`]);
  return [...byReason.values()].flat();
}

function describeTerms(terms: Terms | null | undefined): string[] {
  const { verify, changesTests } = terms ?? {};
  return present([verify && `verify: ${oneLine(verify)}`, changesTests && `changes-tests: ${oneLine(changesTests)}`]);
}

function indented(rows: readonly (readonly string[])[]): string {
  return columns(rows).replace(/^(?=.)/gm, '  ');
}
