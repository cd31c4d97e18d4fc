import { join, resolve } from 'node:path';
import { DroverError } from '../../system/errors.ts';
import { readUserFile } from '../../system/files.ts';
import type { Launch, LaunchRequest } from '../provider.ts';
import { UserArguments } from '../shared/command-line.ts';
import { pickConversation } from '../shared/conversation.ts';
import { formatJson, isObject, mergeJson, parseJson } from '../shared/json.ts';
import { MCP_SERVER, plainPrompt, when } from '../shared/launching.ts';
import { withSandbox } from '../shared/program-folder.ts';
import { grammar } from './grammar.ts';
import { ownersProject } from './project.ts';
import { findTranscript } from './records.ts';
import { confine } from './sandbox.ts';
import { permissionMode, settings } from './settings.ts';
import { transcripts } from './transcript.ts';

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

  // Claude reads only one of each of these, so the user's own are folded into drover's.
  const files: Record<string, string> = {
    'settings.json': formatJson([project.settings, takeSettings(request, user), settings(request)].reduce(mergeJson)),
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

function takeRole(request: LaunchRequest, user: UserArguments): string[] {
  const paths = user.take('--append-system-prompt-file');
  const fromFiles = paths.map((path) => readUserFile(resolve(request.cwd, path), 'system prompt file'));
  return [...user.take('--append-system-prompt'), ...fromFiles];
}
