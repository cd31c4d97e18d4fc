import { randomUUID } from 'node:crypto';
import { join, resolve } from 'node:path';
import { DroverError } from '../../system/errors.ts';
import type { Launch, LaunchRequest } from '../provider.ts';
import { UserArguments, UUID } from '../shared/command-line.ts';
import { readText } from '../shared/files.ts';
import { formatJson, isObject, mergeJson, parseJson } from '../shared/json.ts';
import { MCP_SERVER, plainPrompt, when } from '../shared/launching.ts';
import { grammar } from './grammar.ts';
import { findTranscript } from './records.ts';
import { permissionMode, settings } from './settings.ts';
import { transcripts } from './transcript.ts';

export async function launch(request: LaunchRequest): Promise<Launch> {
  const user = UserArguments.of(grammar, request);
  const { pick, conversation, resumed } = await pickConversation(request, user);
  const model = user.replaceModel(request.model);
  const prompt = user.hasPrompt ? null : plainPrompt(request.prompt);

  // Claude reads only one of each of these, so the user's own are folded into drover's.
  const files: Record<string, string> = {
    'settings.json': formatJson(mergeJson(await takeSettings(request, user), settings(request))),
  };
  if (request.role !== null) files['role.md'] = [...(await takeRole(request, user)), request.role].join('\n\n');
  if (request.mcp) files['mcp.json'] = formatJson({ mcpServers: { [MCP_SERVER]: request.mcp } });

  return {
    args: [
      ...pick,
      ...when(request.mcp, '--mcp-config', join(request.dir, 'mcp.json')),
      ...when(request.role !== null, '--append-system-prompt-file', join(request.dir, 'role.md')),
      ...when(!user.has('--name', '-n'), '--name', request.name),
      ...when(!user.has('--permission-mode'), '--permission-mode', permissionMode(request)),
      ...model,
      ...['--settings', join(request.dir, 'settings.json')],
      ...user.words,
      ...(prompt === null ? [] : ['--', prompt]),
    ],
    env: { DISABLE_AUTOUPDATER: '1', CLAUDE_CODE_DISABLE_FEEDBACK_SURVEY: '1' },
    files,
    conversation,
    resumed,
    takesPrompt: prompt !== null,
    takesRole: true,
  };
}

async function pickConversation(
  request: LaunchRequest,
  user: UserArguments,
): Promise<{ pick: string[]; conversation: string | null; resumed: boolean }> {
  if (user.picksConversation) return { pick: [], conversation: user.conversation, resumed: false };
  const id = request.conversation !== null && UUID.test(request.conversation) ? request.conversation : randomUUID();
  const path = await findTranscript(request, id);
  if (await transcripts.isResumable(path)) return { pick: ['--resume', id], conversation: id, resumed: true };
  // A file with no message in it can be neither resumed nor started again.
  const fresh = path === null ? id : randomUUID();
  return { pick: ['--session-id', fresh], conversation: fresh, resumed: false };
}

async function takeSettings(request: LaunchRequest, user: UserArguments): Promise<unknown> {
  const given = user.take('--settings').at(-1);
  if (given === undefined) return {};
  const inline = given.trimStart().startsWith('{');
  const parsed = parseJson(inline ? given : await readUserFile(request, '--settings', given));
  if (isObject(parsed)) return parsed;
  throw new DroverError('usage', `--settings: ${inline ? 'the value' : given} is not a JSON object.`);
}

async function takeRole(request: LaunchRequest, user: UserArguments): Promise<string[]> {
  const option = '--append-system-prompt-file';
  const fromFiles = await Promise.all(user.take(option).map((path) => readUserFile(request, option, path)));
  return [...user.take('--append-system-prompt'), ...fromFiles];
}

async function readUserFile(request: LaunchRequest, option: string, path: string): Promise<string> {
  const text = await readText(resolve(request.cwd, path));
  if (text === null) throw new DroverError('usage', `${option}: there is no file ${resolve(request.cwd, path)}.`);
  return text;
}
