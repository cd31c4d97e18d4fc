import { join } from 'node:path';
import type { Environment, Launch, LaunchRequest, Provider } from './provider.ts';
import { antigravityScreen } from './screens/antigravity.ts';
import { type Grammar, readsArguments, UserArguments } from './shared/command-line.ts';
import { inHome, readSettings } from './shared/files.ts';
import { formatJson } from './shared/json.ts';
import { asksNothing, plainPrompt, when } from './shared/launching.ts';
import { type Confined, confineFolder, readable, together, withSandbox } from './shared/program-folder.ts';

const SKIP_PERMISSIONS = '--dangerously-skip-permissions';

const grammar: Grammar = {
  executable: /(^|\/)agy$/,
  switches: ['-c', '--continue', '--sandbox', SKIP_PERMISSIONS],
  conversation: ['--conversation', '-c', '--continue'],
  once: ['-i', '--prompt-interactive'],
  permissions: [SKIP_PERMISSIONS],
  notInteractive: ['-p', '--print', '--prompt', '-h', '--help', '--version', 'models'],
  id: /^\w[\w-]*$/,
};

/**
 * Written from other projects' descriptions, and never run. Its conversation's id cannot be chosen or found, and
 * `--continue` could open a neighbour's, so only an id that the user gave is ever resumed.
 */
export const antigravity: Provider = {
  name: 'antigravity',
  title: 'Antigravity CLI',
  vendor: 'Google',
  program: 'agy',
  testedVersion: null,
  screen: antigravityScreen,
  launch,
  ...readsArguments(grammar),
  sandbox: {
    loginFiles: (env) => [ownFolder(env)],
    loginVariables: () => [/^GEMINI_API_KEY$/],
    projectSettings: ['.agents'],
  },
  input: { interrupt: ['Escape'], enterDelayMs: 300, pastePlaceholder: null, trustChoice: /^Yes\b/, waitChoice: null },
  dropEnv: [],
  billingEnv: [],
};

async function launch(request: LaunchRequest): Promise<Launch> {
  const user = UserArguments.of(grammar, request);
  const resumed = request.conversation !== null;
  const model = user.replaceModel(request.model);
  const prompt = resumed || user.hasPrompt ? null : plainPrompt(request.prompt);
  return withSandbox(request.permissions === 'sandbox' && confine(request), {
    args: [
      ...when(resumed, `--conversation=${request.conversation}`),
      // No option is known for anything between asking and not asking, so `edits` asks.
      ...when(asksNothing(request) && !user.has(SKIP_PERMISSIONS), SKIP_PERMISSIONS),
      ...when(request.sandbox !== null && !/^(off|false|none)$/.test(request.sandbox), '--sandbox'),
      ...model,
      ...user.words,
      ...when(prompt !== null, `--prompt-interactive=${prompt}`),
    ],
    env: {},
    files: {},
    conversation: request.conversation ?? user.conversation,
    resumed,
    takesPrompt: prompt !== null,
    takesRole: false,
  });
}

function ownFolder(env: Environment): string {
  return inHome(env, '.gemini', 'antigravity-cli');
}

/** How it saves its login is not known, so it gets the real folder, in which a rename works. */
function confine(request: LaunchRequest): Confined {
  const { env, cwd } = request;
  const settings = readSettings(join(ownFolder(env), 'settings.json'));
  const folder = confineFolder(request, {
    path: ownFolder(env),
    inPlace: true,
    shared: ['conversations/', 'brain/'],
    state: /token|^history\.jsonl$|^installation_id$/,
    own: ['bin', 'cache', 'log'],
    copies: { 'settings.json': formatJson({ ...settings, trustedWorkspaces: [cwd] }) },
    loaded: ['hooks.json', 'mcp_config.json', 'plugins/', 'skills/'],
  });
  return together(folder, readable(['config', 'GEMINI.md'].map((name) => inHome(env, '.gemini', name))));
}
