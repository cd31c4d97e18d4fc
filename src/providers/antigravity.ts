import type { Launch, LaunchRequest, Provider } from './provider.ts';
import { antigravityScreen } from './screens/antigravity.ts';
import { type Grammar, recognize, UserArguments } from './shared/command-line.ts';
import { plainPrompt, when } from './shared/launching.ts';

const SKIP_PERMISSIONS = '--dangerously-skip-permissions';

const grammar: Grammar = {
  executable: /(^|\/)agy$/,
  switches: ['-c', '--continue', '--sandbox', SKIP_PERMISSIONS],
  conversation: ['--conversation', '-c', '--continue'],
  once: ['-i', '--prompt-interactive'],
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
  program: 'agy',
  testedVersion: null,
  screen: antigravityScreen,
  launch,
  recognize: (argv) => recognize(grammar, argv),
  input: { interrupt: ['Escape'], enterDelayMs: 300, pastePlaceholder: null, trustChoice: /^Yes\b/, waitChoice: null },
  dropEnv: [],
  billingEnv: [],
};

async function launch(request: LaunchRequest): Promise<Launch> {
  const user = UserArguments.of(grammar, request);
  const resumed = request.conversation !== null;
  const model = user.replaceModel(request.model);
  const prompt = resumed || user.hasPrompt ? null : plainPrompt(request.prompt);
  return {
    args: [
      ...when(resumed, `--conversation=${request.conversation}`),
      // No option is known for anything between asking and not asking, so `edits` asks.
      ...when(request.permissions === 'all' && !user.has(SKIP_PERMISSIONS), SKIP_PERMISSIONS),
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
  };
}
