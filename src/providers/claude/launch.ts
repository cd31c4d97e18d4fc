import { join, resolve } from 'node:path';
import { DroverError } from '../../system/errors.ts';
import { readUserFile } from '../../system/files.ts';
import { words } from '../../system/text.ts';
import type { Launch, LaunchRequest } from '../provider.ts';
import { type Grammar, pickConversation, UserArguments, UUID } from '../shared/command-line.ts';
import { readSmall } from '../shared/files.ts';
import { formatJson, isObject, type JsonObject, mergeJson, parseJson, valueAt } from '../shared/json.ts';
import { MCP_SERVER, plainPrompt, when } from '../shared/launching.ts';
import { withSandbox } from '../shared/program-folder.ts';
import { ownersProject } from './project.ts';
import { quotaPlugin } from './quota.ts';
import { configFolder, findTranscript, transcripts } from './records.ts';
import { confine } from './sandbox.ts';
import { permissionMode, settings } from './settings.ts';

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

export async function launch(request: LaunchRequest): Promise<Launch> {
  const user = UserArguments.of(grammar, request);
  const { pick, conversation, resumed } = await pickConversation(request, user, (id) =>
    transcripts.savedState(findTranscript(request, id)),
  );
  const model = user.replaceModel(request.model);
  const prompt = user.hasPrompt ? null : plainPrompt(request.prompt);

  const project = ownersProject(request);
  const servers = {
    ...(!user.has('--strict-mcp-config') && project.servers),
    ...(request.mcp && { [MCP_SERVER]: request.mcp }),
  };

  const given = takeSettings(request, user);
  const noHooks = request.metered ? whyNoHooks(request, user, given) : null;
  const own = settings({ ...request, metered: request.metered === true && noHooks === null });
  const plugin = quotaPlugin(request);

  // Claude reads only one of each of these, so the user's own are folded into drover's.
  const files: Record<string, string> = {
    ...plugin.files,
    'settings.json': formatJson([project.settings, given, own].reduce(mergeJson)),
  };
  if (request.role !== null) files['role.md'] = [...takeRole(request, user), request.role].join('\n\n');
  if (Object.keys(servers).length > 0) files['mcp.json'] = formatJson({ mcpServers: servers });

  return withSandbox(request.permissions === 'sandbox' && confine(request, project, conversation), {
    args: [
      ...pick,
      ...when(files['mcp.json'], '--mcp-config', join(request.dir, 'mcp.json')),
      ...when(request.role !== null, '--append-system-prompt-file', join(request.dir, 'role.md')),
      ...when(!user.has('--name', '-n'), '--name', request.name),
      ...when(!user.has('--permission-mode'), '--permission-mode', permissionMode(request)),
      ...model,
      ...plugin.args,
      ...['--settings', join(request.dir, 'settings.json')],
      ...user.words,
      ...(prompt === null ? [] : ['--', prompt]),
    ],
    env: {
      DISABLE_AUTOUPDATER: '1',
      CLAUDE_CODE_DISABLE_FEEDBACK_SURVEY: '1',
      // This trusts the folder for one launch, and records nothing.
      ...((request.permissions === 'sandbox' || project.trusted) && { CLAUDE_CODE_SANDBOXED: '1' }),
    },
    files,
    ...(request.metered && { brake: noHooks ?? true }),
    conversation,
    resumed,
    takesPrompt: prompt !== null,
    takesRole: true,
  });
}

function takeSettings(request: LaunchRequest, user: UserArguments): unknown {
  const given = user.take('--settings').at(-1);
  if (given === undefined) return {};
  const inline = given.trimStart().startsWith('{');
  const parsed = parseJson(inline ? given : readUserFile(resolve(request.cwd, given), 'settings file'));
  if (isObject(parsed)) return parsed;
  throw new DroverError('usage', `--settings: ${inline ? 'the value' : given} is not a JSON object.`);
}

/** Turning hooks on for a user who has them off would start theirs too. */
function whyNoHooks({ env }: LaunchRequest, user: UserArguments, given: unknown): string | null {
  const flag = ['--bare', '--safe-mode'].find((each) => user.has(each));
  const owners = parseJson(readSmall(join(configFolder(env), 'settings.json')) ?? '');
  const isOff = [given, owners].some((each) => valueAt(each, 'disableAllHooks') === true);
  const cause = flag ?? (isOff && 'disableAllHooks');
  return cause ? `its hooks are turned off, by ${cause}` : null;
}

function takeRole(request: LaunchRequest, user: UserArguments): string[] {
  const paths = user.take('--append-system-prompt-file');
  const fromFiles = paths.map((path) => readUserFile(resolve(request.cwd, path), 'system prompt file'));
  return [...user.take('--append-system-prompt'), ...fromFiles];
}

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
