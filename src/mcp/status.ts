import { z } from 'zod';
import { readStatus } from '../reports/status.ts';
import { teamStatus } from '../reports/teams.ts';
import { scopedTeam } from '../swarm/tasks/scope.ts';
import { tool } from './tool.ts';

export const statusTools = [
  tool({
    name: 'status',
    description: 'See what each agent is doing, and whether the watchdog runs.',
    input: { name: z.string().optional().describe('Only this agent.') },
    readOnly: true,
    run: (ctx, { name }) => readStatus(ctx, name),
  }),
  tool({
    name: 'swarm_status',
    description: "See a team's tasks and members, and its verdict once it is finalized.",
    input: { team: z.string().optional().describe('Leave it out for your own team.') },
    readOnly: true,
    run: async (ctx, { team }) => teamStatus(ctx, (await scopedTeam(ctx, team)).name),
  }),
];
