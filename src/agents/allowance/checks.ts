import type { Environment, Launch, Provider } from '../../providers/provider.ts';
import type { AgentSpec } from '../../store/schema.ts';
import type { Budgets } from '../../store/tables/budgets.ts';
import type { Spend } from '../../store/usage.ts';
import { type Amount, formatAmount } from '../../system/amounts.ts';
import { DroverError } from '../../system/errors.ts';
import { hasPrice, type Prices } from '../../system/prices.ts';
import { isBudgeted } from './allowance.ts';
import { inUnitOf, judgeBudget, NEAR, sizeOf } from './budgets.ts';

const WITHOUT = 'To run it with no budget, even if the config has one: --budget none --task-budget none';
const IN_TEAM = [
  'The team has a budget, from a flag or from the config, which binds every member. Choose another program.',
  'Or lift it, in `swarm create` or `swarm resume`: --budget none --task-budget none',
];

/** Refuses a launch that would have a budget which nothing holds it to. */
export function refuseUnbraked(provider: Provider, spec: AgentSpec, launch: Launch, supervised: boolean): void {
  if (!isBudgeted(spec)) return;
  const why = [
    !supervised && 'it would run here, with no watchdog. Give it a name, and --detach',
    !provider.readUsage && 'drover cannot count its tokens',
    launch.brake === undefined && 'drover cannot stop it between two requests, as it can Claude Code and Codex',
    launch.brake !== true && launch.brake,
  ].find(Boolean);
  const hints = spec.teamBudgeted ? IN_TEAM : [WITHOUT];
  if (why) throw new DroverError('usage', `a budget cannot be enforced for ${provider.title}: ${why}.`, ...hints);
}

/** A program's built-in default and its short names, such as `opus`, have a price only once a reply names the model. */
export async function refuseUnpriced(
  prices: Prices,
  { budget, taskBudget }: Budgets,
  agents: readonly { provider: Provider; spec: AgentSpec }[],
  env: Environment,
): Promise<void> {
  if (![budget, taskBudget].some((amount) => amount && 'dollars' in amount)) return;
  for (const { provider, spec } of agents) {
    const named = spec.model ?? /(?:^|\0)(?:--model|-m)[\0=]([^\0]+)/.exec(spec.args.join('\0'))?.[1];
    for (const model of [named ?? provider.configuredModel?.(spec, env), spec.fallbackModel]) {
      if (!model || provider.modelAliases?.test(model) || (await hasPrice(prices, model))) continue;
      throw new DroverError(
        'usage',
        `a budget in dollars cannot be enforced: drover has no price for the model ${JSON.stringify(model)}, which ${provider.title} would use.`,
        'Give the budget in tokens, or choose another model, or put its dollars per million tokens in the config file:',
        `prices: { ${JSON.stringify(model)}: { input: N, cached: N, output: N } }`,
      );
    }
  }
}

/** Refuses a budget that would let nothing begin. `command` takes a larger one as its last word. */
export function refuseIfSpent(who: string, amount: Amount | null | undefined, spend: Spend, command: string): void {
  const limit = judgeBudget(`${who}'s budget`, amount, spend);
  if (!amount || !limit) return;
  if ('dollars' in amount && spend.unpriced > 0)
    throw new DroverError(
      'refused',
      `${limit.why}.`,
      'Give it in tokens, or the price under `prices` in the config file.',
    );
  const used = inUnitOf(amount, spend);
  throw new DroverError(
    'refused',
    `${limit.why}: it has used ${formatAmount(like(amount, used))}.`,
    `A budget is the total, with what has been used. For as much again: ${command} ${asArgument(enoughFor(amount, used + sizeOf(amount) * NEAR))}`,
  );
}

/** That much, in the unit of `amount`. */
export function like(amount: Amount, size: number): Amount {
  return 'tokens' in amount ? { tokens: Math.round(size) } : { dollars: size };
}

/** A round budget under which `size` can be spent before work is wound down. */
export function enoughFor(amount: Amount, size: number): Amount {
  const step = Math.max(10 ** Math.floor(Math.log10(size / NEAR) - 1), 0.01);
  return like(amount, Number((Math.ceil(size / NEAR / step) * step).toPrecision(3)));
}

/** As one word that a shell leaves alone. */
export function asArgument(amount: Amount): string {
  return 'tokens' in amount ? formatAmount(amount).replace(' tokens', '') : `${amount.dollars}usd`;
}
