import { hooks as claude } from './claude/hooks.ts';
import { hooks as copilot } from './copilot/hooks.ts';
import type { Hooks } from './provider.ts';

/** By provider. An agent waits for its hooks, so they are spared loading the config and the rest of every provider. */
export const HOOKS: ReadonlyMap<string, Hooks> = new Map(Object.entries({ claude, copilot }));
