import { isObject, type JsonObject, parseJson } from '../shared/json.ts';

/** `--settings` without what can approve a command. Null for a file, which may say anything by the next launch. */
export function harmlessSettings(given: string): string | null {
  const settings = parseJson(given);
  if (!isObject(settings)) return null;
  const { permissions, hooks, sandbox } = settings;
  const rest = JSON.stringify({
    ...without(settings, 'agent', 'enabledPlugins'),
    ...(isObject(permissions) && { permissions: without(permissions, 'allow', 'defaultMode') }),
    ...(isObject(hooks) && { hooks: without(hooks, 'PreToolUse', 'PermissionRequest') }),
    // Left alone, Claude Code runs whatever its own sandbox confines.
    ...(isObject(sandbox) && { sandbox: { ...sandbox, autoAllowBashIfSandboxed: false } }),
  });
  return rest === JSON.stringify(settings) ? given : rest;
}

function without(object: JsonObject, ...keys: string[]): JsonObject {
  return Object.fromEntries(Object.entries(object).filter(([key]) => !keys.includes(key)));
}
