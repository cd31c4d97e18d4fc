import type { Provider } from '../provider.ts';
import { grokScreen } from '../screens/grok.ts';
import { readsArguments } from '../shared/command-line.ts';
import { agentSkill } from '../skills.ts';
import { readFinishedCalls } from './call-log.ts';
import { grammar, launch } from './launch.ts';
import { grokHome, hasReceived, readCalls, readRecords } from './records.ts';
import { sandbox } from './sandbox.ts';
import { readUsage } from './usage.ts';

export const grok: Provider = {
  name: 'grok',
  title: 'Grok CLI',
  vendor: 'xAI',
  program: 'grok',
  testedVersion: '1.0.41',
  screen: grokScreen,
  launch,
  readRecords,
  readCalls,
  readFinishedCalls,
  hasReceived,
  readUsage,
  skills: { file: (skill, env) => agentSkill(grokHome(env), skill) },
  ...readsArguments(grammar),
  sandbox,
  input: {
    interrupt: ['C-c'],
    cancel: 'C-c',
    allowing: { command: /^.*\n([\s\S]+)/ },
    enterDelayMs: 0,
    pastePlaceholder: /^\[Pasted:[^\]]*\]$/,
    trustChoice: /^Yes, proceed/,
    // Its limit menu offers only to pay or to send the prompt again.
    waitChoice: null,
  },
  dropEnv: [/^GROK_(SESSION_ID|FOLDER_TRUST|HOOK_\w+|WORKSPACE_ROOT)$/],
  billingEnv: [/^GROK_AUTH_PROVIDER_COMMAND$/],
};
