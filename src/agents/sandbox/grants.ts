import { existsSync, realpathSync } from 'node:fs';
import type { Environment } from '../../providers/provider.ts';
import { inHome } from '../../providers/shared/files.ts';
import type { AgentSpec, Grants, Workplace } from '../../store/schema.ts';
import { DroverError } from '../../system/errors.ts';
import { isDirectory, isInside } from '../../system/files.ts';
import { tryGit } from '../../system/git.ts';
import { expand } from '../../system/home.ts';

/** Sockets that may be granted by name, and where each is. */
const NAMED_SOCKETS: Record<string, (env: Environment) => (string | undefined)[]> = {
  docker: (env) => [
    /^unix:\/\/(.*)/.exec(env.DOCKER_HOST ?? '')?.[1],
    '/var/run/docker.sock',
    env.XDG_RUNTIME_DIR && `${env.XDG_RUNTIME_DIR}/docker.sock`,
    inHome(env, '.docker/run/docker.sock'),
  ],
  'ssh-agent': (env) => [env.SSH_AUTH_SOCK],
};

/** The spec with its grants checked, and with those of the config if it has a sandbox to grant them to. */
export function withGrants(spec: AgentSpec, configured: Grants, env: Environment): AgentSpec {
  const written = [...(spec.permissions === 'sandbox' ? [configured] : []), ...(spec.grants ? [spec.grants] : [])];
  return written.length > 0 ? { ...spec, grants: resolveGrants(written, env) } : spec;
}

/** Grants as a person wrote them, with every path absolute and known to exist. */
export function resolveGrants(written: readonly Grants[], env: Environment): Grants {
  const all = (key: keyof Grants): string[] => [...new Set(written.flatMap((grants) => grants[key]))];
  const existing = (flag: string, given: string, candidates = [given]): string => {
    const paths = candidates.filter(Boolean).map((path) => expand(process.cwd(), path, env));
    const found = paths.find((path) => existsSync(path));
    if (found !== undefined) return found;
    const what = candidates[0] === given ? `there is no ${paths[0] ?? 'path'}` : `no ${given} is running`;
    throw new DroverError('usage', `--allow-${flag} ${given}: ${what}.`, 'A sandbox can be granted only what exists.');
  };
  const bad = all('env').find((name) => !/^[A-Za-z_]\w*$/.test(name));
  if (bad !== undefined) {
    const shown = JSON.stringify(bad.replace(/=.*/s, '=…'));
    const hint = 'Export the variable, and give only its name: --allow-env NAME';
    throw new DroverError('usage', `--allow-env takes the name of a variable, not ${shown}.`, hint);
  }
  // ssh refuses a host that it does not know, and has nobody to ask.
  const hosts = all('sockets').includes('ssh-agent') ? [inHome(env, '.ssh/known_hosts')].filter(existsSync) : [];
  const places = (name: string): string[] | undefined =>
    Object.hasOwn(NAMED_SOCKETS, name) ? NAMED_SOCKETS[name]?.(env).map((path) => path ?? '') : undefined;
  return {
    read: [...all('read').map((path) => existing('read', path)), ...hosts],
    write: all('write').map((path) => existing('write', path)),
    env: all('env'),
    sockets: all('sockets').map((name) => existing('socket', name, places(name))),
  };
}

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
