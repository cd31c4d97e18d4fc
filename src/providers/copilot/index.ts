import type { Provider } from '../provider.ts';
import { copilotScreen } from '../screens/copilot.ts';
import { readsArguments } from '../shared/command-line.ts';
import { agentSkill } from '../skills.ts';
import { readFinishedCalls } from './call-log.ts';
import { grammar, launch } from './launch.ts';
import { copilotHome, hasReceived, readCalls, readRecords } from './records.ts';
import { sandbox } from './sandbox.ts';
import { subagents } from './subagents.ts';
import { readUsage } from './usage.ts';

export const copilot: Provider = {
  name: 'copilot',
  title: 'GitHub Copilot CLI',
  program: 'copilot',
  testedVersion: '1.0.102',
  screen: copilotScreen,
  launch,
  readRecords,
  readCalls,
  readFinishedCalls,
  hasReceived,
  readUsage,
  subagents,
  skills: { file: (skill, env) => agentSkill(copilotHome(env), skill) },
  ...readsArguments(grammar),
  needsMcp: true,
  sandbox,
  input: {
    interrupt: ['C-c'],
    cancel: 'Escape',
    allowing: {
      command: /^(?!\[Current\])([\s\S]+)\nDo you want to run this command\?$/,
      compared: /^(?:(?:git|npm|cargo) [a-z][\w-]*|\S+)/,
    },
    enterDelayMs: 50,
    pastePlaceholder: /^\[(Paste #\d+|Saved pasted content)[^\]]*\]$/,
    trustChoice: /^Yes$/,
    waitChoice: null,
  },
  dropEnv: [/^COPILOT_(AGENT_SESSION_ID|CLI|CLI_BINARY_VERSION|LOADER_PID|RUN_APP)$/],
  billingEnv: [/^COPILOT_PROVIDER_/],
};
