import { join } from 'node:path';
import type { LaunchRequest } from '../provider.ts';
import { checkoutRoot, foldersAbove, physicalPath, readSmall } from '../shared/files.ts';
import { mcpServersIn, type Toml, tablesIn } from '../shared/toml.ts';
import { codexHome } from './records.ts';

/**
 * Overrides that say what the owner has approved. Codex knows that by path, so it finds it for a worktree but not for
 * a clone. In the sandbox the folder counts as trusted, but its MCP servers stay off unless the owner trusts it too.
 */
export function approvals(request: LaunchRequest): Record<string, Toml> {
  const cwd = physicalPath(request.cwd);
  const origin = physicalPath(request.origin ?? cwd);
  const [root, ownersRoot] = [checkoutRoot(cwd), checkoutRoot(origin)];
  const config = readSmall(join(codexHome(request.env), 'config.toml')) ?? '';
  const projects = tablesIn(config, 'projects');
  const [level] = [origin, ownersRoot].flatMap((path) => projects.get(path)?.trust_level ?? []);
  const confined = request.permissions === 'sandbox';
  const approved = request.trust || level === 'trusted';

  const trust = approved || confined ? 'trusted' : level;
  const folders = confined || request.origin !== null ? [root, cwd] : request.trust ? [cwd] : [];
  const hooks = [...tablesIn(config, 'hooks.state')].filter(([key]) => key.startsWith(`${ownersRoot}/.codex/`));
  const off = confined && !approved ? withoutServers(foldersAbove(cwd, root)) : [];
  return {
    ...(trust &&
      folders.length > 0 && { projects: Object.fromEntries(folders.map((path) => [path, { trust_level: trust }])) }),
    // A hook's approval holds its hash, so one that a worker has changed is asked about again.
    ...(request.origin !== null &&
      hooks.length > 0 && {
        'hooks.state': Object.fromEntries(hooks.map(([key, state]) => [root + key.slice(ownersRoot.length), state])),
      }),
    ...(off.length > 0 && { mcp_servers: Object.fromEntries(off) }),
  };
}

/** Each is switched off. Codex also reads the overrides without the project, so each needs a stand-in for its start. */
function withoutServers(folders: readonly string[]): [string, Toml][] {
  return folders
    .flatMap((folder) => [...mcpServersIn(readSmall(join(folder, '.codex', 'config.toml')) ?? '')])
    .map(([name, text]) => [name, { enabled: false, [/\burl\s*=/.test(text) ? 'url' : 'command']: 'off' }]);
}
