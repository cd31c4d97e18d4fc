import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';
import type { Environment } from '../providers/provider.ts';
import { writeWhole } from '../system/files.ts';
import { git } from '../system/git.ts';
import { USES_PS } from '../system/process-table.ts';
import { endProcesses, findByVariable } from '../system/processes.ts';
import { type RunOptions, type RunResult, run } from '../system/run.ts';
import { ENTRY } from '../system/shim.ts';
import { prepareHome } from './homes/programs.ts';
import type { Script } from './model/script.ts';
import { type ScriptedModel, startModel } from './model/server.ts';
import { scriptedProviderConfig } from './scripted-agent/declaration.ts';

export interface SandboxOptions {
  /** The programs that are to run in it. */
  providers: readonly string[];
  script: Script;
  /** The config file's content. The `scripted` provider is always declared. */
  config?: { providers?: object; swarm?: object; [key: string]: unknown };
  /** The folder to make it in (default: the system's temporary folder). */
  parent?: string;
  /** The name of the repository's folder. */
  repoName?: string;
  /** False leaves the programs to ask whether they may work in the repository. */
  trusted?: boolean;
  subscription?: boolean;
}

/** A world of its own: a repository, a HOME, a drover home, a tmux socket and a scripted model. */
export interface Sandbox {
  dir: string;
  /** On the branch `main`, with one empty commit. */
  repo: string;
  /** Built from nothing but PATH, so no credential of the caller's is in it. */
  env: Environment;
  model: ScriptedModel;
  /** Runs this install of drover inside it, in the repository. `options.env` adds to its environment. */
  drover(args: readonly string[], options?: RunOptions): Promise<RunResult>;
  /** Ends every process that was started inside it, and removes it. */
  close(): Promise<void>;
}

/** Every process of a sandbox inherits this variable, whose value is its folder. */
const SANDBOX_MARK = 'DROVER_SANDBOX';

export async function openSandbox(options: SandboxOptions): Promise<Sandbox> {
  const dir = realpathSync(mkdtempSync(join(options.parent ?? tmpdir(), 'drover-')));
  const model = await startModel(options.script);
  const close = async (): Promise<void> => {
    await clearSandbox(dir, 500).finally(() => model.close());
  };
  try {
    const repo = join(dir, options.repoName ?? 'repo');
    const env = furnish(dir, repo, model.url, options);
    await git(repo, ['init', '--quiet', '--initial-branch=main'], { env });
    await git(repo, ['commit', '--quiet', '--allow-empty', '--message=Start'], { env });
    const drover: Sandbox['drover'] = (args, extra = {}) =>
      run(process.execPath, [ENTRY, ...args], { cwd: repo, ...extra, env: { ...env, ...extra.env } });
    return { dir, repo, env, model, drover, close };
  } catch (error) {
    await close();
    throw error;
  }
}

export async function clearSandbox(dir: string, graceMs: number): Promise<void> {
  await endProcesses(() => findByVariable(`${SANDBOX_MARK}=${dir}/`), graceMs);
  rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
}

function furnish(dir: string, repo: string, modelUrl: string, options: SandboxOptions): Environment {
  const home = join(dir, 'home');
  mkdirSync(repo, { recursive: true });
  const env = {
    PATH: process.env.PATH ?? '/usr/bin:/bin',
    LANG: process.platform === 'darwin' ? 'en_US.UTF-8' : 'C.UTF-8',
    TERM: 'xterm-256color',
    HOME: home,
    GIT_CONFIG_GLOBAL: join(home, '.gitconfig'),
    DROVER_HOME: join(dir, 'state'),
    DROVER_CONFIG: join(dir, 'config.yaml'),
    DROVER_TMUX_SOCKET: join(dir, 'tmux'),
    ...(USES_PS && { DROVER_PROCESS_TABLE: 'ps' }),
    [SANDBOX_MARK]: `${dir}/`,
  };
  writeWhole(env.GIT_CONFIG_GLOBAL, '[user]\n\tname = drover sandbox\n\temail = sandbox@localhost\n');
  const scripted = scriptedProviderConfig(join(dirname(ENTRY), 'scripted-agent.js'));
  writeWhole(
    env.DROVER_CONFIG,
    stringify({
      keepAwake: false,
      notify: { desktop: false },
      ...options.config,
      // So that the demo and the tests need no bubblewrap.
      swarm: { permissions: 'edits', ...options.config?.swarm },
      providers: { scripted, ...options.config?.providers },
    }),
  );
  const trusted = options.trusted === false ? [] : [repo, dir];
  const homes = options.providers.map(
    (name) => prepareHome(name, { home, modelUrl, trusted, subscription: options.subscription }).env,
  );
  return Object.assign({}, ...homes, env);
}
