import { z } from 'zod';
import { readInbox, sendMessages, viewMessage } from '../mail/mailbox.ts';
import { messagePart, partBytesFor, splitIntoParts } from '../mail/parts.ts';
import { readStatus } from '../reports/status.ts';
import { teamStatus } from '../reports/teams.ts';
import { scopedTeam } from '../swarm/tasks/scope.ts';
import { DroverError } from '../system/errors.ts';
import { subagentTools } from './subagents.ts';
import { taskTools } from './tasks.ts';
import { type Tool, tool } from './tool.ts';

const DEFAULT_LAST = 20;

const mailTools = [
  tool({
    name: 'send',
    description: 'Send a message to another agent. It is stored now, and typed when that agent is idle.',
    input: {
      to: z.string().describe('The agent\'s name. Inside a team, "leader" and "agent-2" will do.'),
      text: z.string(),
      type: z.string().optional().describe('A label such as "help" or "status".'),
    },
    async run(ctx, { to, text, type }) {
      const [message] = await sendMessages(ctx, [to], text, type);
      return { id: message?.id, status: message?.status };
    },
  }),
  tool({
    name: 'inbox',
    description: 'Read your own messages, oldest first. Give an id to read one that was too long to type.',
    input: {
      id: z.string().optional(),
      part: z.int().min(1).optional().describe('With an id: which part of a long message to read, from 1.'),
      last: z.int().min(1).optional().describe(`How many of the newest to read. The default is ${DEFAULT_LAST}.`),
    },
    async run(ctx, { id, part, last = DEFAULT_LAST }) {
      if (!ctx.caller) throw new DroverError('usage', 'only an agent that drover supervises has an inbox.');
      const messages = await readInbox(ctx, ctx.caller.name, { id, last });
      if (id !== undefined) {
        const [first] = messages;
        if (!first) throw new DroverError('usage', `you have no message ${id}.`);
        const bytes = await partBytesFor(ctx, ctx.caller.name);
        if (part || splitIntoParts(first.text, bytes).length > 1) return messagePart(first, part ?? 1, bytes);
      }
      return messages.map(viewMessage);
    },
  }),
];

const statusTools = [
  tool({
    name: 'status',
    description: 'See what each agent is doing, and whether the watchdog runs.',
    input: { name: z.string().optional().describe('Only this agent.') },
    readOnly: true,
    run: (ctx, { name }) => readStatus(ctx, name),
  }),
  tool({
    name: 'swarm_status',
    description:
      "See a team's tasks and members, and its verdict once it is finalized. `awaitingApproval` is no failure: the user must approve a change.",
    input: { team: z.string().optional().describe('Leave it out for your own team.') },
    readOnly: true,
    run: async (ctx, { team }) => teamStatus(ctx, (await scopedTeam(ctx, team)).name),
  }),
];

/** Every tool runs unasked, so nothing here may answer a dialog, start or stop an agent, merge or force. */
export const TOOLS: readonly Tool[] = [...mailTools, ...statusTools, ...taskTools, ...subagentTools];
