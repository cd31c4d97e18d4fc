import { z } from 'zod';
import type { Context } from '../agents/context.ts';
import { STATUSES } from '../subagents/input.ts';
import { openRegistry } from '../subagents/open.ts';
import * as verbs from '../subagents/registry.ts';
import type { Registry } from '../subagents/rows.ts';
import { watchRegistry } from '../subagents/sweep.ts';
import { viewEvent, viewSubagent, viewSubagentInFull } from '../subagents/view.ts';
import { tool } from './tool.ts';

const state_dir = z.string().optional().describe('The registry. Leave it out if drover supervises you.');
const name = z.string().describe('A name that all attempts at this work share.');
const gen = z.int().min(1).describe('Its generation, which must be the newest.');
const note = z.string().optional().describe('Why, for the journal.');
const identity = {
  agent_id: z.string().optional(),
  session_id: z.string().optional(),
  transcript: z.string().optional().describe('The file whose silence makes it stale.'),
};

export const subagentTools = [
  tool({
    name: 'subagent_spawn',
    description: 'Register a background subagent. It starts nothing, and is needed only if subagent_active misses it.',
    input: {
      name,
      task: z.string().describe('What it works on.'),
      class: z.string().optional().describe('The kind of work, which sets the deadline: fix, review, rebase, ...'),
      deadline_min: z.number().optional(),
      ...identity,
      state_dir,
    },
    async run(ctx, input) {
      const request = { ...input, ...idsIn(input), deadlineMin: input.deadline_min };
      return viewSubagent(await verbs.spawnSubagent(ctx, await registryIn(ctx, input), request));
    },
  }),
  tool({
    name: 'subagent_update',
    description: "Set a subagent's status, id or transcript. A closed row never changes.",
    input: { name, gen, status: z.enum(STATUSES).optional(), ...identity, note, state_dir },
    run: async (ctx, input) =>
      viewSubagent(await verbs.updateSubagent(ctx, await registryIn(ctx, input), { ...input, ...idsIn(input) })),
  }),
  tool({
    name: 'subagent_extend',
    description: 'Move the deadline of a subagent that is slow but alive. Each attempt gets one extension.',
    input: { name, gen, minutes: z.number(), note, state_dir },
    run: async (ctx, input) => viewSubagent(await verbs.extendSubagent(ctx, await registryIn(ctx, input), input)),
  }),
  tool({
    name: 'subagent_fence',
    description: 'Write off a dead subagent, so that it can be respawned. This does not stop it.',
    input: { name, gen: gen.optional(), note, state_dir },
    run: async (ctx, input) => viewSubagent(await verbs.fenceSubagent(ctx, await registryIn(ctx, input), input)),
  }),
  tool({
    name: 'subagent_get',
    description: 'Every attempt under a name, with its prompt, how it ended and its partial output.',
    input: { name, state_dir },
    readOnly: true,
    run: async (ctx, input) =>
      (await verbs.getSubagent(ctx.db, await registryIn(ctx, input), input.name)).map(viewSubagentInFull),
  }),
  tool({
    name: 'subagent_active',
    description: 'The subagents that are running.',
    input: { state_dir },
    readOnly: true,
    run: async (ctx, input) => (await verbs.activeSubagents(ctx.db, await registryIn(ctx, input))).map(viewSubagent),
  }),
  tool({
    name: 'subagent_check',
    description: 'Fails if that generation is closed or replaced. A subagent calls it before a lasting side effect.',
    input: { name, gen, state_dir },
    readOnly: true,
    run: async (ctx, input) => viewSubagent(await verbs.checkSubagent(ctx, await registryIn(ctx, input), input)),
  }),
  tool({
    name: 'subagent_watch',
    description: 'Look once, and list the subagents that have become overdue or silent since the last look.',
    input: { stale_min: z.number().optional(), state_dir },
    async run(ctx, input) {
      const events: unknown[] = [];
      const options = { staleMin: input.stale_min, interval: 0, stale: true, once: true };
      await watchRegistry(ctx, await registryIn(ctx, input), options, (row, event) => {
        events.push(viewEvent(row, event));
      });
      return events;
    },
  }),
];

function registryIn(ctx: Context, input: { state_dir?: string }): Promise<Registry> {
  return openRegistry(ctx, { stateDir: input.state_dir });
}

function idsIn(input: { agent_id?: string; session_id?: string }): { agentId?: string; sessionId?: string } {
  return { agentId: input.agent_id, sessionId: input.session_id };
}
