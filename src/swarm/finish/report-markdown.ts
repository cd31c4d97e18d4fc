import { lastLines, oneLine, plural } from '../../system/text.ts';
import type { FinalizeReport } from './report.ts';
import { describeReview } from './reviews.ts';

const OUTPUT_LINES = 200;
/** GitHub refuses a pull request's text past 65,536 characters. */
const MAX_BODY = 60_000;

/** `merged` is the workspace's sentence on whether the base has the work. */
export function renderReport(report: FinalizeReport, verifyOutput: string, merged: string): string {
  const ready = report.verify_status === 'pass' ? 'Ready for review' : 'Finished, but not verified';
  const exit = report.verify_exit_code === null ? '' : ` with exit status ${report.verify_exit_code}`;
  const conflicts = report.conflicts.map(({ branches, files }) =>
    inline(`${branches.join(' and ')}: ${files.join(', ')}`),
  );
  const recoveries = report.watchdog.map(
    ({ at, agent, text }) => `${at.slice(11, 19)} UTC ${inline(agent ? `${agent}: ${text}` : text)}`,
  );
  const reviews = report.reviews.map((review) => `**${inline(review.task)}** ${inline(describeReview(review))}`);
  const sections = [
    `# Team ${report.team_id}`,
    `**${report.ok ? ready : report.final ? 'Needs attention' : 'Not finished'}:** ${inline(report.summary)}`,
    `Written at ${report.finished_at}, against ${inline(report.base_branch ?? 'the base')} at ${short(report.base_commit)}. ${merged}`,
    section('Needs a person', bullets(report.attention.map(inline), 'Nothing.')),
    section('Tasks', bullets(report.tasks.map(describeTask), 'None.')),
    section(
      'Verify',
      report.verify_command === null
        ? 'not_run: there is no verify command.'
        : `${report.verify_status}${exit} after ${report.verify_duration_seconds} s, on the combined work at ${short(report.result_commit)}.\n\n${fenced(`$ ${report.verify_command}\n${lastLines(verifyOutput, OUTPUT_LINES)}`)}`,
    ),
    ...(reviews.length > 0 ? [section('Reviews', bullets(reviews, ''))] : []),
    section('Conflicts', bullets(conflicts, 'None.')),
    ...(report.refused.length > 0 ? [section('Refused', bullets(report.refused.map(describeRefusal), ''))] : []),
    section('What the watchdog did', bullets(recoveries, 'Nothing had to be recovered.')),
    section('Next', fenced(report.next.join('\n'))),
  ];
  return `${sections.join('\n\n')}\n`;
}

/** It goes to other people, so it has no paths of this machine, no command output and no journal. */
export function renderPullRequest(report: FinalizeReport): string {
  const sections = [
    `The work of the drover team ${report.team_id}${report.epic_id ? ` on the epic ${inline(report.epic_id)}` : ''}. Agents wrote it, and no person has reviewed it yet.`,
    section('Verify', `Passed on ${short(report.result_commit)}:\n\n${fenced(report.verify_command ?? '')}`),
    // On GitHub, an @name would notify whoever has it.
    section('Tasks', bullets(report.tasks.map(describeTask), 'None.').replaceAll('@', '@&#8203;')),
  ];
  const body = sections.join('\n\n');
  return body.length <= MAX_BODY
    ? `${body}\n`
    : `${body.slice(0, body.lastIndexOf('\n', MAX_BODY))}\n\nThe rest is in the commits.\n`;
}

function describeTask(task: FinalizeReport['tasks'][number]): string {
  const note = task.status === 'done' ? task.summary : task.reason;
  return [
    `**${inline(task.id)}** ${inline(task.title)}: ${task.status}${task.assignee ? `, ${task.status === 'done' ? 'by' : 'last with'} ${inline(task.assignee)}` : ''}${note ? `. ${inline(note)}` : ''}`,
    ...task.commits.map(({ id, subject }) => `  - ${short(id)} ${inline(subject)}`),
    ...(task.status === 'done' && task.commits.length === 0 ? ['  - no commit'] : []),
  ].join('\n');
}

function describeRefusal({ asked, agents, times, remedy }: FinalizeReport['refused'][number]): string {
  return `${inline(`${asked} (${agents.join(', ')}; ${plural(times, 'time')})`)}\n  - ${inline(remedy)}`;
}

function section(title: string, body: string): string {
  return `## ${title}\n\n${body}`;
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

function fenced(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}\n${text.trimEnd()}\n${fence}`;
}
