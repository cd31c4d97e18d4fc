import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Environment, LaunchRequest } from '../provider.ts';
import { checkoutRoot, foldersAbove, inHome, physicalPath, readJson } from '../shared/files.ts';
import { isObject, type JsonObject, mergeJson, objectAt, textsAt, valueAt } from '../shared/json.ts';
import { configFolder } from './records.ts';

/** What the owner has told Claude Code about a project. Claude finds it by itself in a worktree, but not in a clone. */
export interface Project {
  /** Its entry in the state file. */
  entry: JsonObject;
  trusted: boolean;
  /** The settings that a launch must add. */
  settings: unknown;
  /** The MCP servers that a launch must add. */
  servers: JsonObject;
}

/** Where Claude Code keeps the account, the user's MCP servers and what it knows of each project. */
export function stateFile(env: Environment): string {
  const older = join(configFolder(env), '.config.json');
  return existsSync(older) ? older : join(env.CLAUDE_CONFIG_DIR || inHome(env), '.claude.json');
}

export function ownersProject(request: LaunchRequest): Project {
  const { origin, env, permissions } = request;
  if (origin === null && permissions !== 'sandbox') return { entry: {}, trusted: false, settings: {}, servers: {} };
  const folder = physicalPath(origin ?? request.cwd);
  const root = checkoutRoot(folder);
  const projects = objectAt(readJson(stateFile(env)), 'projects');
  const entries = foldersAbove(folder, root).map((path) => projects[path]);
  const entry: JsonObject = Object.assign({}, ...entries.filter(isObject).reverse());
  const trusted = entries.some((each) => valueAt(each, 'hasTrustDialogAccepted') === true);

  const locals = [...new Set([root, folder])].map((path) => readJson(join(path, '.claude', 'settings.local.json')));
  const answers = Object.fromEntries(ANSWERS.map((key) => [key, entry[key] || undefined]));
  // Claude Code reads none of this in a folder that nobody has trusted.
  const applies = trusted || request.trust || permissions === 'sandbox';
  const owners = applies ? [answers, ...locals].filter(isObject).reduce<unknown>(mergeJson, {}) : {};
  const carried = origin === null ? {} : owners;
  const off = permissions === 'sandbox' ? { disabledMcpjsonServers: unapproved(request, owners) } : {};
  const disabled = textsAt(entry, 'disabledMcpServers');
  const servers = Object.entries(origin !== null && applies ? objectAt(entry, 'mcpServers') : {});
  return {
    entry,
    trusted,
    settings: mergeJson(carried, off),
    servers: Object.fromEntries(servers.filter(([name]) => !disabled.includes(name))),
  };
}

/** The owner's answers about the servers in `.mcp.json`. */
const ANSWERS = ['enabledMcpjsonServers', 'disabledMcpjsonServers', 'enableAllProjectMcpServers'];

/** The servers in `.mcp.json` that Claude Code would ask about. */
function unapproved({ cwd, env }: LaunchRequest, owners: unknown): string[] {
  const sources = [owners, readJson(join(configFolder(env), 'settings.json'))];
  if (sources.some((source) => valueAt(source, 'enableAllProjectMcpServers') === true)) return [];
  const approved = sources.flatMap((source) => textsAt(source, 'enabledMcpjsonServers'));
  return foldersAbove(cwd)
    .flatMap((path) => Object.keys(objectAt(readJson(join(path, '.mcp.json')), 'mcpServers')))
    .filter((name) => !approved.includes(name));
}
