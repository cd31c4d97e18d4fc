import { type Grammar, UUID } from '../shared/command-line.ts';
import { isObject, type JsonObject, parseJson } from '../shared/json.ts';
import { words } from '../shared/launching.ts';

export const grammar: Grammar = {
  // The native installer names the binary after its version.
  executable: /(^|\/)(claude(\.exe)?|claude\/versions\/\d[^/]*|claude-code\/cli(-wrapper)?\.c?js)$/,
  switches: words(`--allow-dangerously-skip-permissions --ax-screen-reader --bare --brief --chrome --no-chrome -c
    --continue --dangerously-skip-permissions --disable-slash-commands --exclude-dynamic-system-prompt-sections
    --fork-session --ide --restricted --safe-mode --strict-mcp-config --tmux --verbose`),
  lists: words(`--add-dir --allowedTools --allowed-tools --betas --disallowedTools --disallowed-tools --file
    --mcp-config --tools`),
  conversation: ['--session-id', '-r', '--resume', '-c', '--continue', '--from-pr', '--teleport'],
  fork: ['--fork-session'],
  once: ['-w', '--worktree', '--tmux'],
  permissions: words(`--dangerously-skip-permissions --allow-dangerously-skip-permissions --permission-mode
    --permission-prompts --allowedTools --allowed-tools`),
  mayGrant: words('--settings --managed-settings --agent --agents --plugin-dir --plugin-url --permission-prompt-tool'),
  harmless: (option, value) => (option === '--settings' ? harmlessSettings(value) : null),
  notInteractive: words(`-p --print --bg --background -h --help -v --version agents attach auth doctor gateway install
    logs mcp plugin plugins setup-token update upgrade`),
  id: UUID,
};

/** `--settings` without what can approve a command. Null for a file, which may say anything by the next launch. */
function harmlessSettings(given: string): string | null {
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
