import { mkdirSync, realpathSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, join } from 'node:path';
import type { Environment, Provider } from '../../providers/provider.ts';
import { inHome } from '../../providers/shared/files.ts';
import type { Grants, Workplace } from '../../store/schema.ts';
import { gitDirs } from '../../system/git.ts';
import { configPath } from '../../system/home.ts';
import { layerOf } from '../../system/own-code/paths.ts';
import { HAS_MOUNTS, type Policy } from '../../system/sandbox/enclose.ts';
import type { Rule } from '../../system/sandbox/rules.ts';
import { ENTRY } from '../../system/shim.ts';
import { currentSockets } from '../../system/ssh-agent.ts';
import type { Context } from '../context.ts';
import { cacheDir, cacheEnvironment, prepareCache } from './caches.ts';
import { gitEnvironment, gitSecretRules } from './git-config.ts';
import { configHome, isWithheld, keptSecrets, secretPaths } from './secrets.ts';

/** Whose sandbox it is: an agent's, or that of one run of a project's command. */
export interface Confinement {
  workplace: Workplace;
  grants: Grants | undefined;
  /** The environment that it would have outside. */
  env: Environment;
  /** A folder that becomes its temporary one. Whoever runs the sandbox empties it beforehand. */
  temp: string;
  cache: 'agents' | 'verify';
  /** A copy of that cache, to be used in its place. */
  cacheCopy?: string | undefined;
  /** The agent's program, which keeps its login, the rules that its launch asks for, and where it is installed. */
  program?: { provider: Provider; rules: readonly Rule[]; files: readonly string[] };
}

/** Where other processes keep their sockets and temporary files. */
const SHARED_FOLDERS = ['/run', '/var/run', '/tmp', '/var/tmp', '/mnt/wslg'];
/** What is in them that programs need: the name service, and the programs themselves on NixOS. */
const SYSTEM_FILES = ['/etc/resolv.conf', '/run/current-system', '/run/opengl-driver'];
/** In a user namespace root's files seem to be nobody's, and ssh refuses to start if it includes one of those. */
const SSH_INCLUDES = '/etc/ssh/ssh_config.d';
/** Variables that name files which a tool must read, wherever they are. */
const NAMES_FILES =
  /^(PATH|VIRTUAL_ENV|CONDA_PREFIX|GIT_CONFIG_(GLOBAL|SYSTEM)|npm_config_userconfig|PIP_CONFIG_FILE|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR))$/i;

/** Of a program that drover knows nothing about, any key to a model's API may be the login. */
const ANY_LOGIN = [/_API_KEY$/, /^ANTHROPIC_AUTH_TOKEN$/];

/** Works a sandbox out, and makes the folders that it needs. It changes nothing of the owner's. */
export async function buildPolicy(ctx: Pick<Context, 'home' | 'providers'>, confinement: Confinement): Promise<Policy> {
  const { workplace, grants, env, temp, cacheCopy, program } = confinement;
  // Where it can be, a copy is shown at the cache's own path, since Go's cache of builds holds only for that.
  const cache = (!HAS_MOUNTS && cacheCopy) || cacheDir(ctx.home, workplace.repo, confinement.cache);
  prepareCache(cache, env);
  mkdirSync(temp, { recursive: true, mode: 0o700 });
  const all = (access: 'read' | 'write' | 'hide' | 'list' | 'protect', paths: readonly string[]): Rule[] =>
    paths.map((path) => ({ access, path }) as Rule);
  const tools = Object.entries(env).flatMap(([name, value]) => (NAMES_FILES.test(name) ? value.split(delimiter) : []));
  const others = [...ctx.providers.values()].filter(({ name }) => name !== program?.provider.name);
  const othersLogins = others.flatMap(({ sandbox }) => sandbox?.loginFiles(env) ?? []);
  const droverFiles = [dirname(ENTRY), dirname(realpathSync(process.execPath))];

  const rules: Rule[] = [
    ...all('read', [...SYSTEM_FILES, ...tools.filter(isAbsolute), ...droverFiles, ...(program?.files ?? [])]),
    ...all('hide', HAS_MOUNTS ? SHARED_FOLDERS : []),
    ...(HAS_MOUNTS ? ['/tmp', '/var/tmp'].map((path): Rule => ({ access: 'write', path, from: temp })) : []),
    ...all('list', [inHome(env), configHome(env)]),
    ...all('hide', [...secretPaths(env), ctx.home.dir, configPath(env), tmuxFolder(env)]),
    ...all('hide', [...keptSecrets(ctx.home), ...(HAS_MOUNTS ? [SSH_INCLUDES] : [])]),
    ...all('hide', othersLogins),
    ...all('read', [workplace.repo, ...(await gitDirs(workplace.repo)), ...(workplace.read ?? [])]),
    ...(await gitSecretRules(ctx.home, workplace.repo, env)),
    { access: 'write', path: cache, ...(HAS_MOUNTS && cacheCopy && { from: cacheCopy }) },
    ...all('write', [temp, ...(workplace.kind === 'reader' ? [] : [workplace.root])]),
    ...all('write', workplace.kind === 'clone' ? [layerOf(workplace.root)] : []),
    ...(program?.rules ?? []),
    ...all('protect', droverFiles),
    ...all('read', grants?.read ?? []),
    ...all('write', grants?.write ?? []),
  ];
  const withheld = withheldVariables(env, grants, program?.provider);
  // npm reads its variables in any case, and the owner's would compete with those that move the caches.
  const moved = cacheEnvironment(cache, env);
  const isMoved = (name: string): boolean => name.toLowerCase() in moved;
  return {
    rules,
    sockets: [
      ...(workplace.kind === 'reader' ? [] : [workplace.root]),
      temp,
      ...currentSockets(grants?.sockets ?? [], env),
    ],
    env: {
      ...Object.fromEntries(Object.entries(env).filter(([name]) => !withheld.includes(name) && !isMoved(name))),
      ...moved,
      ...gitEnvironment(env),
      TMPDIR: HAS_MOUNTS ? '/tmp' : temp,
      // As root, tar gives files to their owners in the archive, which takes a privilege that a sandbox lacks.
      ...(process.getuid?.() === 0 && { TAR_OPTIONS: `--no-same-owner ${env.TAR_OPTIONS ?? ''}`.trim() }),
    },
  };
}

/** The names of the variables that the sandbox of this program, or of a project's command, goes without. */
export function withheldVariables(env: Environment, grants: Grants | undefined, provider?: Provider): string[] {
  const login = provider ? (provider.sandbox?.loginVariables(env) ?? ANY_LOGIN) : [];
  const sockets = currentSockets(grants?.sockets ?? [], env);
  // A socket that is granted comes with the variable that names it, such as SSH_AUTH_SOCK or DOCKER_HOST.
  const isGranted = (name: string): boolean =>
    grants !== undefined &&
    (grants.env.includes(name) || sockets.includes(env[name]?.replace(/^unix:(\/\/|path=)/, '') ?? ''));
  return Object.keys(env).filter(
    (name) => isWithheld(name) && !isGranted(name) && !login.some((each) => each.test(name)),
  );
}

function tmuxFolder(env: Environment): string {
  return join(env.TMUX_TMPDIR || '/tmp', `tmux-${process.getuid?.() ?? 0}`);
}
