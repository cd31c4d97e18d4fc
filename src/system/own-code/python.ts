import { existsSync, symlinkSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { findProgram } from '../environment.ts';
import { realPath, writeWhole } from '../files.ts';
import { git, gitList } from '../git.ts';
import { shellLine } from '../shell.ts';
import { activeEnvironment } from './environment.ts';
import { type Copy, counterpart, layerOf } from './paths.ts';
import { PYTHON_IMPORTS, SITE_CUSTOMIZE } from './python-imports.ts';
import { PYTHON_VENV } from './python-venv.ts';

/**
 * Lays a virtual environment of the workspace's own over each of the owner's. It writes the Python code into a new
 * layer, and returns the shell command that does the rest, or null for a project without Python. `cwd` is the folder
 * of the workspace that the team works in.
 */
export async function planPython(copy: Copy, cwd: string, env: Record<string, string>): Promise<string | null> {
  const { repo, root } = copy;
  if ((await git(repo, ['ls-files', '--', '*.py', '*pyproject.toml'])) === '') return null;
  const [layer, here] = [layerOf(root), join(repo, relative(root, cwd))];
  const active = activeEnvironment(env);
  const inCheckout = await environmentsIn(repo);
  const nearest = [here, repo].flatMap((folder) => inCheckout.filter((each) => dirname(each) === folder))[0];
  const chosen = [active, nearest].find((each) => each && existsSync(join(each, 'bin/python')));
  const path = (env.PATH ?? '').split(delimiter).filter(isAbsolute).join(delimiter);
  const main = chosen ? join(chosen, 'bin/python') : (findProgram('python3', path) ?? findProgram('python', path));

  const kept = [root, layer, ...inCheckout, ...(active === null ? [] : [active])];
  const constants = Object.entries({ CHECKOUT: realPath(repo), WORKSPACE: root, KEPT: kept });
  const head = constants.map(([name, value]) => `${name} = ${JSON.stringify(value)}`).join('\n');
  writeWhole(join(layer, 'python/_drover_imports.py'), `${head}\n${PYTHON_IMPORTS}`);
  writeWhole(join(layer, 'python/sitecustomize.py'), SITE_CUSTOMIZE);
  writeWhole(join(layer, 'python/_drover_venv.py'), PYTHON_VENV);

  // One that is in the checkout gets the same place in the workspace, for commands such as `.venv/bin/pytest`.
  const venvs = new Map(inCheckout.map((each) => [join(each, 'bin/python'), counterpart(copy, each) ?? '']));
  const mainPlace = chosen ? inCheckout.find((each) => realPath(each) === realPath(chosen)) : undefined;
  if (mainPlace) symlinkSync(join(root, relative(repo, mainPlace)), join(layer, 'venv'));
  else if (main !== null) venvs.set(main, join(layer, 'venv'));
  // An interpreter that does not start, such as a version manager's stub, is of no use in the checkout either.
  const steps = [...venvs].map(([python, target]) => {
    const starts = shellLine([python, '-S', '-c', 'import sys; sys.exit(sys.version_info < (3, 6))']);
    return `if ${starts}; then ${shellLine([python, '-B', join(layer, 'python/_drover_venv.py'), target])} || exit; fi`;
  });
  return steps.length === 0 ? null : ['unset PYTHONPATH', ...steps].join('\n');
}

/** The virtual and conda environments among the checkout's untracked folders, with those named `.venv` first. */
async function environmentsIn(repo: string): Promise<string[]> {
  const untracked = await gitList(repo, ['ls-files', '-z', '--others', '--directory']);
  const found = untracked
    .map((path) => resolve(repo, path))
    .filter((folder) => folder !== repo && existsSync(join(folder, 'bin/python')))
    .filter((folder) => ['pyvenv.cfg', 'conda-meta'].some((mark) => existsSync(join(folder, mark))));
  return found.sort((a, b) => Number(basename(b) === '.venv') - Number(basename(a) === '.venv'));
}
