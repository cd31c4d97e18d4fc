import { join } from 'node:path';
import { HAS_MOUNTS } from '../../system/sandbox/enclose.ts';
import type { Rule } from '../../system/sandbox/rules.ts';
import { words } from '../../system/text.ts';
import type { Environment, LaunchRequest, SandboxSupport } from '../provider.ts';
import { checkoutRoot, foldersAbove, physicalPath, readSettings } from '../shared/files.ts';
import { formatJson, objectAt, textsAt } from '../shared/json.ts';
import { exactly, when } from '../shared/launching.ts';
import { type Confined, confineFolder, together } from '../shared/program-folder.ts';
import { copilotHome } from './records.ts';

/** Forge tokens, in the order in which Copilot tries them. */
const TOKENS = ['COPILOT_GITHUB_TOKEN', 'GH_TOKEN', 'GITHUB_TOKEN'];
const PROVIDER_KEYS = ['COPILOT_PROVIDER_API_KEY', 'COPILOT_PROVIDER_BEARER_TOKEN'];

export const sandbox: SandboxSupport = {
  loginFiles: (env) => [copilotHome(env)],
  loginVariables(env) {
    // It gets only the token that it would use, and none when its model is not GitHub's.
    const used = env.COPILOT_PROVIDER_BASE_URL ? [] : TOKENS.filter((name) => env[name]).slice(0, 1);
    return [...PROVIDER_KEYS, ...used].map(exactly);
  },
  projectSettings: ['.github/hooks', '.github/copilot', '.github/extensions'],
};

const OWN = words('crash-context ide logs plugin-data servers');
const LOADED = words(`copilot-instructions.md lsp-config.json mcp-config.json permissions-config.json providers.json
  agents/ extensions/ hooks/ installed-plugins/ instructions/ pkg/ skills/`);
const STATE = /^(.*-state\.json|sidebar-sessions-state|session-store\.db.*)$/;

/** Whether the owner has told Copilot to trust this folder, or one above it. */
export function ownerTrusts(env: Environment, folder: string): boolean {
  const trusted = ['config.json', 'settings.json'].flatMap((name) => {
    const saved = readSettings(join(copilotHome(env), name));
    return [...textsAt(saved, 'trustedFolders'), ...textsAt(saved, 'trusted_folders')];
  });
  return foldersAbove(physicalPath(folder)).some((path) => trusted.includes(path));
}

export function confine(request: LaunchRequest): Confined {
  const { env } = request;
  const path = copilotHome(env);
  const cwd = physicalPath(request.cwd);
  const [config, settings] = ['config.json', 'settings.json'].map((name) => readSettings(join(path, name)));
  const folder = confineFolder(request, {
    path,
    shared: ['session-state/', 'mcp-oauth-config/'],
    state: STATE,
    own: OWN,
    copies: {
      // A login that is kept here is never renewed, so a copy logs nobody out.
      'config.json': formatJson({ ...config, trustedFolders: [checkoutRoot(cwd)] }),
      'settings.json': formatJson({ ...settings, sandbox: { enabled: false } }),
    },
    loaded: LOADED,
  });
  const approved = request.trust || ownerTrusts(env, request.origin ?? cwd);
  // It unpacks itself into a cache, which on Linux follows XDG_CACHE_HOME into drover's.
  const cache = HAS_MOUNTS ? '' : join(request.dir, 'copilot-cache');
  return together(folder, {
    rules: when(cache, cache).map((each): Rule => ({ access: 'write', path: each, placeholder: 'folder' })),
    env: { COPILOT_CACHE_HOME: cache, COPILOT_PKG_CACHE_HOME: cache },
    args: [
      `--secret-env-vars=${[...TOKENS, ...PROVIDER_KEYS].join(',')}`,
      // GitHub's own server acts with the login, and could push.
      '--disable-builtin-mcps',
      ...(approved ? [] : projectServers(cwd)).map((name) => `--disable-mcp-server=${name}`),
    ],
  });
}

function projectServers(cwd: string): string[] {
  return foldersAbove(cwd, checkoutRoot(cwd))
    .flatMap((folder) => ['.mcp.json', '.github/mcp.json'].map((name) => readSettings(join(folder, name))))
    .flatMap((file) => Object.keys('mcpServers' in file ? objectAt(file, 'mcpServers') : file));
}
