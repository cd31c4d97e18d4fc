import { join, relative, resolve } from 'node:path';
import { DroverError } from '../../system/errors.ts';
import { words } from '../../system/text.ts';
import type { Launch, LaunchRequest } from '../provider.ts';
import { type Grammar, UserArguments } from '../shared/command-line.ts';
import { physicalPath } from '../shared/files.ts';
import { isObject, type JsonObject, mergeJson, parseJson } from '../shared/json.ts';
import {
  allowedPrefixes,
  asksNothing,
  extended,
  MCP_SERVER,
  plainPrompt,
  usersValue,
  when,
} from '../shared/launching.ts';
import { withSandbox } from '../shared/program-folder.ts';
import { readSession } from './database.ts';
import { LAUNCH_FILE } from './records.ts';
import { confine } from './sandbox.ts';

export const grammar: Grammar = {
  executable: /(^|\/)\.?opencode(\.exe)?$/,
  switches: words(`--auto -c --continue --fork --mdns --mini --no-replay --print-logs --pure --yolo
    --dangerously-skip-permissions`),
  conversation: ['-s', '--session', '-c', '--continue'],
  fork: ['--fork'],
  once: ['--prompt'],
  permissions: ['--auto', '--yolo', '--dangerously-skip-permissions'],
  mayGrant: ['--agent'],
  // With no agent named, a resumed session may go on with the one that it had. These two are OpenCode's own.
  harmless: (_, agent) => (agent === 'plan' ? agent : 'build'),
  notInteractive: words(`-h --help -v --version acp agent attach auth db debug export github import mcp models providers
    run serve session stats upgrade web`),
  takesFolder: true,
  id: /^ses_\w+$/,
};

const CONFIG_FILE = 'opencode.json';
/** OpenCode rewrites a config that names no schema. */
const EMPTY_CONFIG = '{ "$schema": "https://opencode.ai/config.json" }\n';

export async function launch(request: LaunchRequest): Promise<Launch> {
  const user = UserArguments.of(grammar, request);
  const earlier = (await readSession(request.env, request.conversation)).progress ? request.conversation : null;
  const model = user.replaceModel(request.model);
  // A prompt given with a session is dropped.
  const prompt = earlier || user.picksConversation || user.hasPrompt ? null : plainPrompt(request.prompt);
  return withSandbox(request.permissions === 'sandbox' && confine(request), {
    args: [
      ...when(earlier, `--session=${earlier}`),
      ...when(asksNothing(request) && !user.has('--auto'), '--auto'),
      ...model,
      ...user.words,
      ...when(prompt !== null, `--prompt=${prompt}`),
    ],
    env: {
      OPENCODE_DISABLE_AUTOUPDATE: '1',
      ...extended(request.env, 'OPENCODE_CONFIG_CONTENT', JSON.stringify(config(request))),
      ...extended(request.env, 'OPENCODE_CONFIG', configPath(request)),
    },
    files: {
      [LAUNCH_FILE]: '',
      [CONFIG_FILE]: EMPTY_CONFIG,
      ...(request.role !== null && { 'role.md': request.role }),
    },
    conversation: earlier ?? user.conversation,
    resumed: earlier !== null,
    takesPrompt: prompt !== null,
    takesRole: true,
  });
}

/** OpenCode logs this path, which is how its run is found in the log. So even the user's file is reached through `dir`. */
function configPath({ env, cwd, dir }: LaunchRequest): string {
  const own = usersValue(env, 'OPENCODE_CONFIG');
  return own ? `${dir}/${relative(physicalPath(dir), resolve(cwd, own))}` : join(dir, CONFIG_FILE);
}

/** Settings for this launch alone, which OpenCode lays over the user's files. */
function config(request: LaunchRequest): unknown {
  const own = parseJson(usersValue(request.env, 'OPENCODE_CONFIG_CONTENT') || '{}');
  if (!isObject(own)) {
    throw new DroverError(
      'usage',
      'OPENCODE_CONFIG_CONTENT is not a plain JSON object, so drover cannot add to it.',
      'Remove any comments from it, or move it to a file named by OPENCODE_CONFIG.',
    );
  }
  const { mcp } = request;
  const ours = {
    permission: permission(request),
    // From this a sandbox learns which cloud's login it needs.
    ...(request.permissions === 'sandbox' && request.model !== null && { model: request.model }),
    ...(request.role !== null && { instructions: [join(request.dir, 'role.md')] }),
    ...(mcp && { mcp: { [MCP_SERVER]: { type: 'local', command: [mcp.command, ...mcp.args] } } }),
  };
  return mergeJson(ours, own);
}

/** Left alone, OpenCode edits and runs commands without asking. Of the rules that match, the last one holds. */
function permission(request: LaunchRequest): JsonObject {
  const always = { [`${MCP_SERVER}_*`]: 'allow', ...(request.noAsk && { question: 'deny' }) };
  if (asksNothing(request)) return always;
  const otherwise = request.noAsk ? 'deny' : 'ask';
  const allowed = allowedPrefixes(request).map((prefix) => [`${prefix} *`, 'allow']);
  return {
    ...always,
    bash: { '*': otherwise, ...Object.fromEntries(allowed) },
    ...(request.permissions === 'ask' && { edit: otherwise }),
    ...(request.noAsk && { external_directory: 'deny', doom_loop: 'deny' }),
  };
}
