import { join } from 'node:path';
import { words } from '../../system/text.ts';
import { claudeExtensions } from '../claude/sandbox.ts';
import type { Environment, LaunchRequest, SandboxSupport } from '../provider.ts';
import { type Cloud, cloudFiles, cloudVariables } from '../shared/clouds.ts';
import { inHome, readSettings, readSmall } from '../shared/files.ts';
import { textAt } from '../shared/json.ts';
import { exactly, usersValue } from '../shared/launching.ts';
import { type Confined, confineFolder, readable, together } from '../shared/program-folder.ts';
import { dataFolder } from './database.ts';

export const sandbox: SandboxSupport = {
  loginFiles: (env) => [dataFolder(env), configFolder(env)],
  loginVariables: (env) => [
    // It takes the key of any model's maker that it finds.
    /_API_KEY$|^OPENCODE_/,
    ...(choices(env).match(/(?<="(?:apiKey|baseURL)"\s*:\s*"\{env:)\w+/g) ?? []).map(exactly),
    ...cloudVariables(clouds(env)),
  ],
  projectSettings: ['.opencode', '.agents'],
  projectFiles: { '.opencode/.gitignore': 'node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore\n' },
};

const CONFIGS = ['config.json', 'opencode.json', 'opencode.jsonc'];
const EXTENSIONS = words(
  'agent agents command commands mode modes node_modules plugin plugins skill skills tool tools',
);

export function configFolder(env: Environment): string {
  return join(env.XDG_CONFIG_HOME || inHome(env, '.config'), 'opencode');
}

export function confine(request: LaunchRequest): Confined {
  const { env } = request;
  const data = dataFolder(env);
  const renews = Object.values(readSettings(join(data, 'auth.json'))).some((each) => textAt(each, 'type') === 'oauth');
  const copyOf = (folder: string, name: string): [string, string] => [name, readSmall(join(folder, name)) ?? '{}'];
  return together(
    confineFolder(request, {
      path: data,
      // Its transcripts are in a database, whose side files come and go.
      inPlace: true,
      // A login can name an address to fetch settings from, so it is writable only where it has to be renewed.
      shared: ['mcp-auth.json', ...(renews ? ['auth.json'] : [])],
      loaded: renews ? [] : ['auth.json'],
      state: /\.db(-wal|-shm|-journal)?$/,
      // A snapshot is a git folder, whose config names commands.
      own: words('bin log plans repos snapshot tool-output worktree'),
    }),
    confineFolder(request, {
      path: configFolder(env),
      shared: [],
      state: /^\.gitignore$/,
      own: [],
      loaded: ['AGENTS.md', 'package.json', ...CONFIGS, ...EXTENSIONS.map((name) => `${name}/`)],
    }),
    confineFolder(request, {
      path: stateFolder(env),
      shared: [],
      state: /\.jsonl?$|^locks$/,
      own: [],
      copies: Object.fromEntries(['model.json', 'kv.json'].map((name) => copyOf(stateFolder(env), name))),
      loaded: [],
    }),
    claudeExtensions(request),
    readable([usersValue(env, 'OPENCODE_CONFIG'), env.OPENCODE_CONFIG_DIR]),
    cloudFiles(clouds(env, request.model), env),
  );
}

function stateFolder(env: Environment): string {
  return join(env.XDG_STATE_HOME || inHome(env, '.local', 'state'), 'opencode');
}

/** Everything that can name its model, as one text. */
function choices(env: Environment): string {
  const paths = [...CONFIGS.map((name) => join(configFolder(env), name)), usersValue(env, 'OPENCODE_CONFIG')];
  return [env.OPENCODE_CONFIG_CONTENT, ...paths.filter(Boolean).map(readSmall)].join('\n');
}

/** With no model in its settings, it takes the one that was used last. */
function clouds(env: Environment, model: string | null = null): Cloud[] {
  const { recent } = readSettings(join(stateFolder(env), 'model.json'));
  const named = choices(env).match(/(?<="(?:small_)?model"\s*:\s*")[^"]+/g);
  const providers = [model, ...(named ?? [Array.isArray(recent) && textAt(recent[0], 'providerID')])].join(' ');
  const starts = { aws: 'amazon-bedrock', google: 'google-vertex', azure: 'azure' };
  return (['aws', 'google', 'azure'] as const).filter((cloud) => ` ${providers}`.includes(` ${starts[cloud]}`));
}
