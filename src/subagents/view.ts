import type { Agent, Db, Subagent } from '../store/schema.ts';
import { isoTime } from '../system/clock.ts';
import type { SubagentEvent } from './assess.ts';
import { inMinutes } from './input.ts';
import { isOpen, latestRows, registryOf } from './rows.ts';

type AsStored = 'name' | 'gen' | 'status' | 'agentId' | 'sessionId' | 'class' | 'task' | 'extensions' | 'transcript';

export interface SubagentView extends Pick<Subagent, AsStored> {
  /** What its parent was last warned of, while that still holds. */
  flag: 'overdue' | 'stale' | null;
  spawnedAt: string;
  deadlineAt: string;
  endedAt: string | null;
  cause: string | null;
  resetsAt: string | null;
}

/** How long `status` goes on showing a subagent that has ended. */
const SHOWN_MS = 3_600_000;

export function viewSubagent(row: Subagent): SubagentView {
  const { name, gen, status, agentId, sessionId, task, extensions, transcript, told, ending } = row;
  const flag = told.overdue === row.deadlineAt ? 'overdue' : told.stale === undefined ? null : 'stale';
  return {
    name,
    gen,
    status,
    flag: isOpen(row) ? flag : null,
    agentId,
    sessionId,
    class: row.class,
    task,
    spawnedAt: isoTime(row.spawnedAt),
    deadlineAt: isoTime(row.deadlineAt),
    endedAt: isoTime(row.endedAt),
    extensions,
    transcript,
    cause: ending?.cause ?? null,
    resetsAt: isoTime(ending?.resetsAt ?? null),
  };
}

/** With all that the next attempt needs to go on from. */
export function viewSubagentInFull(
  row: Subagent,
): SubagentView & Pick<Subagent, 'prompt' | 'trail'> & { output: string | null } {
  return { ...viewSubagent(row), prompt: row.prompt, output: row.ending?.output ?? null, trail: row.trail };
}

export function viewEvent({ name, gen, task }: Subagent, { kind, idleMs, retry }: SubagentEvent): object {
  const idleMin = idleMs === undefined ? null : inMinutes(idleMs);
  return { event: `AGENT_${kind}`, name, gen, task, idleMin, retry: retry ?? null, at: isoTime(Date.now()) };
}

/** By agent: the newest generation of each of its subagents that is open or ended lately. */
export async function subagentsByParent(db: Db, agents: readonly Agent[]): Promise<Map<string, SubagentView[]>> {
  const rows = await db
    .selectFrom('subagents')
    .selectAll()
    .where('parent', 'is not', null)
    .where((where) => where.or([where('endedAt', 'is', null), where('endedAt', '>', Date.now() - SHOWN_MS)]))
    .orderBy('name')
    .orderBy('gen')
    .execute();
  return new Map(
    agents.map((agent) => {
      const { key } = registryOf(agent);
      return [agent.name, latestRows(rows.filter(({ registry }) => registry === key)).map(viewSubagent)];
    }),
  );
}
