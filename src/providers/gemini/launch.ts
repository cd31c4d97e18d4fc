import { join } from 'node:path';
import { words } from '../../system/text.ts';
import type { Launch, LaunchRequest } from '../provider.ts';
import { type Grammar, pickConversation, UserArguments, UUID } from '../shared/command-line.ts';
import { readSmall } from '../shared/files.ts';
import { allowedPrefixes, asksNothing, plainPrompt, when } from '../shared/launching.ts';
import { withSandbox } from '../shared/program-folder.ts';
import { inlineToml } from '../shared/toml.ts';
import { geminiHome, resumeNote, savedStateOf, transcriptsOf } from './records.ts';
import { ownerTrusts, roleFolder } from './role-folder.ts';
import { confine } from './sandbox.ts';

export const grammar: Grammar = {
  executable: /(^|\/)(gemini(\.js)?|gemini-cli\/dist\/index\.js)$/,
  switches: words(`--accept-raw-output-risk -d --debug --raw-output -s --sandbox --screen-reader --skip-trust -y
    --yolo`),
  conversation: ['--session-id', '-r', '--resume', '--session-file'],
  once: ['-i', '--prompt-interactive', '-w', '--worktree'],
  permissions: ['-y', '--yolo', '--approval-mode', '--approvalMode', '--allowed-tools', '--allowedTools'],
  mayGrant: ['--policy', '--admin-policy', '--adminPolicy'],
  notInteractive: words(`-p --prompt --acp --experimental-acp -h --help -v --version -l --list-extensions
    --list-sessions extensions hooks mcp models skills`),
  id: UUID,
};

const APPROVAL_MODES = { ask: 'default', edits: 'auto_edit', sandbox: 'yolo', all: 'yolo' };

export async function launch(request: LaunchRequest): Promise<Launch> {
  const user = UserArguments.of(grammar, request);
  const { pick, conversation, resumed } = await pickConversation(request, user, (id) => savedStateOf(request, id));
  const model = user.replaceModel(request.model);
  const rules = policy(request, user);
  const carried = request.origin !== null && ownerTrusts(request.env, request.origin);
  const trust = request.trust || carried || request.permissions === 'sandbox';
  const folder = roleFolder({ ...request, trust });
  // A prompt given with a resume goes to the model without the history.
  const prompt = resumed || user.picksConversation || user.hasPrompt ? null : plainPrompt(request.prompt);
  const note = await resumeNote(transcriptsOf(request, resumed ? conversation : null));
  return withSandbox(request.permissions === 'sandbox' && confine(request), {
    args: [
      ...pick,
      ...when(!user.has('--approval-mode', '-y', '--yolo'), `--approval-mode=${APPROVAL_MODES[request.permissions]}`),
      ...rules.args,
      ...model,
      ...(folder?.args ?? []),
      ...user.words,
      ...when(prompt !== null, `--prompt-interactive=${prompt}`),
    ],
    env: { ...folder?.env, ...(trust && { GEMINI_CLI_TRUST_WORKSPACE: 'true' }) },
    files: { ...rules.files, ...folder?.files, ...note },
    conversation,
    resumed,
    takesPrompt: prompt !== null,
    takesRole: folder !== null,
  });
}

/**
 * `allow` and `noAsk` as policy rules. `--policy` replaces the user's own policies, which may forbid things, so
 * those are named beside ours; where settings name them, ours are left out and Gemini asks.
 */
function policy(request: LaunchRequest, user: UserArguments): Pick<Launch, 'args' | 'files'> {
  const rule = rules(request);
  // Gemini splits these paths at commas.
  const usable = !request.dir.includes(',') && (user.has('--policy') || !settingsNamePolicies(request));
  if (rule.length === 0 || !usable) return { args: [], files: {} };
  return {
    args: [
      ...when(!user.has('--policy'), `--policy=${join(geminiHome(request.env), 'policies')}`),
      `--policy=${join(request.dir, 'policy.toml')}`,
    ],
    files: { 'policy.toml': `rule = ${inlineToml(rule)}\n` },
  };
}

/** The priorities are the lowest there are: they beat Gemini's defaults, and lose to the user's rules. */
function rules(request: LaunchRequest): Record<string, string | string[] | number>[] {
  const { permissions, noAsk } = request;
  const refused = [
    ...when(noAsk, 'ask_user'),
    ...when(noAsk && !asksNothing(request), 'run_shell_command'),
    ...when(noAsk && permissions === 'ask', 'write_file', 'replace', 'web_fetch'),
  ];
  const allowed = asksNothing(request) ? [] : allowedPrefixes(request);
  return [
    ...refused.map((toolName) => ({ toolName, decision: 'deny', priority: 0 })),
    ...allowed.map((commandPrefix) => ({
      toolName: 'run_shell_command',
      commandPrefix,
      decision: 'allow',
      priority: 1,
    })),
  ];
}

function settingsNamePolicies({ env, cwd }: LaunchRequest): boolean {
  const folders = [geminiHome(env), join(cwd, '.gemini')];
  const settings = folders.map((folder) => readSmall(join(folder, 'settings.json')));
  return settings.some((text) => text?.includes('"policyPaths"'));
}
