import { join } from 'node:path';
import { agentSkill, markdownFile, PLAIN_WORDS, type SkillSupport } from '../skills.ts';
import { configFolder } from './sandbox.ts';

/** What a person types is a custom command, and what the model loads is a skill. */
export const skills: SkillSupport = {
  file(skill, env) {
    const folder = configFolder(env);
    if (skill.hint === null) return agentSkill(folder, skill);
    const body = skill.body({ ...PLAIN_WORDS, arguments: '$ARGUMENTS' });
    return markdownFile(join(folder, 'commands', `${skill.name}.md`), { description: skill.description }, body);
  },
};
