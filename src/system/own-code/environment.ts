import { lstatSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import type { Environment } from '../environment.ts';
import { isInside, readIfExists } from '../files.ts';
import { type Copy, layerOf, movePaths } from './paths.ts';

/** These name the owner's logins, settings, services and installed tools, which stay where they are. */
const STAYS =
  /^(HOME|TMPDIR|SHELL|(DROVER|BEADS|XDG|GIT_CONFIG|SSH|CONDA|CLAUDE|CODEX|COPILOT|GEMINI|GROK|OPENCODE)_\w+|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(DOCKER_|PG)HOST)$/;

/** Where a tool keeps what it has built of the project. In a folder that is shared, one copy would run another's build. */
const BUILD_FOLDERS = ['CARGO_TARGET_DIR', 'CARGO_BUILD_TARGET_DIR', 'UV_PROJECT_ENVIRONMENT', 'MIX_BUILD_ROOT'];

/**
 * The environment in which a workspace runs its own code and not the checkout's. Its PATH has folders that a worker can
 * write to, so a team's sandbox is the only place to start a program with it.
 */
export function workspaceEnvironment(copy: Copy, owners: Environment): Environment {
  const layer = layerOf(copy.root);
  const env = Object.fromEntries(
    Object.entries(owners).map(([name, value]) => [
      name,
      STAYS.test(name) ? value : movePaths(copy, value, owners.HOME),
    ]),
  );
  const has = (name: string): boolean => lstatSync(join(layer, name), { throwIfNoEntry: false }) !== undefined;
  const putFirst = (name: string, folder: string, otherwise = ''): void => {
    const folders = (env[name] || otherwise).split(delimiter).filter(Boolean);
    // An agent's own `drover` stays ahead of all.
    const ahead = env.DROVER_HOME && isInside(env.DROVER_HOME, folders[0] ?? '') && env.DROVER_AGENT ? 1 : 0;
    env[name] = folders.toSpliced(name === 'PATH' ? ahead : 0, 0, join(layer, folder)).join(delimiter);
  };
  for (const name of BUILD_FOLDERS) {
    const folder = env[name] ?? '';
    if (isAbsolute(folder) && !isInside(copy.root, folder)) env[name] = join(layer, name.toLowerCase());
  }
  if (/^\s*(build\.)?target-dir\s*=/m.test(readIfExists(join(owners.HOME ?? '/', '.cargo/config.toml')) ?? ''))
    env.CARGO_TARGET_DIR ??= join(layer, 'cargo_target_dir');
  if (has('bin')) putFirst('PATH', 'bin', '/usr/bin:/bin');
  if (has('node_modules')) putFirst('NODE_PATH', 'node_modules');
  if (has('python')) {
    putFirst('PYTHONPATH', 'python');
    env.POETRY_VIRTUALENVS_PATH = join(layer, 'poetry');
  }
  if (has('venv')) {
    putFirst('PATH', 'venv/bin', '/usr/bin:/bin');
    // pip refuses to install for the user from a virtual environment.
    env.PIP_USER = '0';
    // Where none was active, uv and Poetry go on choosing their own.
    if (activeEnvironment(owners) !== null) env.VIRTUAL_ENV = join(layer, 'venv');
  }
  return env;
}

/** The Python environment that the owner has activated. Conda's base is active in every shell, so it does not count. */
export function activeEnvironment(env: Environment): string | null {
  return env.VIRTUAL_ENV || (env.CONDA_DEFAULT_ENV !== 'base' && env.CONDA_PREFIX) || null;
}
