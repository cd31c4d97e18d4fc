import { join } from 'node:path';
import type { Launch, LaunchRequest } from '../provider.ts';
import type { UserArguments } from '../shared/command-line.ts';
import { readSmall } from '../shared/files.ts';
import { allowedPrefixes, asksNothing, when } from '../shared/launching.ts';
import { inlineToml } from '../shared/toml.ts';
import { geminiHome } from './records.ts';

/**
 * `allow` and `noAsk` as policy rules. `--policy` replaces the user's own policies, which may forbid things, so
 * those are named beside ours; where settings name them, ours are left out and Gemini asks.
 */
export function policy(request: LaunchRequest, user: UserArguments): Pick<Launch, 'args' | 'files'> {
  const rule = rules(request);
  // Gemini splits these paths at commas.
  const usable = !request.dir.includes(',') && (user.has('--policy') || !settingsNamePolicies(request));
  if (rule.length === 0 || !usable) return { args: [], files: {} };
  return {
    args: [
      ...when(!user.has('--policy'), `--policy=${join(geminiHome(request.env), 'policies')}`),
      `--policy=${join(request.dir, 'policy.toml')}`,
    ],
    files: { 'policy.toml': `rule = ${inlineToml(rule)}\n` },
  };
}

/** The priorities are the lowest there are: they beat Gemini's defaults, and lose to the user's rules. */
function rules(request: LaunchRequest): Record<string, string | string[] | number>[] {
  const { permissions, noAsk } = request;
  const refused = [
    ...when(noAsk, 'ask_user'),
    ...when(noAsk && !asksNothing(request), 'run_shell_command'),
    ...when(noAsk && permissions === 'ask', 'write_file', 'replace', 'web_fetch'),
  ];
  const allowed = asksNothing(request) ? [] : allowedPrefixes(request);
  return [
    ...refused.map((toolName) => ({ toolName, decision: 'deny', priority: 0 })),
    ...allowed.map((commandPrefix) => ({
      toolName: 'run_shell_command',
      commandPrefix,
      decision: 'allow',
      priority: 1,
    })),
  ];
}

function settingsNamePolicies({ env, cwd }: LaunchRequest): boolean {
  const folders = [geminiHome(env), join(cwd, '.gemini')];
  const settings = folders.map((folder) => readSmall(join(folder, 'settings.json')));
  return settings.some((text) => text?.includes('"policyPaths"'));
}
