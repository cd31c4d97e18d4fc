import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { listAgents } from '../../src/store/agents.ts';
import { openStore } from '../../src/store/open.ts';
import { git } from '../../src/system/git.ts';
import { openHome } from '../../src/system/home.ts';
import { run } from '../../src/system/run.ts';
import { ENTRY } from '../../src/system/shim.ts';
import type { Reply } from '../../src/testkit/model/script.ts';
import { workerScript } from '../../src/testkit/model/worker.ts';
import { openSandbox } from '../../src/testkit/sandbox.ts';
import { scriptedProviderConfig } from '../../src/testkit/scripted-agent/declaration.ts';
import { mountSmallDisk } from './disk.ts';

export type Stage = Awaited<ReturnType<typeof setStage>>;

export const TEAM = 'c';
/** A command that holds this makes the agent ask first. */
export const RISKY = 'risky';
/** A command that holds this is one that the owner never approves. */
export const TWIN = 'twin';
/** The dialog on a screen, and not the note about a refusal, which quotes it. */
export const DIALOG = /(?<!")Run this command\?/;

/** A night's timings, shrunk to seconds. */
const TIMINGS = {
  ...{ tick: '3s', stall: '30s', remind: '1s', stop: '1s', confirm: '4s', budgetWindow: '20s', recovered: '3s' },
  ...{
    restartDelays: ['0s', '500ms', '1s'],
    errorDelays: ['500ms', '1s', '2s'],
    capMargin: '100ms',
    capRetry: '3s',
    stagger: '200ms',
  },
};

/** A running swarm, with drover's home and the repository each on a small disk, and the means to harm it. */
export async function setStage(workers: number, tasks: number, thinkMs: number) {
  /** What the model does at each agent's next request, in place of its work. */
  const surprises = new Map<string, () => Reply>();
  const pace = { thinkMs };
  const think = async (): Promise<Reply> => {
    await new Promise((resolve) => setTimeout(resolve, pace.thinkMs));
    return { kind: 'run', command: 'true' };
  };
  const work = workerScript((id) => [
    think,
    `drover task sync && { [ -e ${id} ] || echo "$DROVER_AGENT" > ${id}; git add ${id}; git commit -qm "Add ${id}"; drover task done; }`,
  ]);
  const scripted = scriptedProviderConfig(join(ENTRY, '../scripted-agent.js')) as { command: string[] };
  scripted.command.splice(1, 0, '--require', fileURLToPath(new URL('witness.cjs', import.meta.url)));
  const sandbox = await openSandbox({
    providers: ['scripted'],
    config: {
      providers: { scripted },
      timings: TIMINGS,
      notify: {
        tmux: false,
        desktop: false,
        command: '{ cat; echo; } >> "$CHAOS_DIR/alerts.jsonl"',
        retryDelays: ['500ms'],
      },
    },
    script(request) {
      const agent = /You are (\S+),/.exec(request.system)?.[1] ?? '';
      const surprise = request.input === '' ? undefined : surprises.get(agent);
      if (surprise) surprises.delete(agent);
      // A dialog is one step more than the script counts.
      const history = request.history.filter(({ text }) => !text.startsWith(`: ${RISKY}`));
      return surprise?.() ?? work({ ...request, history });
    },
  });

  const { env, dir } = sandbox;
  const [home = '', socket = ''] = [env.DROVER_HOME, env.DROVER_TMUX_SOCKET];
  const logs = join(dir, 'logs');
  env.CHAOS_DIR = logs;
  mkdirSync(logs);
  for (const folder of [home, sandbox.repo]) mountSmallDisk(folder);
  symlinkSync(join(logs, 'watchdog.log'), join(home, 'watchdog.log'));
  const ids = Array.from({ length: tasks }, (_, index) => `t${index + 1}`);
  const plan = ids.map(
    (id, index) => `- [ ] ${id}: Make ${id}${index >= 2 * workers ? ` (after: ${ids[index - 2 * workers]})` : ''}`,
  );
  writeFileSync(join(dir, 'plan.md'), plan.join('\n'));
  const db = await openStore(openHome(env), env);

  return {
    ...sandbox,
    ...{ home, socket, logs, ids, db, surprises, pace },
    dialog: (): Reply => ({ kind: 'run', command: `: ${RISKY}` }),
    /** The processes that the run itself has ended, frozen or restarted. */
    harmed: new Set<number>(),
    serverCrashes: [] as number[],
    twins: { count: 0, answered: 0, misquoted: [] as string[] },
    merges: {
      underWay: false,
      /** Where the owner's last merge left `main`. */
      base: await git(sandbox.repo, ['rev-parse', 'main']),
      outcomes: [] as string[],
      halfDone: [] as string[],
      strayCommits: [] as string[],
    },
    /** Each message's text, and whether `send` said that it was stored. */
    sent: new Map<string, boolean>(),
    agents: () => listAgents(db),
    tmux: (...args: string[]) => run('tmux', ['-u', '-N', '-S', socket, ...args], { env, timeoutMs: 10_000 }),
    async start() {
      const flags = ['--name', TEAM, '--agents', String(workers), '--provider', 'scripted', '--isolation', 'worktree'];
      const rest = ['--verify-cmd', 'true', '--on-stall', 'recover', '--', '--ask-about', RISKY];
      const { status, stderr } = await sandbox.drover([
        'swarm',
        'create',
        '--plan',
        join(dir, 'plan.md'),
        ...flags,
        ...rest,
      ]);
      if (status !== 0) throw new Error(stderr);
    },
    async close() {
      await db.destroy();
      execFileSync('umount', ['--lazy', home, sandbox.repo]);
      await sandbox.close();
    },
  };
}
