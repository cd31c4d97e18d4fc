import type { GuardedStep } from '../providers/subagents.ts';
import type { Agent, Db } from '../store/schema.ts';
import { atomically } from '../store/transaction.ts';
import { oneLine } from '../system/text.ts';
import { isAtCap, reportCap } from './cap.ts';
import { readHandback } from './handback.ts';
import { awaitsLaunch, nameFor } from './naming.ts';
import { listRows, registryOf } from './rows.ts';

type StepOf<Kind> = Extract<GuardedStep, { kind: Kind }>;

/**
 * Why the step may not be taken, or null to allow it. `parent` is null for a program that drover does not supervise.
 * A refusal is stored before it is given, and is never given twice running, so none can loop.
 */
export function guardStep(db: Db, parent: Agent | null, step: GuardedStep): Promise<string | null> {
  return atomically(db, async (tx) => {
    switch (step.kind) {
      case 'launch':
        return parent && guardLaunch(tx, parent, step);
      case 'resume':
        await forget(tx, step);
        return null;
      case 'hand-back':
        return guardHandback(tx, step);
      case 'stop':
        return step.again ? null : guardStop(tx, step);
    }
  });
}

async function guardLaunch(tx: Db, parent: Agent, step: StepOf<'launch'>): Promise<string | null> {
  const registry = registryOf(parent);
  const rows = await listRows(tx, registry);
  const name = nameFor(rows, step.description, step.prompt);
  const generations = rows.filter((row) => row.name === name);
  const last = generations.at(-1);
  if (!last || awaitsLaunch(last)) return null;
  if (isAtCap(generations)) return reportCap(tx, registry, generations);
  await forget(tx, { conversation: step.conversation, id: last.agentId ?? '' });
  return null;
}

async function guardHandback(tx: Db, step: StepOf<'hand-back'>): Promise<string | null> {
  const { verdict, remains } = readHandback(step.message);
  const before = await forget(tx, step);
  if (verdict === 'complete') return null;
  const sendBack = verdict === 'pending' && !step.again && before !== 'returned';
  await tx
    .insertInto('handbacks')
    .values({
      sessionId: step.conversation,
      agentId: step.id,
      label: oneLine(step.label, 100),
      remains: oneLine(remains, 500),
      stage: sendBack ? 'returned' : 'waiting',
      at: Date.now(),
    })
    .execute();
  if (!sendBack) return null;
  return [
    `You are ending your turn, but your message promises more work: ${JSON.stringify(oneLine(remains, 200))}`,
    'Your parent will take that message as your final result. Do one of these now:',
    '- Finish the work, waiting for what you started, and give your whole report again, ending in: STATUS: COMPLETE',
    '- Or give your report so far, ending in: STATUS: INCOMPLETE — <what remains>',
  ].join('\n');
}

async function guardStop(tx: Db, { conversation }: StepOf<'stop'>): Promise<string | null> {
  const waiting = await tx
    .updateTable('handbacks')
    .set({ stage: 'surfaced' })
    .where('sessionId', '=', conversation)
    .where('stage', '=', 'waiting')
    .returningAll()
    .execute();
  if (waiting.length === 0) return null;
  return [
    ...waiting.map(({ label, agentId, remains }) => `HANDBACK_INCOMPLETE ${label} (${agentId}): ${remains}`),
    'That work was handed back unfinished. Before you stop, resume the subagent, do the rest yourself, or tell the user',
    'what is left. If you have done so already, just stop. This notice is automatic, and will not be repeated.',
  ].join('\n');
}

/** Returns the stage that the subagent's hand-back had reached. */
async function forget(tx: Db, { conversation, id }: { conversation: string; id: string }): Promise<string | undefined> {
  const row = await tx
    .deleteFrom('handbacks')
    .where('sessionId', '=', conversation)
    .where('agentId', '=', id)
    .returning('stage')
    .executeTakeFirst();
  return row?.stage;
}
