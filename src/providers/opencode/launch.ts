import { join, relative, resolve } from 'node:path';
import type { Launch, LaunchRequest } from '../provider.ts';
import { UserArguments } from '../shared/command-line.ts';
import { physicalPath } from '../shared/files.ts';
import { asksNothing, extended, plainPrompt, usersValue, when } from '../shared/launching.ts';
import { withSandbox } from '../shared/program-folder.ts';
import { config } from './config.ts';
import { readSession } from './database.ts';
import { grammar } from './grammar.ts';
import { LAUNCH_FILE } from './log.ts';
import { confine } from './sandbox.ts';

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
      ...extended(request.env, 'OPENCODE_CONFIG', await configPath(request)),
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
async function configPath({ env, cwd, dir }: LaunchRequest): Promise<string> {
  const own = usersValue(env, 'OPENCODE_CONFIG');
  return own ? `${dir}/${relative(await physicalPath(dir), resolve(cwd, own))}` : join(dir, CONFIG_FILE);
}
