import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import type { Context } from '../agents/context.ts';
import { getAgent } from '../store/agents.ts';
import { atomically } from '../store/transaction.ts';
import { DroverError, hasCode, messageOf } from '../system/errors.ts';
import { readIfExists, writeWhole } from '../system/files.ts';
import { absolutePath } from './input.ts';
import { addRow, isOpen, labelOf, listRows, type Registry, registryOf } from './rows.ts';
import { trackSubagents } from './track.ts';
import { readTsv } from './tsv.ts';

const MARK = 'drover-registry';

/** With neither, it is the calling agent's own. */
export interface RegistryChoice {
  stateDir?: string;
  parent?: string;
}

/** Finds or makes the registry, and brings it up to date with its `agents.tsv` or its parent's records. */
export async function openRegistry(ctx: Context, { stateDir, parent }: RegistryChoice): Promise<Registry> {
  if (stateDir !== undefined && parent !== undefined) {
    throw new DroverError('usage', '--state-dir and --parent each name a registry. Give only one.');
  }
  if (stateDir !== undefined) return openFolder(ctx, stateDir);
  const name = parent ?? ctx.caller?.name;
  if (name === undefined) {
    throw new DroverError(
      'usage',
      'name the registry with --state-dir DIR.',
      'Use one folder for each parent, such as logs/agent-liveness/<session-id>.',
      'For an agent that drover supervises, use --parent NAME.',
    );
  }
  const agent = await getAgent(ctx.db, name);
  // Records that cannot be read leave the rows as they are.
  if (agent.host === ctx.home.host) await trackSubagents(ctx, agent).catch(() => {});
  return registryOf(agent);
}

/** The registry that its folder holds now. A folder that is gone, or cannot be read, leaves it as it was. */
export async function reopenFolder(ctx: Context, registry: Registry): Promise<Registry> {
  const [, dir] = registry.flags;
  return existsSync(join(dir, MARK)) ? openFolder(ctx, dir).catch(() => registry) : registry;
}

async function openFolder(ctx: Context, given: string): Promise<Registry> {
  if (given.trim() === '') throw new DroverError('usage', '--state-dir is empty.');
  const dir = inFolder(given, () => {
    const path = absolutePath(given);
    mkdirSync(path, { recursive: true });
    return realpathSync(path);
  });
  const tsv = join(dir, 'agents.tsv');
  const imported = existsSync(tsv) ? readTsv(tsv) : [];
  return atomically(ctx.db, async (tx) => {
    const { host } = ctx.home;
    const key = `dir:${inFolder(given, () => markOf(dir))}:${dir}`;
    const registry: Registry = { key, host, parent: null, flags: ['--state-dir', dir] };
    const known = new Set(imported.length > 0 ? (await listRows(tx, registry)).map(labelOf) : []);
    for (const row of imported.filter((each) => !known.has(labelOf(each)))) {
      const endedAt = isOpen({ status: row.status ?? 'running' }) ? null : Date.now();
      const transcript = row.transcript && absolutePath(row.transcript);
      const happening = { event: 'import', text: `imported from agents.tsv as ${row.status}` } as const;
      await addRow(tx, registry, { ...row, transcript, endedAt }, happening);
    }
    return registry;
  });
}

/** The rows are in the store. This mark makes a folder that was deleted and made again a new registry. */
function markOf(dir: string): string {
  const path = join(dir, MARK);
  const mark = readIfExists(path)?.trim() || null;
  if (mark !== null) return mark;
  const fresh = randomUUID();
  writeWhole(path, `${fresh}\n`, 0o644);
  return fresh;
}

function inFolder<T>(dir: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    const why = hasCode(error, 'EEXIST', 'ENOTDIR') ? 'it is not a folder' : messageOf(error);
    throw new DroverError('usage', `cannot keep a registry in ${dir}: ${why}.`);
  }
}
