import { join } from 'node:path';
import type { Launch, LaunchRequest } from '../provider.ts';
import { UserArguments } from '../shared/command-line.ts';
import { pickConversation } from '../shared/conversation.ts';
import { readText } from '../shared/files.ts';
import { allowedPrefixes, MCP_SERVER, plainPrompt, when } from '../shared/launching.ts';
import { grammar } from './grammar.ts';
import { grokHome, standingOf } from './records.ts';

export async function launch(request: LaunchRequest): Promise<Launch> {
  const user = UserArguments.of(grammar, request);
  const { pick, conversation, resumed } = await pickConversation(request, user, (id) => standingOf(request, id));
  const model = user.replaceModel(request.model);
  const prompt = user.hasPrompt ? null : plainPrompt(request.prompt);
  const rules = request.role === null ? [] : [...user.take('--rules'), request.role];
  // An agent definition is the only way to add a server for one launch, and Grok takes one definition.
  const mcp = (await hasOwnDefinition(request, user)) ? null : request.mcp;
  return {
    args: [
      ...pick,
      ...permissions(request, user),
      ...model,
      ...when(rules.length > 0, `--rules=${rules.join('\n\n')}`),
      ...when(mcp, '--agent', join(request.dir, 'agent.md')),
      ...when(request.trust && !user.has('--trust'), '--trust'),
      ...when(request.sandbox !== null && !user.has('--sandbox'), `--sandbox=${request.sandbox}`),
      ...user.words,
      ...(prompt === null ? [] : ['--', prompt]),
    ],
    env: {
      GROK_DISABLE_AUTOUPDATER: '1',
      // Otherwise a stray Enter in an approval turns approvals off, and saves that.
      GROK_DEFAULT_SELECTED_PERMISSION: request.env.GROK_DEFAULT_SELECTED_PERMISSION ?? 'reject',
      // This only removes the question tool: its `dontAsk` mode still asks about commands.
      ...(request.noAsk && { GROK_ASK_USER_QUESTION: '0' }),
    },
    files: mcp ? { 'agent.md': definition(mcp) } : {},
    conversation,
    resumed,
    takesPrompt: prompt !== null,
    takesRole: true,
  };
}

function permissions(request: LaunchRequest, user: UserArguments): string[] {
  const mode = request.permissions === 'all' ? 'bypassPermissions' : 'default';
  const rules = [
    // A plain pattern has no word boundary: `git` would allow `gitleaks`. `gi[t]` is a glob, and matches only `git`.
    ...allowedPrefixes(request).flatMap((prefix) => [`Bash(${prefix} *)`, `Bash(${prefix.replace(/.$/u, '[$&]')})`]),
    // Its own `acceptEdits` mode, given as an option, still asks.
    ...when(request.permissions === 'edits', 'Edit(./**)'),
    ...when(request.mcp, `MCPTool(${MCP_SERVER}__*)`),
  ];
  return [
    ...when(!user.has('--permission-mode', '--always-approve', '--yolo'), '--permission-mode', mode),
    ...rules.map((rule) => `--allow=${rule}`),
  ];
}

async function hasOwnDefinition({ env }: LaunchRequest, user: UserArguments): Promise<boolean> {
  const config = (await readText(join(grokHome(env), 'config.toml'))) ?? '';
  return user.has('--agent') || Boolean(env.GROK_AGENT) || /^\s*\[agent\]/m.test(config);
}

/** Markdown whose front matter is YAML, of which JSON is a subset. */
function definition(mcp: NonNullable<LaunchRequest['mcp']>): string {
  const front = { name: 'drover', description: 'Supervised by drover', mcpServers: [{ name: MCP_SERVER, ...mcp }] };
  return `---\n${JSON.stringify(front)}\n---\n`;
}
