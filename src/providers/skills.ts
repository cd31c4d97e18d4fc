import { join } from 'node:path';
import type { Environment } from '../system/environment.ts';
import type { JsonObject } from './shared/json.ts';

/** A skill's text, for any program. */
export interface Skill {
  name: string;
  description: string;
  /** What a person types after its name; null for a skill that the model loads by itself. */
  hint: string | null;
  /** A command prefix that it may run unasked. */
  allow?: string;
  body(words: SkillWords): string;
}

/** How a skill's text refers to what the program fills in. */
export interface SkillWords {
  arguments: string;
  sessionId: string;
}

/** Where one program keeps a user's skills, and in what form. */
export interface SkillSupport {
  /** The file for a skill. A line may be added to the end of its content, between the two halves of `comment`. */
  file(skill: Skill, env: Environment): SkillFile;
  /** The hooks that guard hand-backs in a program that drover did not launch. */
  hooks?: { settingsFile(env: Environment): string; entries(drover: string): Record<string, JsonObject> };
}

export interface SkillFile {
  path: string;
  content: string;
  comment: [open: string, close: string];
}

export const PLAIN_WORDS: SkillWords = {
  arguments: "what the user wrote after this skill's name",
  sessionId: '<session-id>',
};

/** A skill in the Agent Skills format: a folder with a `SKILL.md`. */
export function agentSkill(folder: string, skill: Skill, words = PLAIN_WORDS, fields = {}): SkillFile {
  const { name, description } = skill;
  return markdownFile(join(folder, 'skills', name, 'SKILL.md'), { name, description, ...fields }, skill.body(words));
}

export function markdownFile(path: string, fields: Record<string, unknown>, body: string): SkillFile {
  // A JSON string is a YAML string too.
  const head = Object.entries(fields).flatMap(([key, value]) => (value ? `${key}: ${JSON.stringify(value)}` : []));
  return { path, content: ['---', ...head, '---', '', body.trim(), ''].join('\n'), comment: ['<!-- ', ' -->'] };
}
