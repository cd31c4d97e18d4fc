import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { identify } from '../../system/processes.ts';
import { words } from '../../system/text.ts';
import type { Environment, Launch, LaunchRequest } from '../provider.ts';
import { type Grammar, pickConversation, UserArguments, UUID } from '../shared/command-line.ts';
import { namesIn } from '../shared/files.ts';
import { formatJson } from '../shared/json.ts';
import {
  allowedPrefixes,
  asksNothing,
  extended,
  hookCommand,
  MCP_SERVER,
  plainPrompt,
  usersValue,
  when,
} from '../shared/launching.ts';
import { withSandbox } from '../shared/program-folder.ts';
import { hasChangedMode, savedStateOf, sessionFolder } from './records.ts';
import { confine, ownerTrusts } from './sandbox.ts';

export const grammar: Grammar = {
  executable: /(^|\/)(copilot|copilot\/(npm-loader|index)\.js)$/,
  switches: words(`--allow-all --allow-all-mcp-server-instructions --allow-all-paths --allow-all-tools --allow-all-urls
    --assisted-approval --autopilot --banner --continue --disable-builtin-mcps --disable-client-telemetry
    --disallow-temp-dir --enable-all-github-mcp-tools --experimental --fleet --no-ask-user --no-auto-update --no-color
    --no-custom-instructions --no-mouse --no-remote --plain-diff --plan --remote --screen-reader --yolo`),
  lists: words('--allow-tool --allow-url --available-tools --deny-tool --deny-url --excluded-tools --secret-env-vars'),
  conversation: ['--session-id', '-r', '--resume', '--continue', '--connect'],
  once: ['-i', '--interactive', '--fleet', '-n', '--name'],
  permissions: words(`--allow-all --yolo --allow-all-tools --allow-all-paths --allow-all-urls --allow-tool --allow-url
    --assisted-approval --autopilot --mode`),
  mayGrant: ['--agent', '--plugin-dir', '--config-dir'],
  notInteractive: words('-p --prompt --acp -h --help -v --version config help init login mcp plugin update version'),
  id: UUID,
};

const INSTRUCTIONS = 'COPILOT_CUSTOM_INSTRUCTIONS_DIRS';

export async function launch(request: LaunchRequest): Promise<Launch> {
  const { dir, drover, env, mcp, role } = request;
  const user = UserArguments.of(grammar, request);
  const { pick, conversation, resumed } = await pickConversation(request, user, (id) => savedStateOf(env, id));
  // A sandbox can write in that folder, so drover does not. Its locks name pids that no other process can see.
  if (resumed && conversation && request.permissions !== 'sandbox') removeStaleLocks(env, conversation);
  const model = user.replaceModel(request.model);
  const asks = !asksNothing(request) && !user.has('--allow-all', '--yolo', '--assisted-approval');
  const mustAskAgain = resumed && asks && (await hasChangedMode(env, conversation));
  const prompt = user.hasPrompt || mustAskAgain ? null : plainPrompt(request.prompt);
  // The variable is a list of folders with commas between them.
  const takesRole = !dir.includes(',');
  const folders = [usersValue(env, INSTRUCTIONS), ...when(role !== null && takesRole, join(dir, 'role'))];
  return withSandbox(request.permissions === 'sandbox' && confine(request), {
    args: [
      ...pick,
      ...permissions(request, user),
      ...model,
      ...when(drover, '--plugin-dir', join(dir, 'plugin')),
      ...when(mcp, '--additional-mcp-config', `@${join(dir, 'mcp.json')}`),
      ...user.words,
      ...when(prompt !== null, `--interactive=${prompt}`),
      // A resumed session comes back in the mode that it was left in, and no option overrides that.
      ...when(mustAskAgain, '--interactive=/permissions default'),
    ],
    env: {
      COPILOT_AUTO_UPDATE: 'false',
      ...extended(env, INSTRUCTIONS, folders.filter(Boolean).join(',')),
    },
    files: {
      ...(role !== null && { 'role/drover.instructions.md': role }),
      ...(mcp && { 'mcp.json': formatJson({ mcpServers: { [MCP_SERVER]: { type: 'local', ...mcp, tools: ['*'] } } }) }),
      ...(drover !== null && plugin(drover)),
    },
    conversation,
    resumed,
    takesPrompt: prompt !== null,
    takesRole,
    trustCarried: request.origin !== null && ownerTrusts(env, request.origin),
  });
}

function permissions(request: LaunchRequest, user: UserArguments): string[] {
  const tools = [
    ...when(request.permissions === 'edits', 'write'),
    // Copilot sees a subcommand only in tools that it knows, such as git and npm. Any other longer prefix still asks.
    ...allowedPrefixes(request).map((prefix) => `shell(${prefix}:*)`),
    ...when(request.mcp, MCP_SERVER),
  ];
  return [
    ...when(asksNothing(request) && !user.has('--allow-all'), '--allow-all'),
    ...tools.map((tool) => `--allow-tool=${tool}`),
    // This only removes the question tool. Copilot has no mode that refuses a command instead of asking.
    ...when(request.noAsk && !user.has('--no-ask-user'), '--no-ask-user'),
  ];
}

function plugin(drover: string): Record<string, string> {
  const hook = (event: string, output: 'reply' | 'silent'): unknown => [
    { type: 'command', bash: hookCommand(drover, 'copilot', event, output), timeoutSec: 10 },
  ];
  const hooks = {
    sessionStart: hook('sessionStart', 'reply'),
    notification: hook('notification', 'silent'),
    agentStop: hook('agentStop', 'reply'),
    subagentStart: hook('subagentStart', 'silent'),
    subagentStop: hook('subagentStop', 'reply'),
  };
  return {
    'plugin/plugin.json': formatJson({ name: 'drover', version: '1.0.0', hooks: 'hooks.json' }),
    'plugin/hooks.json': formatJson({ version: 1, hooks }),
  };
}

/**
 * Until a killed Copilot has been reaped, its lock counts and a relaunch stops at "Session in use".
 * The lock of a live process stays, and so does the dialog, which is then true.
 */
function removeStaleLocks(env: Environment, id: string): void {
  const folder = sessionFolder(env, id);
  for (const name of namesIn(folder)) {
    const pid = /^inuse\.(\d+)\.(lock|hold)$/.exec(name)?.[1];
    if (pid && identify(Number(pid)) === null) rmSync(join(folder, name), { force: true });
  }
}
