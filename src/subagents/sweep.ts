import type { Context } from '../agents/context.ts';
import type { Agent, Db, Subagent } from '../store/schema.ts';
import { tellParent } from './advice.ts';
import type { Limits, SubagentEvent } from './assess.ts';
import { registryOf } from './rows.ts';
import { scanRegistry } from './scan.ts';
import { trackSubagents } from './track.ts';

/** A look at one agent's subagents. An event is found only once, so whoever looks, it reaches the agent as mail. */
export async function sweepSubagents(
  ctx: Context,
  agent: Agent,
  limits: Partial<Limits>,
  print?: (row: Subagent, event: SubagentEvent) => void,
): Promise<{ hasRows: boolean }> {
  const recordsById = await trackSubagents(ctx, agent);
  const parent = { agent, provider: ctx.provider(agent.provider) };
  return scanRegistry(ctx, {
    registry: registryOf(agent),
    limits: { ...ctx.config.subagents, graceFrom: 0, ...limits },
    recordsById,
    async report(tx, row, event) {
      await tellParent(tx, parent, row, event);
      print?.(row, event);
    },
  });
}

export async function parentsOfOpenRows(db: Db): Promise<Set<string | null>> {
  const rows = await db.selectFrom('subagents').select('parent').distinct().where('endedAt', 'is', null).execute();
  return new Set(rows.map(({ parent }) => parent));
}

/** A `--state-dir` keeps its rows, as its `agents.tsv` would have. */
export async function pruneSubagents(db: Db, before: number): Promise<void> {
  await db.deleteFrom('subagents').where('parent', 'is not', null).where('endedAt', '<', before).execute();
  await db.deleteFrom('handbacks').where('at', '<', before).execute();
}
