import { DroverError } from '../system/errors.ts';
import { checkName } from '../system/names.ts';
import type { Agent, Db, Workplace } from './schema.ts';

export async function findAgent(db: Db, name: string): Promise<Agent | null> {
  const query = db.selectFrom('agents').selectAll().where('name', '=', name).where('wanted', '!=', 'removed');
  return (await query.executeTakeFirst()) ?? null;
}

export async function getAgent(db: Db, name: string): Promise<Agent> {
  const agent = await findAgent(db, checkName(name, 'agent'));
  if (!agent) throw new DroverError('usage', `there is no agent named "${name}".`, 'List them: drover status');
  return agent;
}

export async function listAgents(db: Db, filter: { host?: string; team?: string } = {}): Promise<Agent[]> {
  let query = db.selectFrom('agents').selectAll().where('wanted', '!=', 'removed');
  if (filter.host !== undefined) query = query.where('host', '=', filter.host);
  if (filter.team === undefined) return query.orderBy('name').execute();
  return (await query.where('team', '=', filter.team).orderBy('name').execute()).sort(bySlot);
}

/** The workspace that `spawn --worktree` gave the agent, if it is in one. */
export function ownWorkspace({ team, spec: { workplace } }: Pick<Agent, 'team' | 'spec'>): Workplace | null {
  return team === null && workplace?.kind === 'clone' ? workplace : null;
}

/** A team's leader, then its workers, then its reviewer. */
export function bySlot(a: Pick<Agent, 'slot'>, b: Pick<Agent, 'slot'>): number {
  const [left, right] = [a.slot ?? 0, b.slot ?? 0];
  return Number(left < 0) - Number(right < 0) || left - right;
}

/** The fields that only agents/state.ts writes. */
export type StateField = 'wanted' | 'pending' | 'generation' | 'state' | 'reason' | 'since' | 'resetsAt' | 'background';

/** Changes the agent only if it is still in that generation. False when it is not. */
export async function updateAgent(
  db: Db,
  agent: Pick<Agent, 'name' | 'generation'>,
  changes: Partial<Agent & Record<StateField, never>>,
): Promise<boolean> {
  const { numUpdatedRows } = await db
    .updateTable('agents')
    .set(changes)
    .where('name', '=', agent.name)
    .where('generation', '=', agent.generation)
    .executeTakeFirstOrThrow();
  return numUpdatedRows > 0;
}
