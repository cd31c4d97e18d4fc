import { createHash } from 'node:crypto';
import { join } from 'node:path';
import type { LaunchRequest } from '../provider.ts';
import type { UserArguments } from '../shared/command-line.ts';
import { readSmall } from '../shared/files.ts';
import { holdingHookCommand, hookCommand } from '../shared/launching.ts';
import type { Toml } from '../shared/toml.ts';
import { codexHome } from './records.ts';

/** The hook that holds a request back is ended by an interrupt, and must not time out before one comes. */
const HOLD_S = 30 * 86_400;

/**
 * The overrides that give a launch drover's hooks, and the `hooks.state` that trusts just those. Codex would otherwise
 * open a dialog to have them reviewed, and the flag that skips it would trust the repository's hooks too.
 */
export function brakeHooks(drover: string): { overrides: Record<string, Toml>; state: [string, Toml][] } {
  const hooks = [
    ['PreModelRequest', holdingHookCommand(drover, 'codex', 'PreModelRequest'), HOLD_S],
    ['PostToolUse', hookCommand(drover, 'codex', 'PostToolUse', 'reply'), 10],
  ] as const;
  const overrides: Record<string, Toml> = { 'features.hooks': true };
  const state = hooks.map(([event, command, timeout]): [string, Toml] => {
    // An approval is the hash of this JSON, with its keys in this order.
    const handler = { async: false, command, timeout, type: 'command' };
    const name = event.replace(/\B[A-Z]/g, '_$&').toLowerCase();
    const hash = createHash('sha256').update(JSON.stringify({ event_name: name, hooks: [handler] }));
    overrides[`hooks.${event}`] = [{ hooks: [handler] }];
    return [
      `/<session-flags>/config.toml:${name}:0:0`,
      { enabled: true, trusted_hash: `sha256:${hash.digest('hex')}` },
    ];
  });
  return { overrides, state };
}

/** Why those hooks would not run, or null. Turning hooks on for a user who has them off would start theirs too. */
export function whyNoHooks({ env }: LaunchRequest, user: UserArguments): string | null {
  const given = user.values('-c', '--config');
  const settings = [readSmall(join(codexHome(env), 'config.toml')) ?? '', ...given];
  const isOff =
    user.values('--disable').some((feature) => /^(codex_)?hooks$/.test(feature)) ||
    settings.some((text) => /^\s*(features\.)?(codex_)?hooks\s*=\s*false/m.test(text));
  if (isOff) return 'its hooks are turned off';
  const replaces = given.some((text) => /^\s*hooks(\.PreModelRequest|\.state)?\s*=/.test(text));
  return replaces ? "a -c option would replace drover's hook" : null;
}
