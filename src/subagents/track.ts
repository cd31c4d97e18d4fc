// The bookkeeping that a supervised parent is spared. Its program's records are the truth, and hooks only hurry a
// look at them, so a subagent that fires no hook is found and closed all the same.
import type { Context } from '../agents/context.ts';
import { loadEnvironment } from '../agents/launch/environment.ts';
import type { SubagentRecord } from '../providers/subagents.ts';
import { findAgent } from '../store/agents.ts';
import { redactorFor } from '../store/redaction.ts';
import type { Agent, Db, Subagent, SubagentEnding } from '../store/schema.ts';
import { atomically } from '../store/transaction.ts';
import type { Config } from '../system/config.ts';
import { oneLine, plainText } from '../system/text.ts';
import { type Parent, tellParent } from './advice.ts';
import { isAtCap, reportCap } from './cap.ts';
import { allowanceOf, classOf } from './classes.ts';
import { readHandback } from './handback.ts';
import { awaitsLaunch, keptPrompt, nameFor } from './naming.ts';
import { addRow, changeRow, isOpen, latestRows, listRows, registryOf, withdrawMail } from './rows.ts';

/** What the records say of each subagent, by its id. */
export type RecordsById = ReadonlyMap<string, SubagentRecord>;

interface World extends Parent {
  config: Config;
  recordsById: RecordsById;
}

type Step = (tx: Db) => Promise<unknown>;

export interface Outcome {
  status: 'done' | 'failed' | 'interrupted';
  ending: SubagentEnding | null;
  endedAt: number;
}

const MAX_OUTPUT = 8000;

/** Brings the agent's registry into line with its records, and mails it what has gone wrong. */
export async function trackSubagents(ctx: Context, agent: Agent): Promise<RecordsById> {
  const provider = ctx.provider(agent.provider);
  const registry = registryOf(agent);
  const rows = await listRows(ctx.db, registry);
  // After `/clear`, subagents of the earlier conversation still run.
  const earlier = rows.filter((row) => row.observed && isOpen(row)).map(({ sessionId }) => sessionId);
  const conversations = [...new Set([...earlier, agent.conversation])].filter((id) => id !== null);
  const source = { cwd: agent.spec.cwd, conversations };
  const records = (await provider.subagents?.list({ ...source, env: loadEnvironment(ctx.home, agent.name) })) ?? [];
  const recordsById = new Map(records.map((record) => [record.id, record]));
  const world = { agent, provider, config: ctx.config, recordsById };

  if (!nextStep(world, rows)) return recordsById;
  // A subagent's last words and its error are stored, and quoted in mail.
  const redactor = await redactorFor(ctx.db, { agent: agent.name });
  for (const { id, lastMessage, turn, ...rest } of records)
    recordsById.set(id, { ...rest, id, ...redactor.data({ lastMessage, turn }) });
  await atomically(ctx.db, async (tx) => {
    if ((await findAgent(tx, agent.name))?.generation !== agent.generation) return;
    for (;;) {
      const step = nextStep(world, await listRows(tx, registry));
      if (!step) return;
      await step(tx);
    }
  });
  return recordsById;
}

/** The first change that is due. Endings come first, so that a respawn finds its forerunner closed. */
function nextStep(world: World, rows: readonly Subagent[]): Step | null {
  const { agent, recordsById } = world;
  const now = Date.now();
  const byId = new Map(rows.toSorted((a, b) => a.spawnedAt - b.spawnedAt).map((row) => [row.agentId, row]));
  const arrival = [...recordsById.values()].find((record) => isNew(world, record, byId.get(record.id)));

  for (const row of rows.filter(isOpen)) {
    const record = recordsById.get(row.agentId ?? '');
    if (record && !row.observed) return (tx) => changeRow(tx, registryOf(agent), row, identityOf(record));
    const outcome = endOf(agent, row, record, now);
    // One that began while this one still ran is its sibling, however late both are seen.
    if (outcome && (!arrival || outcome.endedAt <= arrival.startedAt || row.parentGeneration !== agent.generation)) {
      return (tx) => close(tx, world, row, outcome);
    }
  }
  if (arrival) return (tx) => enrol(tx, world, rows, arrival, byId.get(arrival.id));

  for (const row of byId.values()) {
    const record = recordsById.get(row.agentId ?? '');
    const worksOn = record?.turn.outcome === 'running' && record.progressAt > (row.endedAt ?? now);
    if (row.status === 'fenced' && worksOn && !row.told.unfenced) return (tx) => warnUnfenced(tx, world, row);
  }
  for (const row of latestRows(rows)) {
    if (row.status !== 'interrupted' || row.told.reset || (row.ending?.resetsAt ?? Infinity) > now) continue;
    return async (tx) => {
      await changeRow(tx, registryOf(agent), row, { told: { ...row.told, reset: true } });
      // A parent that the same limit held up hears of the ending only now, and once is enough.
      await tellParent(tx, world, row, { kind: 'RESET' }, agent.state === 'capped' || agent.wanted !== 'running');
    };
  }
  return null;
}

/** It has no row yet, or has been resumed since its row was closed. A fenced one never comes back. */
function isNew({ agent, config }: World, record: SubagentRecord, row: Subagent | undefined): boolean {
  if (row) return row.observed && row.status !== 'fenced' && isResumed(record, row);
  if (record.progressAt < Date.now() - config.timings.journal) return false;
  // An adopted agent may have a subagent that hung before drover came. A resumed conversation has only dead ones.
  return record.progressAt >= agent.createdAt || (record.turn.outcome === 'running' && agent.background);
}

function isResumed(record: SubagentRecord, row: Subagent): boolean {
  return row.endedAt !== null && record.startedAt > row.endedAt && record.startedAt > row.spawnedAt;
}

function endOf(agent: Agent, row: Subagent, record: SubagentRecord | undefined, now: number): Outcome | null {
  const outcome = record ? outcomeOf(record) : null;
  const relaunched = row.parentGeneration !== agent.generation;
  const orphaned = relaunched || ['exited', 'stopped', 'lost'].includes(agent.state);
  // A program that is told to quit stops its subagents, and one that resumes may write them off.
  const endedByRelaunch =
    relaunched && outcome !== null && outcome.ending !== null && outcome.endedAt >= agent.launchedAt;
  return orphaned && (!outcome || endedByRelaunch) ? lostOutcome(record, now) : outcome;
}

async function close(tx: Db, world: World, open: Subagent, outcome: Outcome): Promise<void> {
  const { status, ending } = outcome;
  const text = ending ? `${status}: ${ending.cause}` : 'finished';
  const row = await changeRow(tx, registryOf(world.agent), open, outcome, { event: status, text });
  if (!ending) return;
  const guarded = tx.selectFrom('handbacks').select('stage').where('agentId', '=', row.agentId);
  // The guard tells the parent of a hand-back that it saw, and what was stopped on purpose stays stopped.
  const filed =
    ending.kind === 'stopped' ||
    world.agent.wanted !== 'running' ||
    (ending.kind === 'incomplete' && (await guarded.executeTakeFirst()) !== undefined);
  const kind = ending.kind === 'incomplete' ? 'INCOMPLETE' : status === 'failed' ? 'FAILED' : 'INTERRUPTED';
  await tellParent(tx, world, row, { kind }, filed);
}

async function enrol(
  tx: Db,
  world: World,
  rows: readonly Subagent[],
  record: SubagentRecord,
  resumed: Subagent | undefined,
): Promise<void> {
  const { agent, config } = world;
  const registry = registryOf(agent);
  const ownName = resumed && latestRows(rows).includes(resumed) ? resumed.name : null;
  const name = ownName ?? nameFor(rows, record.description, record.prompt);
  const last = rows.findLast((row) => row.name === name);
  if (last && awaitsLaunch(last)) {
    await changeRow(tx, registry, last, identityOf(record));
    return;
  }
  if (last && isOpen(last)) {
    const happening = { event: 'fence', text: 'fenced for a respawn' } as const;
    await warnUnfenced(tx, world, await changeRow(tx, registry, last, { status: 'fenced' }, happening));
  } else if (last) {
    await withdrawMail(tx, last, /FAILED|INTERRUPTED|INCOMPLETE|RESET/);
    await tx.deleteFrom('handbacks').where('agentId', '=', last.agentId).where('at', '<', record.startedAt).execute();
  }

  const generations = await listRows(tx, registry, name);
  const overLimit = isAtCap(generations);
  if (overLimit) await reportCap(tx, registry, generations);
  const kind = classOf(record.description);
  const beforeLaunch = record.progressAt >= agent.createdAt && record.progressAt < agent.launchedAt;
  const fields = {
    ...identityOf(record),
    name,
    gen: (last?.gen ?? 0) + 1,
    class: kind,
    task: oneLine(record.description, 200) || name,
    spawnedAt: record.startedAt,
    deadlineAt: record.startedAt + allowanceOf(config, kind),
    parentGeneration: agent.generation - Number(beforeLaunch),
  };
  const row = await addRow(tx, registry, fields, { event: 'spawn', text: resumed ? 'resumed' : 'started' });
  if (overLimit) await tellParent(tx, world, row, { kind: 'OVER_LIMIT' });
}

async function warnUnfenced(tx: Db, world: World, row: Subagent): Promise<void> {
  await changeRow(tx, registryOf(world.agent), row, { told: { ...row.told, unfenced: true } });
  await tellParent(tx, world, row, { kind: 'UNFENCED' });
}

function identityOf({ id, conversation, transcript, prompt }: SubagentRecord): Partial<Subagent> {
  return { observed: true, agentId: id, sessionId: conversation, transcript, prompt: keptPrompt(prompt) };
}

/** How a subagent ended, by its records; null while it runs. A turn that ends with work left over is not `done`. */
function outcomeOf(record: SubagentRecord): Outcome | null {
  const { turn } = record;
  const unfinished = (status: Outcome['status'], kind: SubagentEnding['kind'], cause: string): Outcome => {
    const resetsAt = turn.outcome === 'capped' ? turn.resetsAt : null;
    const ending = { kind, cause: oneLine(cause, 300), resetsAt, output: outputOf(record) };
    return { status, endedAt: turn.at, ending };
  };
  switch (turn.outcome) {
    case 'running':
      return null;
    case 'capped':
      return unfinished('interrupted', 'capped', turn.message);
    case 'failed':
      return unfinished(turn.errorKind === 'passing' ? 'interrupted' : 'failed', 'error', turn.message);
    case 'interrupted':
      return unfinished('failed', 'stopped', 'it was stopped on purpose');
    case 'finished': {
      const { verdict, remains } = readHandback(record.lastMessage ?? '');
      if (verdict === 'complete') return { status: 'done', ending: null, endedAt: turn.at };
      return unfinished('failed', 'incomplete', `it handed back with work left: ${remains}`);
    }
  }
}

function lostOutcome(record: SubagentRecord | undefined, now: number): Outcome {
  const cause = "it was lost when its parent's process ended";
  const ending: SubagentEnding = { kind: 'lost', cause, resetsAt: null, output: outputOf(record) };
  return { status: 'interrupted', endedAt: now, ending };
}

function outputOf(record: SubagentRecord | undefined): string | null {
  return record?.lastMessage ? plainText(record.lastMessage).slice(-MAX_OUTPUT) : null;
}
