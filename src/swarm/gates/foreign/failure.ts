import type { Context } from '../../../agents/context.ts';
import { lastLines } from '../../../system/text.ts';
import type { Change, Ruling } from '../gate.ts';
import { nameOf } from '../results/result.ts';
import { verifyCommit } from '../runs/verify.ts';
import { fails } from '../tests/compare.ts';
import { failing, rejection } from '../tests/trial.ts';

/** Rejects a merge of `onto` and `foreign` that fails verify as neither does by itself. Null if it does no worse. */
export async function findNewFailure(
  ctx: Context,
  { team, onto, commit, purpose }: Change,
  foreign: string,
): Promise<Exclude<Ruling, { kind: 'pass' | 'pending' }> | null> {
  const merged = await verifyCommit(ctx, team, commit, purpose);
  if (merged.status !== 'fail') return null;
  const sides = [await verifyCommit(ctx, team, foreign, purpose), await verifyCommit(ctx, team, onto, purpose)];
  if (merged.inconclusive && sides.some(({ inconclusive }) => inconclusive))
    return { kind: 'error', why: `verify cannot be run on one side of the merge: ${lastLines(merged.output, 1)}` };
  const known = new Set(sides.flatMap(({ tests = [] }) => tests.filter(fails).map(nameOf)));
  const broken = (merged.tests ?? []).filter((test) => fails(test) && !known.has(nameOf(test)));
  if (broken.length === 0 && !merged.inconclusive && sides.some(({ status }) => status === 'fail')) return null;
  return rejection(`\`${team.settings.verifyCommand}\` fails on the two sides together`, failing(broken), merged);
}
