import { realpathSync } from 'node:fs';
import type { Environment } from '../../providers/provider.ts';
import { inHome } from '../../providers/shared/files.ts';
import type { AgentSpec, Workplace } from '../../store/schema.ts';
import { DroverError } from '../../system/errors.ts';
import { isDirectory, isInside } from '../../system/files.ts';
import { tryGit } from '../../system/git.ts';

/** The spec with the workplace that its sandbox needs. One that it has already is kept, while it works in there. */
export async function withWorkplace(spec: AgentSpec, env: Environment): Promise<AgentSpec> {
  const { workplace, ...rest } = spec;
  if (workplace && isInside(workplace.root, spec.cwd)) return spec;
  return spec.permissions === 'sandbox' ? { ...rest, workplace: await findWorkplace(spec.cwd, env) } : rest;
}

async function findWorkplace(cwd: string, env: Environment): Promise<Workplace> {
  const top = await tryGit(cwd, ['rev-parse', '--show-toplevel']).catch(() => null);
  const root = top?.status === 0 ? top.stdout.replace(/\n$/, '') : null;
  // A repository of dotfiles holds the whole home, and so every folder that is in no other.
  if (root !== null && !holdsHome(root, env)) return { kind: 'checkout', root, repo: root };
  return { kind: 'folder', root: cwd, repo: cwd };
}

/** Refuses a sandbox that would have the run of the owner's home, and so protect nothing. */
export function checkWorkplace({ kind, root }: Workplace, env: Environment): void {
  if (kind === 'reader' || !holdsHome(root, env)) return;
  throw new DroverError(
    'usage',
    `a sandbox in ${root} could write to your whole home folder.`,
    "Give the project's own folder with --cwd.",
  );
}

function holdsHome(folder: string, env: Environment): boolean {
  const home = inHome(env);
  return isInside(folder, isDirectory(home) ? realpathSync(home) : home);
}
