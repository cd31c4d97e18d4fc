import type { Context } from '../../../agents/context.ts';
import type { Environment, Provider } from '../../../providers/provider.ts';
import { findProgram } from '../../../system/environment.ts';

/**
 * The program that was `asked` for. With no name, it is an installed one from a vendor that no worker has, since a model
 * overlooks what it would have written itself. Failing that, it is the first worker's.
 */
export async function chooseReviewer(
  ctx: Pick<Context, 'provider' | 'providers'>,
  asked: string | true,
  workers: readonly { provider: string }[],
  env: Environment,
  fitsBudget: (provider: string) => Promise<boolean>,
): Promise<{ reviewer: string; warning?: string }> {
  if (asked !== true) return { reviewer: ctx.provider(asked).name };
  const vendorOf = ({ vendor, name }: Provider): string => vendor ?? name;
  const theirs = workers.map(({ provider }) => vendorOf(ctx.provider(provider)));
  // A program with no vendor of its own may run the workers' very model.
  const doubt = ({ vendor, testedVersion }: Provider): number => (testedVersion === null ? 2 : vendor ? 0 : 1);
  const others = [...ctx.providers.values()]
    .filter((each) => each.program && findProgram(each.program, env.PATH ?? '') && !theirs.includes(vendorOf(each)))
    .sort((a, b) => doubt(a) - doubt(b));
  for (const { name } of others) if (await fitsBudget(name)) return { reviewer: name };
  const reviewer = workers[0]?.provider ?? '';
  const lack = others.length > 0 ? 'can be held to the budget' : 'is installed';
  const warning = `No program of another vendor than the workers' ${lack}, so ${reviewer} reviews too, in conversations of its own.`;
  return { reviewer, warning };
}
