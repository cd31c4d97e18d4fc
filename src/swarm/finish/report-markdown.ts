import { describeSpend, describeTotal } from '../../agents/usage/shown.ts';
import { formatAmount } from '../../system/amounts.ts';
import { timeZone } from '../../system/clock.ts';
import { listSome, oneLine, plural, present, unlinked } from '../../system/text.ts';
import { approveCommand, awaitsApproval, describeApproval, describeFindings, quoteSummary } from '../tasks/findings.ts';
import { isSettled } from '../tasks/graph.ts';
import { describeFailure } from './failures.ts';
import type { FinalizeReport } from './report.ts';
import { describeReview } from './reviews.ts';

/** What a person asks for, or what happens in every night. */
const NO_RECOVERY = [
  'stop',
  'stopped',
  'remove',
  'shutdown',
  'merged',
  'archived',
  'hold',
  'release',
  'checkout-saved',
];
/** GitHub refuses a pull request's text past 65,536 characters. */
const MAX_BODY = 60_000;
/** So that one task's diff cannot push another's out of that. */
const MAX_DIFFS = 30_000;

/** It opens with the verdict, and leaves out what is empty. `merged` is the workspace's sentence on whether the base has the work. */
export function renderReport(report: FinalizeReport, merged: string): string {
  const ready = report.verify_status === 'pass' ? 'Ready for review' : 'Finished, but not verified';
  const ended = report.final ? 'Needs attention' : 'Not finished';
  const verdict = report.ok ? ready : report.awaiting_approval ? 'Awaiting approval' : ended;
  const written = new Date(report.finished_at);
  const approve = approveCommand(
    report.team_id,
    report.approvals.map(({ task }) => task),
  );
  const failures = report.failures.map((each) =>
    present([`${inline(describeFailure(each))}.`, each.output && fenced(each.output)]).join('\n\n'),
  );
  const conflicts = report.conflicts.map(({ branches, files }) =>
    inline(`${branches.join(' and ')}: ${files.join(', ')}`),
  );
  const recoveries = report.watchdog
    .filter(({ event, text }) => !NO_RECOVERY.includes(event) && !/^user | by user\b/.test(text))
    .map(({ at, agent, text }) => `${clockOf(new Date(at))} ${inline(agent ? `${agent}: ${text}` : text)}`);
  const reviews = report.reviews.map((review) => `**${inline(review.task)}** ${inline(describeReview(review))}`);
  const sections = present([
    `# Team ${report.team_id}: ${verdict}`,
    `${inline(report.summary)}\n${describeVerify(report)}${describeUse(report)}`,
    ...approvalSection(report, `To approve: \`${approve}\``),
    listSection('Needs a person', report.attention.map(inline)),
    failures.length > 0 && section('What fails', failures.join('\n\n')),
    listSection(
      'Tasks',
      report.tasks.map((task) => describeTask(task)),
    ),
    listSection('Reviews', reviews),
    listSection('Conflicts', conflicts),
    listSection('Refused', report.refused.map(describeRefusal)),
    listSection('What the watchdog did', recoveries),
    section('Next', fenced(report.next.join('\n'))),
    `Written on ${written.toDateString()} at ${clockOf(written)}, against ${inline(report.base_branch ?? 'the base')} at ${short(report.base_commit)}. ${merged} Times are in ${timeZone(written.getTime())}.`,
  ]);
  return `${sections.join('\n\n')}\n`;
}

function describeVerify(report: FinalizeReport): string {
  const { verify_command: command, verify_status: status, verify_exit_code: exit } = report;
  if (command === null) return 'There is no verify command.';
  const outcome = status === 'pass' ? 'passed' : `failed${exit === null ? '' : ` with exit status ${exit}`}`;
  return `"${inline(command)}" ${outcome} after ${report.verify_duration_seconds} s, on the combined work at ${short(report.result_commit)}. ${describeReading(report)} Its output is in verify.log.`;
}

function describeUse({ spend, budget }: FinalizeReport): string {
  const sentences = present([
    spend && describeTotal(spend),
    budget && `Its budget is ${formatAmount(budget.allowed)}.`,
  ]);
  return sentences.map((sentence) => ` ${inline(sentence)}`).join('');
}

function clockOf(date: Date): string {
  return date.toTimeString().slice(0, 8);
}

/** It goes to other people, so it has no paths of this machine, no command output, no journal and no costs. */
export function renderPullRequest(report: FinalizeReport): string {
  const left = report.tasks.filter((task) => !isSettled(task));
  const opening = `The work of the drover team ${report.team_id}${report.epic_id ? ` on the epic ${inline(report.epic_id)}` : ''}. Agents wrote it, and no person has reviewed it yet.`;
  const sections = [
    ...approvalSection(
      report,
      'Do not merge this until a person has approved that, with `drover task approve`.',
      quietly,
    ),
    ...(report.notes.length > 0 ? [section('To look at', bullets(report.notes.map(quietly), ''))] : []),
    section(
      'Verify',
      `Passed on ${short(report.result_commit)}:\n\n${fenced(report.verify_command ?? '')}\n\n${describeReading(report)}`,
    ),
    section(
      'Tasks',
      bullets(
        report.tasks.filter(isSettled).map((task) => describeTask({ ...task, spend: null }, quietly)),
        'None.',
      ),
    ),
    ...(left.length > 0
      ? [
          section(
            'Not done',
            bullets(
              left.map(({ title }) => quietly(title)),
              '',
            ),
          ),
        ]
      : []),
  ];
  const body = present([unlinked(opening), report.closes.join('\n'), ...sections.map(unlinked)]).join('\n\n');
  return body.length <= MAX_BODY
    ? `${body}\n`
    : `${body.slice(0, body.lastIndexOf('\n', MAX_BODY))}\n\nThe rest is in the commits.\n`;
}

/** Nothing if no approval is missing. */
function approvalSection({ approvals }: FinalizeReport, how: string, text = inline): string[] {
  let room = MAX_DIFFS;
  const items = approvals.flatMap((each) => {
    room -= each.diff.length;
    return present([
      `**${text(each.task)}** ${text(each.title)}: it ${text(describeApproval(each))}`,
      each.tests.length > 0 && `These old tests no longer hold: ${text(listSome(each.tests, 20))}`,
      each.diff && (room < 0 ? `Its diff is in: ${text(listSome(each.files))}` : fenced(each.diff, 'diff')),
    ]);
  });
  return items.length > 0 ? [section('Awaiting approval', [...items, how].join('\n\n'))] : [];
}

function describeReading({ verify_tests: count }: FinalizeReport): string {
  return count === null
    ? 'No results of single tests could be read, so only its exit status was judged.'
    : `It gave ${plural(count, 'test result')}.`;
}

function describeTask(task: FinalizeReport['tasks'][number], text = inline): string {
  const { status, assignee, commits, terms, declared, findings, approval, spend } = task;
  const done = status === 'done';
  const note = done ? quoteSummary(task) : task.reason;
  // A worker gets no credit for a task that was closed over its head.
  const credited = done && (commits.length > 0 || !(declared?.byPerson || approval?.of === 'skip'));
  const who = assignee ? `, ${credited ? 'by' : 'last with'} ${text(assignee)}` : '';
  const facts = present([
    ...Object.entries(findings?.tests ?? {}).map(
      ([what, names]) => names.length > 0 && `${what}: ${listSome(names, 5)}`,
    ),
    terms?.verify && `its own check: ${terms.verify}`,
    findings?.waived &&
      terms?.changesTests &&
      `changes what the tests expect, as allowed beforehand: "${terms.changesTests}"`,
    approval &&
      (awaitsApproval(task) ? 'awaiting approval' : `a person approved that it ${describeApproval(approval)}`),
  ]);
  const work = present([
    ...commits.map(({ id, subject }) => `${short(id)} ${text(subject)}`),
    done && commits.length === 0 && 'no commit',
    text(describeFindings(findings) ?? ''),
    spend && describeSpend(spend),
  ]);
  const head = `**${text(task.id)}** ${text(task.title)}: ${status}${who}${note ? `. ${text(note)}` : ''}`;
  return present([head, work.join(' · '), ...facts.map(text)]).join('\n  - ');
}

function describeRefusal({ asked, agents, times, remedy }: FinalizeReport['refused'][number]): string {
  return `${inline(`${asked} (${agents.join(', ')}; ${plural(times, 'time')})`)}\n  - ${inline(remedy)}`;
}

function section(title: string, body: string): string {
  return `## ${title}\n\n${body}`;
}

function listSection(title: string, items: readonly string[]): string | false {
  return items.length > 0 && section(title, bullets(items, ''));
}

function bullets(items: readonly string[], ifNone: string): string {
  return items.length === 0 ? ifNone : items.map((item) => `- ${item}`).join('\n');
}

function short(commit: string): string {
  return `\`${commit.slice(0, 10)}\``;
}

/** Titles and summaries come from plans and models, and must not become markup or HTML. */
function inline(text: string): string {
  return oneLine(text, 1000)
    .replace(/[\\`*[\]]/g, '\\$&')
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;');
}

/** On GitHub, an @name would notify whoever has it. */
function quietly(text: string): string {
  return inline(text).replaceAll('@', '@&#8203;');
}

function fenced(text: string, language = ''): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${text.trimEnd()}\n${fence}`;
}
