import { DroverError } from '../../system/errors.ts';
import { shellLine } from '../../system/shell.ts';
import type { Environment, LaunchRequest } from '../provider.ts';

/** The name under which every program knows drover's MCP server. */
export const MCP_SERVER = 'drover';

/**
 * The prompt, if it stays text as an argument. One that starts with punctuation could be an option, a slash command
 * or a shell escape, and a single word could be a subcommand.
 */
export function plainPrompt(prompt: string | null): string | null {
  return prompt !== null && /^[\p{L}\p{N}[]\S*\s+\S/u.test(prompt) && !prompt.includes('\0') ? prompt : null;
}

/** The allowed prefixes, as plain words: in a program's rule syntax, anything else could allow more than was meant. */
export function allowedPrefixes(request: LaunchRequest): string[] {
  return request.allow.map((prefix) => {
    if (/^ *[\p{L}\p{N}_./@][\p{L}\p{N}_./@%+=: -]*$/u.test(prefix)) return prefix.trim().replace(/ +/g, ' ');
    throw new DroverError(
      'usage',
      `cannot allow ${JSON.stringify(prefix)}: a command prefix is plain words, with no wildcards, quotes or shell operators.`,
      'Give the start of one command, as in: --allow "npm test"',
    );
  });
}

/** Whether the program's own approvals are off. Inside drover's sandbox there is nothing left to ask about. */
export function asksNothing({ permissions }: Pick<LaunchRequest, 'permissions'>): boolean {
  return permissions === 'all' || permissions === 'sandbox';
}

/** The shell line of a hook. It always succeeds, since programs read a hook's failure as a refusal. */
export function hookCommand(drover: string, provider: string, event: string, output: 'reply' | 'silent'): string {
  const redirect = output === 'reply' ? '2>/dev/null' : '>/dev/null 2>&1';
  return `${shellLine([drover, 'hook', provider, event])} ${redirect} || true`;
}

/** The same for a hook that may wait until its program ends it. With a shell left above it, only that would be ended. */
export function holdingHookCommand(drover: string, provider: string, event: string): string {
  return `exec ${shellLine([drover, 'hook', provider, event])} 2>/dev/null`;
}

/** The user's value of a variable that drover extends. A caller that is itself an agent has the extended one. */
export function usersValue(env: Environment, name: string): string {
  return env[`DROVER_USERS_${name}`] ?? env[name] ?? '';
}

/** Sets such a variable, and keeps the user's value where `usersValue` finds it. */
export function extended(env: Environment, name: string, value: string): Environment {
  return { [name]: value, [`DROVER_USERS_${name}`]: usersValue(env, name) };
}

/** `words` if the condition holds, for spreading into a list of arguments. */
export function when(condition: unknown, ...words: string[]): string[] {
  return condition ? words : [];
}

/** A pattern for the name of one variable. */
export function exactly(name: string): RegExp {
  return new RegExp(`^${name}$`);
}
