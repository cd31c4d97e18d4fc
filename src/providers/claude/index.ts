import { claudeReboundEnter } from '../keybindings.ts';
import type { Provider } from '../provider.ts';
import { claudeScreen } from '../screens/claude.ts';
import { readsArguments } from '../shared/command-line.ts';
import { readFinishedCalls } from './call-log.ts';
import { grammar, launch } from './launch.ts';
import { login } from './quota.ts';
import { configFolder, hasReceived, readCalls, readRecords } from './records.ts';
import { sandbox } from './sandbox.ts';
import { skills } from './skills.ts';
import { subagents } from './subagents.ts';
import { readUsage } from './usage.ts';
import { beforeInPlace } from './windows.ts';

export const claude: Provider = {
  name: 'claude',
  title: 'Claude Code',
  vendor: 'Anthropic',
  program: 'claude',
  testedVersion: '2.1.358',
  modelAliases: /^(default|best|opus(plan)?|sonnet|haiku|fable)(\[1m])?$/,
  loginCheck: { args: ['auth', 'status'], lacking: /"loggedIn": *false/ },
  screen: claudeScreen,
  launch,
  readRecords,
  readCalls,
  readFinishedCalls,
  hasReceived,
  readUsage,
  login,
  windowsSince: '2.1.287',
  subagents,
  skills,
  ...readsArguments(grammar),
  beforeInPlace,
  sandbox,
  input: {
    interrupt: ['Escape'],
    cancel: 'Escape',
    allowing: { command: /^Bash command.*\n([\s\S]+)\nDo you want to/, alwaysAsks: /^Rule .* says to ask/m },
    reboundEnter: (env) => claudeReboundEnter(configFolder(env)),
    enterDelayMs: 0,
    pastePlaceholder: /^\[Pasted text #\d+[^\]]*\]$/,
    // Not the variant that adds "and my home folder".
    trustChoice: /^Yes, I trust this (folder|repository|folder and its repository)$/,
    waitChoice: /^Stop and wait for limit to reset/,
  },
  dropEnv: [
    /^(CLAUDECODE|CLAUDE_PID|CLAUDE_EFFORT|CLAUDE_PROJECT_DIR|CLAUDE_ENV_FILE)$/,
    /^CLAUDE_CODE_(ENTRYPOINT|EXECPATH|SESSION_ID|SESSION_ATTENDED|SANDBOXED|CHILD_\w+|SSE_PORT|MESSAGING_\w+)$/,
    /^CLAUDE_CODE_(PERSONS_COREDUMP_FILTER|STARTER_READS_FOLDER_SETTINGS)$/,
  ],
  billingEnv: [/^CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY)$/, /^ANTHROPIC_CUSTOM_HEADERS$/],
};
