import { existsSync } from 'node:fs';
import type { Environment } from '../../providers/provider.ts';
import { inHome } from '../../providers/shared/files.ts';
import type { AgentSpec, Grants } from '../../store/schema.ts';
import { DroverError } from '../../system/errors.ts';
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
function resolveGrants(written: readonly Grants[], env: Environment): Grants {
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
