import type { Config } from '../system/config.ts';
import { MINUTE } from './input.ts';

export const DEFAULT_CLASS = 'default';
const DEFAULT_MINUTES = 30;

/** Each class's minutes, and the first words of a description that mean it. */
const CLASSES = new Map<string, { minutes: number; verbs: RegExp }>([
  ['fix', { minutes: 45, verbs: /^(fix|repair|debug)/ }],
  ['implementation', { minutes: 45, verbs: /^(implement|build|write|add\b|create|refactor|migrat)/ }],
  ['review', { minutes: 30, verbs: /^(review|audit)/ }],
  ['triage', { minutes: 30, verbs: /^triag/ }],
  ['investigation', { minutes: 30, verbs: /^(investigat|research|explor|survey|find|search)/ }],
  ['rebase', { minutes: 10, verbs: /^rebas/ }],
  ['mechanical', { minutes: 10, verbs: /^(mechanical|(re)?format\b|bump\b)/ }],
]);

/** How long a subagent of that class is given, in milliseconds. */
export function allowanceOf(config: Config, name: string): number {
  const configured = new Map(Object.entries(config.subagents.deadlines));
  const key = name.toLowerCase();
  const builtIn = CLASSES.get(key)?.minutes;
  const fallback = builtIn ? builtIn * MINUTE : (configured.get(DEFAULT_CLASS) ?? DEFAULT_MINUTES * MINUTE);
  return configured.get(name) ?? configured.get(key) ?? fallback;
}

export function classOf(description: string): string {
  const words = description.trim().toLowerCase().replaceAll('_', ' ');
  return [...CLASSES].find(([, { verbs }]) => verbs.test(words))?.[0] ?? DEFAULT_CLASS;
}
