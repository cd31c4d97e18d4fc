import type { Agent, Db } from '../store/schema.ts';
import { isOpen, labelOf, latestRows, listRows, registryOf } from './rows.ts';

/** What a parent whose context was rebuilt must know, so that it starts no duplicates; null when nothing runs. */
export async function subagentRoster(db: Db, agent: Agent): Promise<string | null> {
  const rows = latestRows(await listRows(db, registryOf(agent)));
  const running = rows.filter((row) => isOpen(row) && row.parentGeneration === agent.generation);
  if (running.length === 0) return null;
  return [
    'These background subagents of yours are still running. Do not start them again:',
    ...running.map((row) => `- ${labelOf(row)}${row.agentId ? `, id ${row.agentId}` : ''}: ${row.task}`),
  ].join('\n');
}
