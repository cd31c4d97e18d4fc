import { DroverError } from '../../system/errors.ts';
import type { LaunchRequest } from '../provider.ts';
import type { JsonObject } from '../shared/json.ts';
import { allowedPrefixes, asksNothing, hookCommand, MCP_SERVER, when } from '../shared/launching.ts';

// Only events that older versions know too: an unknown name opens a dialog at start-up.
const WAKING_EVENTS = ['UserPromptSubmit', 'PermissionRequest'];
/** Claude waits for these, since the hand-back guard may answer. */
export const GUARD_EVENTS = ['SubagentStart', 'SubagentStop', 'Stop'];
export const HOOK_TIMEOUT_S = 10;
/** One of these comes before every request of a turn. A hook that times out lets its request through. */
const BRAKE_EVENTS = ['UserPromptSubmit', 'PostToolBatch'];
const BRAKE_TIMEOUT_S = 120;

/** The mode is always named. Claude's own default lets a model approve commands, and a resume forgets bypass mode. */
export function permissionMode({ permissions, noAsk, env }: LaunchRequest): string {
  if (permissions === 'sandbox') return 'bypassPermissions';
  if (permissions === 'all') {
    if (process.getuid?.() !== 0 || env.IS_SANDBOX === '1') return 'bypassPermissions';
    throw new DroverError(
      'usage',
      'Claude Code refuses --permissions all when it runs as root.',
      'Run as another user, or use --permissions edits and --allow for each command.',
      'In a throwaway container, IS_SANDBOX=1 makes Claude Code accept it.',
    );
  }
  if (noAsk) return 'dontAsk';
  return permissions === 'edits' ? 'acceptEdits' : 'default';
}

/** Settings for this launch alone. Claude adds them to the user's own. */
export function settings(request: LaunchRequest): JsonObject {
  const { permissions, noAsk, drover, metered = false } = request;
  return {
    permissions: {
      allow: [
        ...allowedPrefixes(request).map((prefix) => `Bash(${prefix}:*)`),
        ...when(request.mcp, `mcp__${MCP_SERVER}`),
        // `dontAsk` takes the place of `acceptEdits`, so edits need a rule.
        ...when(permissions === 'edits' && noAsk, 'Edit(./**)'),
      ],
      deny: when(noAsk, 'AskUserQuestion'),
    },
    ...(asksNothing(request) && { skipDangerousModePermissionPrompt: true }),
    // Its own sandbox would refuse what drover's allows, and macOS cannot nest them.
    ...(permissions === 'sandbox' && { sandbox: { enabled: false } }),
    ...(drover !== null && { hooks: hooks(drover, metered) }),
    // An agent could otherwise turn its brake off, in its project's settings.
    ...(metered && { disableAllHooks: false }),
  };
}

function hooks(drover: string, metered: boolean): JsonObject {
  const hook = (event: string, output: 'reply' | 'silent', matcher?: string, timeout = HOOK_TIMEOUT_S): unknown => {
    const command = hookCommand(drover, 'claude', event, output);
    return [{ matcher, hooks: [{ type: 'command', command, timeout, async: output === 'silent' }] }];
  };
  return {
    SessionStart: hook('SessionStart', 'reply'),
    PreToolUse: hook('PreToolUse', 'reply', 'Agent|Task'),
    ...Object.fromEntries(GUARD_EVENTS.map((event) => [event, hook(event, 'reply')])),
    ...Object.fromEntries(WAKING_EVENTS.map((event) => [event, hook(event, 'silent')])),
    ...Object.fromEntries(
      (metered ? BRAKE_EVENTS : []).map((event) => [event, hook(event, 'reply', undefined, BRAKE_TIMEOUT_S)]),
    ),
  };
}
