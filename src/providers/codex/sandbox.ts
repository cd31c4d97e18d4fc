import { join } from 'node:path';
import { HAS_MOUNTS } from '../../system/sandbox/enclose.ts';
import type { Rule } from '../../system/sandbox/rules.ts';
import { words } from '../../system/text.ts';
import type { Environment, LaunchRequest, SandboxSupport } from '../provider.ts';
import { type Cloud, cloudFiles, cloudVariables } from '../shared/clouds.ts';
import { namesIn, readJson, readSmall } from '../shared/files.ts';
import { valueAt } from '../shared/json.ts';
import { exactly } from '../shared/launching.ts';
import { type Confined, confineFolder, standInFor, together } from '../shared/program-folder.ts';
import { codexHome } from './records.ts';

export const sandbox: SandboxSupport = {
  loginFiles: (env) => [codexHome(env)],
  loginVariables: (env) => [
    /^(OPENAI_|CODEX_(API_KEY|ACCESS_TOKEN|\w+_URL_OVERRIDE)$)/,
    ...namedVariables(configs(env)).map(exactly),
    ...cloudVariables(clouds(env)),
  ],
  projectSettings: ['.codex', '.agents'],
};

const OWN = words('.tmp app-server-control app-server-daemon archived_sessions cache log rules shell_snapshots tmp');
const LOADED = words(`.env AGENTS.md AGENTS.override.md config.toml hooks.json agents/ automations/ memories/ packages/
  plugins/ prompts/ skills/`);
/** These would change its ways even if they were empty. */
const NEVER = words('environments.toml managed_config.toml');
const STATE =
  /^(\.auth-.*|\.tmp.+|\.\w+_migration|.*\.sqlite-shm|.*_(usage|cache)\.json|(history|session_index)\.jsonl|installation_id|version\.json|tui-thread-reference-capabilities)$/;

/** Its databases hold queued messages and memories, which steer the owner's sessions. So each agent has its own. */
export function databaseFolder({ dir }: LaunchRequest): string {
  return join(dir, 'codex-state');
}

/** `since` is the day of the oldest conversation that it may open; null for any. */
export function confine(request: LaunchRequest, since: string | null): Confined {
  const { env } = request;
  const path = codexHome(env);
  const databases = namesIn(path).filter((name) => name.endsWith('.sqlite'));
  const folder = confineFolder(request, {
    path,
    // It saves a renewed login by renaming, for itself and for its MCP servers.
    inPlace: Boolean(valueAt(readJson(join(path, 'auth.json')), 'tokens') ?? readJson(join(path, '.credentials.json'))),
    shared: ['auth.json', '.credentials.json', 'sessions/', 'thread-writer-locks/'],
    state: STATE,
    own: OWN,
    // SQLite applies what it finds beside a database.
    loaded: [...LOADED, ...databases.map((name) => `${name}-wal`)],
    never: [...NEVER, ...databases.map((name) => `${name}-journal`)],
  });
  const own: Rule = { access: 'write', path: databaseFolder(request), placeholder: 'folder' };
  // A new database is filled from every transcript in sight, which can take minutes.
  const old = HAS_MOUNTS && since !== null ? foldersBefore(join(path, 'sessions'), since.split('/')) : [];
  return together(folder, cloudFiles(clouds(env), env), {
    rules: [own, ...old.map((each): Rule => ({ access: 'hide', path: each }))],
    files: commandRules(path),
  });
}

/** Transcripts are filed by year, month and day. */
function foldersBefore(folder: string, [first, ...rest]: readonly string[]): string[] {
  if (first === undefined) return [];
  const earlier = namesIn(folder).filter((name) => /^\d+$/.test(name) && name < first);
  return [...earlier.map((name) => join(folder, name)), ...foldersBefore(join(folder, first), rest)];
}

/** Even with approvals off it refuses `rm -f`, unless a rule allows it. Where the owner's rules are stricter, they win. */
function commandRules(home: string): Record<string, string> {
  const folder = join(home, 'rules');
  const shells = ['sh', 'bash', 'zsh'].flatMap((name) => [name, `/bin/${name}`, `/usr/bin/${name}`]);
  const ours = `prefix_rule(pattern = [${JSON.stringify(['rm', 'env', ...shells])}], decision = "allow")\n`;
  const files = [
    ...namesIn(folder).map((name) => [name, readSmall(join(folder, name)) ?? '']),
    ['drover-sandbox.rules', ours],
  ];
  return Object.fromEntries(files.map(([name = '', text = '']) => [standInFor('', join(folder, name)), text]));
}

/** The user's config and profiles, as one text. */
function configs(env: Environment): string {
  const names = namesIn(codexHome(env)).filter((name) => name.endsWith('config.toml'));
  return names.map((name) => readSmall(join(codexHome(env), name))).join('\n');
}

/** The variables from which a model provider takes its key and its headers. */
function namedVariables(config: string): string[] {
  const places = config.match(/\benv_key\s*=.*|\benv_http_headers\s*=\s*\{.*|\.env_http_headers\][^[]*/g) ?? [];
  return places.flatMap((text) => [...text.matchAll(/=\s*["'](\w+)["']/g)].flatMap(([, name]) => name ?? []));
}

function clouds(env: Environment): Cloud[] {
  return /^\s*model_provider\s*=\s*["']amazon-bedrock/m.test(configs(env)) ? ['aws'] : [];
}
