import type { Db, Subagent } from '../store/schema.ts';
import { shellLine } from '../system/shell.ts';
import { changeRow, type Registry } from './rows.ts';
import { tsvLine } from './tsv.ts';

const MAX_ATTEMPTS = 2;
const CAP_NOTE = 'the limit on attempts was reached';

/** `generations` are those of one name, oldest first. */
export function isAtCap(generations: readonly Subagent[]): boolean {
  return sinceLastDone(generations).length >= MAX_ATTEMPTS;
}

/** Tells a person, once, that the name has used up its attempts, and returns the report for them. */
export async function reportCap(tx: Db, registry: Registry, generations: readonly Subagent[]): Promise<string> {
  const attempts = sinceLastDone(generations);
  const last = attempts.at(-1);
  if (!last) return '';
  if (!last.trail.some((step) => step.startsWith(CAP_NOTE))) {
    const text = `${CAP_NOTE}: none of ${attempts.length} finished ${JSON.stringify(last.task)}`;
    await changeRow(tx, registry, last, {}, { event: 'cap', text });
  }
  const force = ['drover', 'subagent', 'spawn', ...registry.flags, '--name', last.name, '--task', last.task, '--force'];
  return [
    `subagent "${last.name}" has had ${attempts.length} attempts without finishing, which is the limit.`,
    'Do not start it again. Give the operator this report.',
    'What died:',
    ...attempts.map((row) => `  gen=${row.gen} ${row.status}, task ${row.task}${causeOf(row)}`),
    'What was tried:',
    ...attempts.map(
      ({ gen, trail }) => `  gen=${gen} ${trail.filter((step) => !step.startsWith(CAP_NOTE)).join('; ')}`,
    ),
    'Rows:',
    ...attempts.map((row) => `  ${tsvLine(row)}`),
    `A person can allow another attempt: ${shellLine(force)}`,
  ].join('\n');
}

function sinceLastDone(generations: readonly Subagent[]): readonly Subagent[] {
  return generations.slice(generations.findLastIndex(({ status }) => status === 'done') + 1);
}

function causeOf({ ending }: Subagent): string {
  return ending ? `: ${ending.cause}` : '';
}
