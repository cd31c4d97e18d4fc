import { mkdirSync, realpathSync } from 'node:fs';
import { homedir, hostname } from 'node:os';
import { join, resolve } from 'node:path';
import { DroverError, messageOf } from './errors.ts';
import { isInside, readIfExists, realPath, writeWhole } from './files.ts';

/** The folder that holds all of drover's state on this machine. */
export interface Home {
  dir: string;
  /** Tells this home's panes and processes from those of another home on the same machine. */
  id: string;
  /** This machine's name in the store. */
  host: string;
}

export function homeDir(env: NodeJS.ProcessEnv = process.env): string {
  return resolve(env.DROVER_HOME || join(env.XDG_STATE_HOME || join(homedir(), '.local/state'), 'drover'));
}

export function configPath(env: NodeJS.ProcessEnv = process.env): string {
  return resolve(env.DROVER_CONFIG || join(env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'drover/config.yaml'));
}

/** Makes the home on first use. */
export function openHome(env: NodeJS.ProcessEnv = process.env): Home {
  const wanted = homeDir(env);
  try {
    // Node's recursive mkdir never returns there.
    if (isInside('/proc', realPath(wanted))) throw new Error('no folder can be made in /proc');
    mkdirSync(wanted, { recursive: true, mode: 0o700 });
    const dir = realpathSync(wanted);
    return {
      dir,
      // Loading node:crypto is a thirtieth of the time of `status` or a hook, which need no id.
      get id() {
        return process.getBuiltinModule('node:crypto').createHash('sha256').update(dir).digest('hex').slice(0, 8);
      },
      host: env.DROVER_HOST || rememberedHost(dir),
    };
  } catch (error) {
    throw new DroverError(
      'failed',
      `cannot use ${wanted}: ${messageOf(error)}`,
      'Set DROVER_HOME to a writable folder.',
    );
  }
}

export function hostPath(dir: string): string {
  return join(dir, 'host');
}

/** A laptop's hostname changes with its network, and its agents must stay its own. */
function rememberedHost(dir: string): string {
  const file = hostPath(dir);
  const known = readIfExists(file)?.trim();
  if (known) return known;
  writeWhole(file, `${hostname()}\n`);
  return hostname();
}

/** The agent's private folder: its launch file, environment and provider files. */
export function agentDir(home: Pick<Home, 'dir'>, name: string): string {
  return join(home.dir, 'agents', name);
}

/** The environment that an agent's launches get. */
export function environmentPath(home: Pick<Home, 'dir'>, name: string): string {
  return join(agentDir(home, name), 'environment.json');
}

/** A team's environment is kept like an agent's, apart from the folder that people share, under a name no agent can have. */
export function environmentName(team: string): string {
  return `${team}.team`;
}

export function teamDir(home: Pick<Home, 'dir'>, team: string): string {
  return join(home.dir, 'swarm', team);
}

/** Exists for as long as the team's verdict stands. */
export function finalizedPath(home: Home, team: string): string {
  return join(teamDir(home, team), '.finalized');
}

/** `path` made absolute from `base`. A leading `~` is the user's home folder. */
export function expand(base: string, path: string, env: NodeJS.ProcessEnv): string {
  return /^~($|\/)/.test(path) ? join(env.HOME || homedir(), path.slice(1)) : resolve(base, path);
}
