import { join } from 'node:path';
import { opencodeReboundEnter } from '../keybindings.ts';
import type { Provider } from '../provider.ts';
import { opencodeScreen } from '../screens/opencode.ts';
import { readsArguments } from '../shared/command-line.ts';
import { agentSkill, markdownFile, PLAIN_WORDS, type SkillSupport } from '../skills.ts';
import { readFinishedCalls } from './call-log.ts';
import { grammar, launch } from './launch.ts';
import { hasReceived, readCalls, readRecords } from './records.ts';
import { configFolder, sandbox } from './sandbox.ts';
import { readUsage } from './usage.ts';

/** What a person types is a custom command, and what the model loads is a skill. */
const skills: SkillSupport = {
  file(skill, env) {
    const folder = configFolder(env);
    if (skill.hint === null) return agentSkill(folder, skill);
    const body = skill.body({ ...PLAIN_WORDS, arguments: '$ARGUMENTS' });
    return markdownFile(join(folder, 'commands', `${skill.name}.md`), { description: skill.description }, body);
  },
};

/** It gets no hooks: they need a plugin, and with any plugin its start waits for an npm install. */
export const opencode: Provider = {
  name: 'opencode',
  title: 'OpenCode',
  program: 'opencode',
  testedVersion: '1.19.5',
  // A second one dies of "database is locked" while the first sets that up.
  startsAlone: true,
  screen: opencodeScreen,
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
    interrupt: ['Escape', 'Escape'],
    cancel: 'Escape',
    allowing: { command: /^\$ ([\s\S]+)/m },
    reboundEnter: opencodeReboundEnter,
    enterDelayMs: 0,
    pastePlaceholder: /^\[Pasted ~\d+ lines?\]$/,
    trustChoice: null,
    waitChoice: null,
  },
  dropEnv: [/^OPENCODE(_PID)?$/],
  billingEnv: [],
};
