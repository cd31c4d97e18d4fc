import { dirname, join } from 'node:path';
import type { Environment, Launch, LaunchRequest } from '../provider.ts';
import { physicalPath, readSettings } from '../shared/files.ts';
import { formatJson, type JsonObject } from '../shared/json.ts';
import { extended, usersValue } from '../shared/launching.ts';
import { geminiHome, ROLE_FOLDER } from './records.ts';

const TRUST_LIST = 'GEMINI_CLI_TRUSTED_FOLDERS_PATH';

/**
 * Gemini asks before it adds a folder that is not on its trust list, so the launch gets a copy of the list with ours
 * on it. Null while the working folder is untrusted: the answer to that question belongs in the real list.
 */
export function roleFolder(request: LaunchRequest): Pick<Launch, 'args' | 'env' | 'files'> | null {
  const { dir, env, role } = request;
  // Gemini splits the path at commas.
  if (dir.includes(',') || (role === null && request.drover === null)) return null;
  if (!request.trust && !ownerTrusts(env, request.cwd)) return null;
  const folder = join(physicalPath(dir), ROLE_FOLDER);
  return {
    args: [`--include-directories=${folder}`],
    env: extended(env, TRUST_LIST, join(dir, 'trusted-folders.json')),
    files: {
      [`${ROLE_FOLDER}/GEMINI.md`]: role ?? '',
      'trusted-folders.json': formatJson({ ...trustList(env), [folder]: 'TRUST_FOLDER' }),
    },
  };
}

function trustList(env: Environment): JsonObject {
  return readSettings(usersValue(env, TRUST_LIST) || join(geminiHome(env), 'trustedFolders.json'));
}

/** The rule for the nearest folder decides. */
export function ownerTrusts(env: Environment, folder: string): boolean {
  const cwd = physicalPath(folder);
  const [nearest] = Object.entries(trustList(env))
    .filter(([path, level]) => `${cwd}/`.startsWith(join(level === 'TRUST_PARENT' ? dirname(path) : path, '/')))
    .sort(([a], [b]) => b.length - a.length);
  return nearest !== undefined && nearest[1] !== 'DO_NOT_TRUST';
}
