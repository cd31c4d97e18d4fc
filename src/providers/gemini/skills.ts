import { join } from 'node:path';
import { inlineToml } from '../shared/toml.ts';
import { agentSkill, PLAIN_WORDS, type SkillSupport } from '../skills.ts';
import { geminiHome } from './records.ts';

/** What a person types is a custom command, and what the model loads is a skill. */
export const skills: SkillSupport = {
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
