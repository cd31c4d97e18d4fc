import type { AgentSpec } from '../../store/schema.ts';
import { detectVerifyCommand } from '../../system/project.ts';

const prefixed = (program: string, verbs: string): string[] => verbs.split(', ').map((verb) => `${program} ${verb}`);

export const READING_GIT = prefixed('git', 'status, diff, log, show, rev-parse, ls-files, grep, blame');
export const DROVER_COMMANDS = prefixed('drover', 'task, send, inbox, status, subagent, swarm status, swarm inbox');
const WRITING_GIT = prefixed('git', 'add, commit, rm, mv, restore, checkout, merge, cherry-pick, revert, reset');

/** The command prefixes that run without asking. Nothing in `edits` reaches a remote. */
export function allowedCommands(spec: AgentSpec): string[] {
  if (spec.permissions !== 'edits') return spec.allow;
  const tests = detectVerifyCommand(spec.cwd)?.replace(/ (--|\.\/).*/, '');
  return [...new Set([...READING_GIT, ...WRITING_GIT, ...DROVER_COMMANDS, ...(tests ? [tests] : []), ...spec.allow])];
}
