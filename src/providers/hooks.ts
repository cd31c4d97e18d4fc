import { hooks as claude } from './claude/hooks.ts';
import { hooks as codex } from './codex/hooks.ts';
import { hooks as copilot } from './copilot/hooks.ts';
import type { Hooks } from './provider.ts';

/** For any program that the config describes. Its one hook comes before each request, and prints plain text. */
const declared: Hooks = { readHook: () => ({ before: 'request', takesMail: true }), hookReply: (_event, text) => text };

/** By provider. An agent waits for its hooks, so they are spared loading the config and the rest of every provider. */
export const HOOKS: ReadonlyMap<string, Hooks> = new Map(Object.entries({ claude, codex, copilot, declared }));
