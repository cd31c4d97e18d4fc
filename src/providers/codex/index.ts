import { codexReboundEnter } from '../keybindings.ts';
import type { Provider, Recognized } from '../provider.ts';
import { codexScreen } from '../screens/codex.ts';
import { recognize, withoutSetting } from '../shared/command-line.ts';
import { agentSkill } from '../skills.ts';
import { readFinishedCalls } from './call-log.ts';
import { grammar, launch } from './launch.ts';
import { configuredModel } from './model.ts';
import { login } from './quota.ts';
import { codexHome, hasReceived, readCalls, readRecords } from './records.ts';
import { sandbox } from './sandbox.ts';
import { subagents } from './subagents.ts';
import { readUsage } from './usage.ts';

/** It gets hooks only when its spending is limited: see `brake.ts`. */
export const codex: Provider = {
  name: 'codex',
  title: 'Codex',
  vendor: 'OpenAI',
  program: 'codex',
  testedVersion: '0.177.3',
  configuredModel,
  screen: codexScreen,
  launch,
  readRecords,
  readCalls,
  readFinishedCalls,
  hasReceived,
  readUsage,
  login,
  subagents,
  skills: { file: (skill, env) => agentSkill(codexHome(env), skill) },
  withoutSetting: (args, setting) => withoutSetting(grammar, args, setting),
  recognize: recognizeCodex,
  needsMcp: true,
  needsGitDirs: true,
  sandbox,
  input: {
    interrupt: ['Escape'],
    cancel: 'Escape',
    reboundEnter: (env) => codexReboundEnter(codexHome(env)),
    enterDelayMs: 0,
    pastePlaceholder: /^\[Pasted Content \d+ chars\]( #\d+)?$/,
    trustChoice: /^Trust and continue/,
    waitChoice: /^Keep current model$/,
  },
  dropEnv: [/^CODEX_(THREAD_ID|SESSION_ID|CI|SANDBOX|SANDBOX_NETWORK_DISABLED|MANAGED_\w+)$/],
  billingEnv: [/^OPENAI_(ORG_ID|ORGANIZATION|PROJECT)$/],
};

function recognizeCodex(argv: readonly string[]): Recognized | null {
  const found = recognize(grammar, argv);
  if (!found || found.args.includes('--no-daemon')) return found;
  return { ...found, shared: "its turns run in Codex's shared daemon. To change that, start it with --no-daemon." };
}
