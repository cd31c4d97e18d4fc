import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir, networkInterfaces } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import { getAgent } from '../../src/store/agents.ts';
import { getHost } from '../../src/store/hosts.ts';
import { type JournalFilter, readJournal } from '../../src/store/journal.ts';
import { openStore } from '../../src/store/open.ts';
import type { AgentState } from '../../src/store/schema.ts';
import { readIfExists } from '../../src/system/files.ts';
import { openHome } from '../../src/system/home.ts';
import { processTable } from '../../src/system/process-table.ts';
import { family, identify, isAlive } from '../../src/system/processes.ts';
import { detectVerifyCommand } from '../../src/system/project.ts';
import { RING } from '../../src/system/tmux/watch.ts';
import { keywordScript } from '../../src/testkit/model/keywords.ts';
import { openSandbox, type SandboxOptions } from '../../src/testkit/sandbox.ts';
import { commandsThrough } from './commands.ts';
import { compileCacheEnv } from './compile-cache.ts';
import { sweepIfKilled } from './sweeper.ts';

export type Lab = Awaited<ReturnType<typeof openLab>>;

const TIMINGS = { quiet: '300ms', stop: '1s', stagger: '100ms', capMargin: '100ms' };

/** Retries `check` until it stops throwing. The limit only bounds a failure. */
export function eventually<T>(check: () => T | Promise<T>, timeout = 60_000): Promise<T> {
  return vi.waitFor(check, { timeout, interval: 50 });
}

/**
 * A sandbox for one test, with the built drover, the scripted agent and `keywordScript` unless told otherwise.
 * It is cleared away when the test ends; if the test failed, its journal and screens are printed first.
 */
export async function openLab(options: Partial<SandboxOptions> & { timings?: Record<string, unknown> } = {}) {
  const { providers = ['scripted'], script = keywordScript } = options;
  const real = providers.some((name) => name !== 'scripted');
  if (real) expect(Object.keys(networkInterfaces()), 'run this through `npm run test:agents`').toEqual(['lo']);
  const config = { ...options.config, timings: { ...TIMINGS, ...options.timings } };
  const sandbox = await openSandbox({ parent: real ? homedir() : undefined, ...options, providers, script, config });
  onTestFinished(sweepIfKilled(sandbox.dir));
  const { env, repo } = sandbox;
  Object.assign(env, compileCacheEnv());
  // Copilot takes eight seconds to unpack itself, so it does that once a run.
  if (providers.includes('copilot')) Object.assign(env, { COPILOT_PKG_CACHE_HOME: join(homedir(), 'copilot') });
  const home = openHome(env);
  const db = await openStore(home, env);
  // These block the test's own timeout, so they have one too.
  const output = (program: string, args: string[], cwd = repo) =>
    execFileSync(program, args, { cwd, env, encoding: 'utf8', stdio: 'pipe', timeout: 120_000 }).trimEnd();

  const lab = {
    ...sandbox,
    ...commandsThrough(sandbox.drover, providers[0]),
    home,
    /** The store, for waiting on it without starting a process. */
    db,
    tmux: (...args: string[]) => output('tmux', ['-u', '-S', env.DROVER_TMUX_SOCKET ?? '', ...args]),
    git: (...args: string[]) => output('git', args),
    /** Writes a file, relative to the repository, and returns its path. */
    write(path: string, content: string, mode = 0o644) {
      const file = resolve(repo, path);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, content, { mode });
      return file;
    },
    read: (path: string) => readFileSync(resolve(repo, path), 'utf8'),
    /** Names a running process, for `isAlive`. */
    process: (pid: number) => identify(pid) ?? expect.fail(`there is no process ${pid}`),
    /** Waits until the watchdog is watching the tmux server, and so would see it crash. */
    connected: () =>
      eventually(async () => {
        const clients = family(lab.process(await lab.watchdog()), processTable.all());
        // Its first client rings as well as waits, so one that only waits shows that the server has answered.
        const commands = clients.map(({ pid }) => processTable.argv(pid).join(' '));
        if (commands.some((line) => line.match(/wait-for/g)?.length === 1)) return;
        lab.tmux(...RING);
        throw new Error('the watchdog is not watching tmux');
      }),
    /** Creates the team "t" on a plan: worktrees and the lab's providers, unless `flags` says otherwise. */
    swarm(plan: string, ...flags: string[]) {
      const file = lab.write('../plan.md', plan);
      const provider = flags.includes('--provider') ? [] : ['--provider', providers.join(',')];
      // Work that nothing tests is ok only by a person's choice. A later --verify-cmd replaces this one.
      const none = detectVerifyCommand(lab.repo) === null && !flags.includes('--cwd') ? ['--verify-cmd', ''] : [];
      const team = ['--name', 't', ...provider, '--isolation', 'worktree', ...none];
      return lab.ok('swarm', 'create', '--plan', file, ...team, ...flags);
    },
    /** Waits until the watchdog has stored that state, and returns the agent's row. */
    reaches: (name: string, state: AgentState, generation?: number) =>
      eventually(async () => {
        const agent = await getAgent(db, name);
        expect(agent).toMatchObject({ state, pending: null, ...(generation && { generation }) });
        return agent;
      }),
    screen: async (name: string) =>
      lab.tmux('capture-pane', '-p', '-t', (await getAgent(db, name)).placement?.pane ?? ''),
    async kill(name: string, signal: NodeJS.Signals = 'SIGKILL') {
      const { placement } = await getAgent(db, name);
      if (!placement || !isAlive(placement.process)) throw new Error(`${name} has no process`);
      process.kill(placement.process.pid, signal);
    },
    /** Waits for a live watchdog, and returns its pid. */
    watchdog: () =>
      eventually(async () => {
        const { watchdog } = await getHost(db, home.host);
        if (!watchdog || !isAlive(watchdog)) throw new Error('no watchdog is running');
        return watchdog.pid;
      }),
    journal: (filter?: JournalFilter) => readJournal(db, filter),
    /** Waits for a journal entry of that kind, and returns the first. */
    journalled: (event: string, agent?: string) =>
      eventually(async () => {
        const entry = (await readJournal(db, { agent })).find((each) => each.event === event);
        if (!entry) throw new Error(`no "${event}" in the journal`);
        return entry;
      }),
    /** How often `text` is among the user's messages in the model's newest request that holds it. */
    timesHeard(text: string) {
      const counts = sandbox.model.requests.map(({ history, input }) => {
        const said = [...history.filter(({ role }) => role === 'user').map((entry) => entry.text), input];
        return said.join('\n').split(text).length - 1;
      });
      return counts.findLast((count) => count > 0) ?? 0;
    },
  };

  onTestFinished(async ({ task }) => {
    if (task.result?.state === 'fail') console.error(await postMortem());
    await db.destroy();
    await sandbox.close();
  });
  return lab;

  async function postMortem(): Promise<string> {
    const entries = (await readJournal(db)).slice(-80);
    const lines = entries.map(({ at, agent, event, text }) => `${at % 1_000_000} ${agent ?? '-'} ${event}: ${text}`);
    lines.push(readIfExists(join(home.dir, 'watchdog.log')) ?? '');
    for (const { name } of await db.selectFrom('agents').select('name').limit(4).execute()) {
      const screen = await lab.screen(name).catch(() => 'no pane');
      lines.push(`--- ${name}`, screen.replace(/\n{2,}/g, '\n').replace(/─{20,}/g, '────'));
    }
    return lines.join('\n');
  }
}
