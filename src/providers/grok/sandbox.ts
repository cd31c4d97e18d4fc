import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { DroverError } from '../../system/errors.ts';
import type { Rule } from '../../system/sandbox/rules.ts';
import { words } from '../../system/text.ts';
import { claudeExtensions } from '../claude/sandbox.ts';
import type { Environment, LaunchRequest, SandboxSupport } from '../provider.ts';
import { checkoutRoot, foldersAbove, physicalPath, readSettings, readSmall } from '../shared/files.ts';
import { objectAt } from '../shared/json.ts';
import { exactly } from '../shared/launching.ts';
import { type Confined, confineFolder, together } from '../shared/program-folder.ts';
import { mcpServersIn, tablesIn } from '../shared/toml.ts';
import { grokHome, sessionsOf, transcriptOf } from './records.ts';

export const sandbox: SandboxSupport = {
  loginFiles: (env) => [grokHome(env), ...(env.GROK_AUTH_PATH ? [env.GROK_AUTH_PATH] : [])],
  loginVariables: (env) => [
    /^(XAI_API_KEY|GROK_CODE_XAI_API_KEY|GROK_DEPLOYMENT_KEY)$/,
    ...(ownersConfig(env).match(/(?<=^\s*env_key\s*=.*["'])\w+(?=["'])/gm) ?? []).map(exactly),
  ],
  projectSettings: ['.grok', '.agents'],
};

const OWN = words('docs logs memory sessions staged worktree_pool worktrees');
const LOADED = words(`AGENTS.md CLAUDE.md hooks-paths lsp.json pager.toml sandbox.toml settings.json settings.local.json
  trusted_folders.toml trusted-plugins agents/ bin/ bundled/
  commands/ downloads/ hooks/ installed-plugins/ personas/ plugins/ roles/ rules/ skills/ vendor/ workflows/`);
/**
 * Other spellings of its instructions, and files that each start would remove if they were empty: an organization's
 * settings, and an older list of trusted folders.
 */
const NEVER = words(`.claude AGENT.md Agents.md Claude.md CLAUDE.local.md
  managed_config.toml requirements.toml trusted-hook-projects`);
const STATE =
  /^(\.metadata_version|agent_id|(active_sessions|announcements|campaigns_state|models_cache|version)\.json|(CHANGELOG|README)\.\w+|worktrees\.db.*)$/;
const LOGINS = ['auth.json', 'mcp_credentials.json'];

/** Whether the owner has told Grok to trust this folder, or one above it in its checkout. */
export function ownerTrusts(env: Environment, folder: string): boolean {
  const path = physicalPath(folder);
  const saved = tablesIn(readSmall(join(grokHome(env), 'trusted_folders.toml')) ?? '', 'folders');
  return foldersAbove(path, checkoutRoot(path)).flatMap((each) => saved.get(each)?.trusted ?? [])[0] === true;
}

export function confine(request: LaunchRequest, conversation: string | null): Confined {
  const { env } = request;
  const path = grokHome(env);
  if (env.GROK_AUTH_PATH) {
    throw new DroverError(
      'usage',
      'in the sandbox, Grok can renew its login only in its own folder, and GROK_AUTH_PATH names another place.',
      'Set GROK_HOME instead, or use --permissions edits.',
    );
  }
  const cwd = physicalPath(request.cwd);
  const earlier = transcriptOf(request, conversation);
  const sessions = [...new Set([sessionsOf(env, cwd), ...(earlier ? [dirname(dirname(earlier))] : [])])];
  const approved = request.trust || ownerTrusts(env, request.origin ?? cwd);
  // It saves a renewed login by renaming.
  const inPlace = LOGINS.some((name) => existsSync(join(path, name)));
  const folder = confineFolder(request, {
    path,
    inPlace,
    shared: [...LOGINS, ...sessions.map((each) => `${relative(path, each)}/`)],
    state: STATE,
    own: OWN,
    copies: { 'config.toml': withServersOff(ownersConfig(env), approved ? [] : projectServers(cwd)) },
    loaded: LOADED,
    never: NEVER,
  });
  // Beside the sessions is what the owner has allowed for good in that folder.
  const rules = sessions
    .flatMap((each) => ['permission.toml', 'permission_grok-pager.toml'].map((name) => join(each, name)))
    .map((file): Rule => ({ access: 'protect', path: file, placeholder: { text: '' } }));
  // Some versions remove a lock whose holder they cannot see, and then use a spent token. A mount cannot be removed.
  if (inPlace) rules.push({ access: 'write', path: join(path, 'auth.json.lock'), placeholder: { text: '' } });
  // A leader would run the turns of the owner's sessions too.
  return together(folder, claudeExtensions(request), { rules, args: ['--no-leader'] });
}

function ownersConfig(env: Environment): string {
  return readSmall(join(grokHome(env), 'config.toml')) ?? '';
}

function projectServers(cwd: string): string[] {
  return foldersAbove(cwd, checkoutRoot(cwd)).flatMap((folder) => [
    ...mcpServersIn(readSmall(join(folder, '.grok', 'config.toml')) ?? '').keys(),
    ...['.mcp.json', '.cursor/mcp.json'].flatMap((name) =>
      Object.keys(objectAt(readSettings(join(folder, name)), 'mcpServers')),
    ),
  ]);
}

function withServersOff(config: string, names: readonly string[]): string {
  if (names.length === 0) return config;
  const list = /^\s*disabled_mcp_servers\s*=\s*\[/m;
  const items = names.map((name) => `${JSON.stringify(name)},`).join('');
  return list.test(config)
    ? config.replace(list, (start) => start + items)
    : `disabled_mcp_servers = [${items}]\n${config}`;
}
