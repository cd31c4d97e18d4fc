import { agentsMayGiveChecks } from '../../agents/permit.ts';
import { findAgent } from '../../store/agents.ts';
import { addMessage, type NewMessage, PERSON } from '../../store/messages.ts';
import { redact } from '../../store/redaction.ts';
import { lastRevert } from '../../store/reverts.ts';
import type { Db, Task, Team } from '../../store/schema.ts';
import { planApproval } from '../../store/teams.ts';
import { oneLine, present } from '../../system/text.ts';
import { memberName } from '../workspace/layout.ts';
import { reasonOf, redoBrief } from './reverted.ts';

// Models forget commands and ask their questions in prose, so every text here ends in the command to run next.

/** `workplace` and `tracker` are the rules of the team's workspace and of its task source. */
export function workerRole(team: Team, name: string, workplace: string, tracker?: string): string {
  return `You are ${name}, a worker in the drover team ${team.name}. Nobody is watching this terminal.
Tasks arrive one at a time, in messages that start with [drover …]. ${workplace}

For each task:
1. Run \`drover task sync\`, which brings in the work that is already accepted.
2. Do the task, test it, and commit it with git. Do not push.
3. Run \`drover task done --summary "what you did"\`. If it refuses, do what it says and run it again.
4. End your turn. The next task comes by itself; do not look for one.

drover checks what you hand in, and also runs the tests as they were. So do not delete, skip or weaken a test to get a pass, and commit no secret. There is always an honest way out:
- Fix the code.
- If the task rightly changes what the old tests expect, update them, and hand in with \`--changes-tests "why"\`. A person will read it.
- If it cannot be done as asked, or a test is wrong, say so with \`drover task block\`. That is a good outcome.

A question in your reply reaches nobody. If you cannot go on without an answer, run \`drover task block --reason "your question"\`.
\`drover task show\` prints your current task. Run each drover command by itself, not chained to others.${tracker ? `\n${tracker}` : ''}`;
}

export function leaderRole(team: Team): string {
  const approval =
    '\nThe user reads your plan and must approve it, and each task that you add later waits for them too. So leave nothing out of it.';
  const check = agentsMayGiveChecks(team) ? ' --verify "a command that shows it done, if there is one"' : '';
  return `You lead the drover team ${team.name}. drover hands tasks to the workers and restarts any that crash, so you do neither. Do not do the tasks yourself, and never merge, push or change this checkout.
You are woken, by a message that starts with [drover …], only when something needs judgement. Deal with it and end your turn; do not poll.

- See how things stand: \`drover swarm status ${team.name}\`, \`drover task show ID\`, \`drover task diff ID\`
- Advise a worker that still has its task: \`drover send WORKER "your advice"\`
- Answer a blocked task's question, and put it back to work: \`drover task retry ID --note "your answer"\`
- Add work that the plan missed: \`drover task add "title" --after ID --description "details, and its acceptance criteria"${check}\`
- Give up a task that is not needed, which the user must then approve: \`drover task skip ID --reason "why"\`

Leave to the user whatever only they can decide or approve. When the team is finalized, read its report and give the user a short, honest summary.${planApproval(team) ? approval : ''}`;
}

export function planningBrief(team: Team, goal: string): string {
  const [flag, check] = agentsMayGiveChecks(team)
    ? [
        ' --verify "COMMAND"',
        'Where you can, give the task a check of its own with --verify: a shell command that fails now and passes once the criteria are met, such as the one test file that the task adds. Its work must pass that. Give none rather than one that cannot fail.',
      ]
    : [
        '',
        'Where you can, name among the criteria a command that passes once they are met. In this team only a person can give --verify.',
      ];
  return `Plan the work for this goal:

${goal}

Read the code, then split the goal into tasks that one worker can each finish and commit alone. Add each with:
  drover task add "title" --id short-name --description "…"${flag} --after ID,ID

- The description is all that the worker is told. End it with the task's acceptance criteria: "Done when:", and a list of what someone else could check. \`--description -\` reads a long one from standard input.
- ${check}
- Leave out --after for a task that needs no other.

Skip any that \`drover task list\` already shows. Until you seal the plan, \`drover task edit ID\` and \`drover task remove ID\` mend a mistake. No work starts until you run:
  drover task seal`;
}

/** The arguments of `/loop`, on one line. Its schedule is in whole minutes. */
export function loopBrief({ name }: Team, tick: number): string {
  const minutes = Math.min(Math.max(Math.round(tick / 60_000), 1), 60);
  return `${minutes}m Run drover swarm status ${name} and deal with anything that needs your judgement. This check is automatic, and is no answer or approval. Once the team is finalized, cancel this loop.`;
}

/** From a worker to its leader. */
export function blockedNotice({ id, title }: Task, reason: string): string {
  return `I have blocked task ${id} (${title}): ${reason}\n\nIf you can answer that, run: drover task retry ${id} --note "your answer"`;
}

/** What a worker that was replaced in mid-task left behind. */
export interface Leftovers {
  commits: string[];
  files: string[];
  lastWords: string | null;
}

/** `why` completes "another agent began this task, and …". */
export function handOverNote({ commits, files, lastWords }: Leftovers, why: string): string {
  const list = (items: string[]): string =>
    items
      .slice(0, 30)
      .map((item) => `- ${oneLine(item, 120)}`)
      .join('\n');
  return present([
    `Hand-over: another agent began this task in this same folder, and ${why}. Check its work with \`git status\` and \`git log\`, and go on from there.`,
    commits.length > 0 && `It committed:\n${list(commits)}`,
    files.length > 0 && `It left uncommitted:\n${list(files)}`,
    lastWords && `The last thing it said: "${oneLine(lastWords, 600)}"`,
  ]).join('\n');
}

const MOST_PREREQUISITES = 20;

/** All that a worker needs to do the task, with no memory of anything else. `tasks` has its prerequisites. */
export function taskBrief(team: Team, task: Task, tasks: readonly Task[], handOver = ''): string {
  const earlier = tasks
    .filter(({ id }) => task.after.includes(id))
    .map(({ id, title, status, summary }) => `- ${id} (${title}): ${status === 'done' ? (summary ?? 'done') : status}`);
  if (earlier.length > MOST_PREREQUISITES + 1) {
    const more = earlier.length - MOST_PREREQUISITES;
    earlier.splice(0, more, `- ${more} earlier tasks, which \`drover task list\` shows`);
  }
  const revert = lastRevert(team, task.id);
  const check = team.settings.verifyCommand && ` The project is checked with \`${team.settings.verifyCommand}\`.`;
  return present([
    `Task ${task.id}: ${task.title}`,
    task.description,
    team.preamble && `About the whole plan:\n${team.preamble}`,
    earlier.length > 0 && `It builds on:\n${earlier.join('\n')}`,
    revert && redoBrief(team, revert),
    task.reason && task.reason !== (revert && reasonOf(revert)) && `An earlier attempt ended because: ${task.reason}`,
    task.saved &&
      `Its unfinished work is on the branch ${task.saved}, which \`drover task sync\` brings in. Check it before you rely on it.`,
    handOver,
    task.terms?.verify && `Your work must pass this task's own check: \`${task.terms.verify}\``,
    task.terms?.changesTests && `This task may change what the old tests expect: ${task.terms.changesTests}`,
    task.note && task.note !== revert?.note && `A note for this attempt: ${task.note}`,
    `Start with \`drover task sync\`.${check ?? ''} When the work is committed, run \`drover task done --summary "what you did"\`.`,
  ]).join('\n\n');
}

export const FINISH_OR_BLOCK =
  'If it is finished, commit it and run `drover task done --summary "what you did"`. If you need an answer, run `drover task block --reason "your question"`, since nobody reads your replies. Otherwise go on with it; `drover task show` prints it.';

/** Does nothing for a team with no leader. A notice may quote a screen or an error, so only a person's is not redacted. */
export async function tellLeader(db: Db, team: string, message: NewMessage): Promise<void> {
  const leader = await findAgent(db, memberName(team, 0));
  if (leader?.team !== team) return;
  const text = message.sender === PERSON ? message.text : await redact(db, { team }, message.text);
  await addMessage(db, leader, { ...message, text });
}
