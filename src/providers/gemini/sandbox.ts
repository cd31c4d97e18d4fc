import { join } from 'node:path';
import type { Rule } from '../../system/sandbox/rules.ts';
import { words } from '../../system/text.ts';
import type { Environment, LaunchRequest, SandboxSupport } from '../provider.ts';
import { type Cloud, cloudFiles, cloudVariables, isOn } from '../shared/clouds.ts';
import { physicalPath, readSettings, readSmall } from '../shared/files.ts';
import { formatJson, mergeJson, objectAt, textAt } from '../shared/json.ts';
import { type Confined, confineFolder, together } from '../shared/program-folder.ts';
import { geminiHome, projectName } from './records.ts';
import { ownerTrusts } from './role-folder.ts';

export const sandbox: SandboxSupport = {
  loginFiles: (env) => [geminiHome(env)],
  loginVariables: (env) => [/^(GEMINI_|GOOGLE_(API_KEY|CLOUD_ACCESS_TOKEN)$)/, ...cloudVariables(clouds(env))],
  projectSettings: ['.gemini', '.agents'],
};

const LOGIN = words('oauth_creds.json google_accounts.json gemini-credentials.json mcp-oauth-tokens.json');
const LOADED = words(`.env GEMINI.md trustedFolders.json trusted_hooks.json agents/ commands/
  extensions/ policies/ skills/`);
/** Antigravity keeps its login here too. */
const STATE = /^(\.?state\.json.*|installation_id|antigravity.*)$/;

export function confine(request: LaunchRequest): Confined {
  const { env } = request;
  const path = geminiHome(env);
  const cwd = physicalPath(request.cwd);
  const project = projectName(env, cwd);
  const approved = request.trust || ownerTrusts(env, request.origin ?? cwd);
  const servers = Object.keys(objectAt(readSettings(join(cwd, '.gemini', 'settings.json')), 'mcpServers'));
  const settings = {
    security: { toolSandboxing: false },
    // It would stop and ask.
    model: { disableLoopDetection: true },
    mcp: { excluded: approved ? [] : servers },
  };
  const folder = confineFolder(request, {
    path,
    // Beside the chats are the project's memory and programs that it has downloaded.
    shared: [...LOGIN, `tmp/${project}/chats/`],
    state: STATE,
    own: ['history', 'tmp'],
    copies: {
      'settings.json': formatJson(mergeJson(readSettings(join(path, 'settings.json')), settings)),
      'projects.json': formatJson({ projects: { [cwd]: project } }),
      // Without it, every launch is a first one.
      'state.json': readSmall(join(path, 'state.json')) ?? '{}',
    },
    loaded: LOADED,
  });
  // By this the owner's Gemini finds the chats, whatever its list of projects says.
  const marker: Rule = {
    access: 'read',
    path: join(path, 'tmp', project, '.project_root'),
    placeholder: { text: cwd },
  };
  return together(folder, cloudFiles(clouds(env), env), { rules: [marker], env: { GEMINI_SANDBOX: 'false' } });
}

function clouds(env: Environment): Cloud[] {
  const type = textAt(readSettings(join(geminiHome(env), 'settings.json')), 'security.auth.selectedType');
  const selected = type ? /^(vertex-ai|compute-default-credentials)$/.test(type) : isOn(env.GOOGLE_GENAI_USE_VERTEXAI);
  return selected ? ['google'] : [];
}
