import { join } from 'node:path';
import { words } from '../../system/text.ts';
import type { Launch, LaunchRequest } from '../provider.ts';
import { type Grammar, pickConversation, UserArguments, UUID } from '../shared/command-line.ts';
import { readSmall } from '../shared/files.ts';
import { allowedPrefixes, asksNothing, MCP_SERVER, plainPrompt, when } from '../shared/launching.ts';
import { withSandbox } from '../shared/program-folder.ts';
import { grokHome, savedStateOf } from './records.ts';
import { confine, ownerTrusts } from './sandbox.ts';

export const grammar: Grammar = {
  executable: /(^|\/)grok(-build|-native|-\d[^/]*)?$/,
  switches: words(`--always-approve --dangerously-skip-permissions -c --continue --debug --disable-web-search
    --fork-session --fullscreen --minimal --no-alt-screen --no-plan --no-subagents --oauth --restore-code --trust
    --verbatim --yolo`),
  conversation: ['-s', '--session-id', '-r', '--resume', '-c', '--continue'],
  fork: ['--fork-session'],
  once: ['-w', '--worktree', '--worktree-ref', '--ref', '--restore-code'],
  permissions: words('--always-approve --yolo --dangerously-skip-permissions --permission-mode --allow --allowedTools'),
  mayGrant: ['--agent', '--agents', '--agent-profile', '--plugin-dir'],
  notInteractive: words(`-p --single --prompt-file --prompt-json -h --help -v --version agent dashboard doctor leader
    login logout mcp models sessions update wrap`),
  id: UUID,
};

export async function launch(request: LaunchRequest): Promise<Launch> {
  const user = UserArguments.of(grammar, request);
  const { pick, conversation, resumed } = await pickConversation(request, user, (id) => savedStateOf(request, id));
  const model = user.replaceModel(request.model);
  const prompt = user.hasPrompt ? null : plainPrompt(request.prompt);
  const rules = request.role === null ? [] : [...user.take('--rules'), request.role];
  // An agent definition is the only way to add a server for one launch, and Grok takes one definition.
  const mcp = hasOwnDefinition(request, user) ? null : request.mcp;
  const confined = request.permissions === 'sandbox';
  const trusted = confined || (request.origin !== null && ownerTrusts(request.env, request.origin));
  const sandbox = request.sandbox ?? (confined ? 'off' : null);
  return withSandbox(request.permissions === 'sandbox' && confine(request, conversation), {
    args: [
      ...pick,
      ...permissions(request, user),
      ...model,
      ...when(rules.length > 0, `--rules=${rules.join('\n\n')}`),
      ...when(mcp, '--agent', join(request.dir, 'agent.md')),
      ...when(request.trust && !trusted && !user.has('--trust'), '--trust'),
      ...when(sandbox !== null && !user.has('--sandbox'), `--sandbox=${sandbox}`),
      ...user.words,
      ...(prompt === null ? [] : ['--', prompt]),
    ],
    env: {
      GROK_DISABLE_AUTOUPDATER: '1',
      // This trusts the folder for one launch, where `--trust` would record it.
      ...(trusted && { GROK_FOLDER_TRUST: '0' }),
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
  });
}

function permissions(request: LaunchRequest, user: UserArguments): string[] {
  const mode = asksNothing(request) ? 'bypassPermissions' : 'default';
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

function hasOwnDefinition({ env }: LaunchRequest, user: UserArguments): boolean {
  const config = readSmall(join(grokHome(env), 'config.toml')) ?? '';
  return user.has('--agent') || Boolean(env.GROK_AGENT) || /^\s*\[agent\]/m.test(config);
}

/** Markdown whose front matter is YAML, of which JSON is a subset. */
function definition(mcp: NonNullable<LaunchRequest['mcp']>): string {
  const front = { name: 'drover', description: 'Supervised by drover', mcpServers: [{ name: MCP_SERVER, ...mcp }] };
  return `---\n${JSON.stringify(front)}\n---\n`;
}
