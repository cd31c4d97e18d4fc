import { join } from 'node:path';
import { hookCommand } from '../shared/launching.ts';
import { agentSkill, type SkillSupport } from '../skills.ts';
import { configFolder } from './records.ts';
import { GUARD_EVENTS, HOOK_TIMEOUT_S } from './settings.ts';

// biome-ignore lint/suspicious/noTemplateCurlyInString: Claude Code fills it in.
const WORDS = { arguments: '$ARGUMENTS', sessionId: '${CLAUDE_SESSION_ID}' };

export const skills: SkillSupport = {
  file: (skill, env) =>
    agentSkill(configFolder(env), skill, WORDS, {
      'argument-hint': skill.hint,
      'allowed-tools': skill.allow && `Bash(${skill.allow}:*)`,
    }),
  hooks: {
    settingsFile: (env) => join(configFolder(env), 'settings.json'),
    entries: (drover) =>
      Object.fromEntries(
        GUARD_EVENTS.map((event) => {
          // An agent that drover launched has these hooks already.
          const command = `[ -n "$DROVER_AGENT" ] || ${hookCommand(drover, 'claude', event, 'reply')}`;
          return [event, { hooks: [{ type: 'command', command, timeout: HOOK_TIMEOUT_S }] }];
        }),
      ),
  },
};
