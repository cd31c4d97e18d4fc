import { join } from 'node:path';
import { geminiReboundEnter } from '../keybindings.ts';
import type { Provider } from '../provider.ts';
import { geminiScreen } from '../screens/gemini.ts';
import { readsArguments } from '../shared/command-line.ts';
import { inlineToml } from '../shared/toml.ts';
import { agentSkill, PLAIN_WORDS, type SkillSupport } from '../skills.ts';
import { readFinishedCalls } from './call-log.ts';
import { grammar, launch } from './launch.ts';
import { geminiHome, hasReceived, readCalls, readRecords } from './records.ts';
import { sandbox } from './sandbox.ts';
import { readUsage } from './usage.ts';

/** What a person types is a custom command, and what the model loads is a skill. */
const skills: SkillSupport = {
  file(skill, env) {
    if (skill.hint === null) return agentSkill(geminiHome(env), skill);
    const prompt = skill.body({ ...PLAIN_WORDS, arguments: '{{args}}' });
    return {
      path: join(geminiHome(env), 'commands', `${skill.name}.toml`),
      content: `description = ${inlineToml(skill.description)}\nprompt = '''\n${prompt}\n'''\n`,
      comment: ['# ', ''],
    };
  },
};

/** It takes hooks and MCP servers only from the user's or the project's settings, so it gets neither. */
export const gemini: Provider = {
  name: 'gemini',
  title: 'Gemini CLI',
  vendor: 'Google',
  program: 'gemini',
  testedVersion: '0.72.0',
  screen: geminiScreen,
  launch,
  readRecords,
  readCalls,
  readFinishedCalls,
  hasReceived,
  readUsage,
  skills,
  ...readsArguments(grammar),
  sandbox,
  input: {
    interrupt: ['Escape'],
    cancel: 'Escape',
    allowing: { command: /^\? +Shell .*\n([\s\S]+)\nAllow execution of/, alwaysAsks: />/ },
    reboundEnter: (env) => geminiReboundEnter(geminiHome(env)),
    enterDelayMs: 150,
    pastePlaceholder: /^\[Pasted Text:[^\]]*\]$/,
    trustChoice: /^Trust folder\b/,
    waitChoice: /^Stop$/,
    // When it is busy as a command ends, it gets only the first 4,095 bytes that the command wrote to its terminal.
    partBytes: 3400,
  },
  dropEnv: [/^GEMINI_CLI(_IN_SHELL|_NESTED_SESSION|_NO_RELAUNCH|_ACTIVE_APPROVAL_MODE)?$/, /^GEMINI_SESSION_ID$/],
  billingEnv: [/^GOOGLE_GENAI_USE_VERTEXAI$/],
};
