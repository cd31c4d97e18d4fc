import type { Context } from '../../agents/context.ts';
import { findReboundEnter } from '../../providers/keybindings.ts';
import type { Environment } from '../../providers/provider.ts';
import type { Team } from '../../store/schema.ts';

/** A warning for each of the team's programs in which Enter would not send a task. */
export function keyWarnings(ctx: Context, { settings, repo }: Team, env: Environment): string[] {
  const providers = [...settings.providers, settings.failover].flatMap((name) => (name ? ctx.provider(name) : []));
  return findReboundEnter(providers, env, repo).map(({ problem, remedy }) => `${problem} ${remedy}`);
}
