import { z } from 'zod';
import { describeTask, viewTask } from '../reports/tasks.ts';
import { listTasks } from '../store/tasks.ts';
import { finishTask } from '../swarm/gates/done.ts';
import { diffTask } from '../swarm/tasks/diff.ts';
import { scopedTask, scopedTeam } from '../swarm/tasks/scope.ts';
import { syncTask } from '../swarm/tasks/sync.ts';
import { addTask, editTask, removeTask } from '../swarm/team/edit-tasks.ts';
import { sealPlan } from '../swarm/team/plan-approval.ts';
import { blockTask, type Opened, retryTask, skipTask } from '../swarm/team/planning.ts';
import { giveVerdict, VERDICTS } from '../swarm/team/review/verdict.ts';
import { tool } from './tool.ts';

const team = z.string().optional().describe('Leave it out for your own team.');
/** Models pass the id `3` as a number as often as not. */
const id = z.union([z.string(), z.number()]).transform(String);
const ownTask = { id: id.optional().describe('Leave it out for your own task.'), team };
const namedTask = { id, team };
const wording = {
  description: z.string().optional().describe('Everything that its worker needs to know, and its acceptance criteria.'),
  after: z.array(id).optional().describe('The ids of all the tasks that must be done first.'),
  verify: z.string().optional().describe('A shell command that fails now, and must pass on its work.'),
  changes_tests: z.string().optional().describe('For a person only: why it may change what the old tests expect.'),
};
const viewOpened = ({ task, ...rest }: Opened): object => ({ ...viewTask(task), ...rest });

export const taskTools = [
  tool({
    name: 'task_list',
    description: "List the team's tasks.",
    input: { team },
    readOnly: true,
    run: async (ctx, input) => (await listTasks(ctx.db, (await scopedTeam(ctx, input.team)).name)).map(viewTask),
  }),
  tool({
    name: 'task_show',
    description: 'Read a task in full.',
    input: ownTask,
    readOnly: true,
    async run(ctx, scope) {
      const { team, task } = await scopedTask(ctx, scope);
      return describeTask(ctx, team, task);
    },
  }),
  tool({
    name: 'task_diff',
    description: 'See what a task changed, or has changed so far.',
    input: ownTask,
    readOnly: true,
    run: async (ctx, scope) => (await diffTask(ctx, scope)).diff || 'It has changed nothing.',
  }),
  tool({
    name: 'task_sync',
    description: "Merge the team's accepted work into your own branch. Call it before you start a task.",
    input: {},
    run: (ctx) => syncTask(ctx, {}),
  }),
  tool({
    name: 'task_done',
    description: 'Hand in your task, once its work is committed. If it refuses, do what it says and call it again.',
    input: {
      ...ownTask,
      summary: z.string().optional().describe('What you did. The workers of later tasks read it.'),
      no_changes: z.boolean().optional().describe('True only if the task needed no commit.'),
      changes_tests: z
        .string()
        .optional()
        .describe('Only if the task rightly changes what the old tests expect: why. A person must approve it.'),
      dummy_secret: z.array(z.string()).optional().describe("Files in which an apparent secret is a test's dummy."),
    },
    async run(ctx, { summary, no_changes, changes_tests, dummy_secret, ...scope }) {
      const done = { summary, noChanges: no_changes, changesTests: changes_tests, dummies: dummy_secret };
      return viewTask(await finishTask(ctx, scope, done));
    },
  }),
  tool({
    name: 'task_block',
    description: 'Set your task aside because you cannot go on. The reason goes to the leader.',
    input: { ...ownTask, reason: z.string().describe('Your question, or what the task is waiting for.') },
    run: async (ctx, { reason, ...scope }) => viewTask(await blockTask(ctx, scope, reason)),
  }),
  tool({
    name: 'task_review',
    description: 'Pass or reject the hand-in that you were given to review. For the reviewer.',
    input: {
      ...namedTask,
      verdict: z.enum(VERDICTS),
      reason: z.string().optional().describe('What the worker must change, or for a pass what you checked.'),
    },
    run: async (ctx, { verdict, reason, ...scope }) => viewTask(await giveVerdict(ctx, scope, verdict, reason)),
  }),
  tool({
    name: 'task_add',
    description: "Add a task to the team's plan, and get its id.",
    input: { title: z.string(), id: id.optional().describe('One word to know it by.'), ...wording, team },
    run: async (ctx, { team, changes_tests, ...addition }) =>
      viewOpened(await addTask(ctx, team, { ...addition, changesTests: changes_tests })),
  }),
  tool({
    name: 'task_edit',
    description: 'Change a task. What you leave out stays as it is. For the leader, until the plan is sealed.',
    input: { ...namedTask, title: z.string().optional(), ...wording },
    run: async (ctx, { team, id, changes_tests, ...rest }) =>
      viewOpened(await editTask(ctx, { team, id }, { ...rest, changesTests: changes_tests })),
  }),
  tool({
    name: 'task_remove',
    description: 'Take a task out of the plan. For the leader, until the plan is sealed.',
    input: namedTask,
    run: async (ctx, scope) => viewTask((await removeTask(ctx, scope)).task),
  }),
  tool({
    name: 'task_seal',
    description: 'End the planning, so that work starts, once a person has approved if they asked to. For the leader.',
    input: { team },
    run: async (ctx, input) => (await sealPlan(ctx, input.team)).tasks.map(viewTask),
  }),
  tool({
    name: 'task_retry',
    description: 'Put a blocked or skipped task back to work. For the leader.',
    input: { ...namedTask, note: z.string().optional().describe("Your answer or advice, for the task's worker.") },
    run: async (ctx, { note, ...scope }) => viewOpened(await retryTask(ctx, scope, note)),
  }),
  tool({
    name: 'task_skip',
    description:
      'Give a task up. Those that come after it go ahead without it. For the leader, and a person must approve it.',
    input: { ...namedTask, reason: z.string().optional().describe('Why. An agent must say.') },
    run: async (ctx, { reason, ...scope }) => viewTask(await skipTask(ctx, scope, reason)),
  }),
];
