import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '../../agents/context.ts';
import { getAgent } from '../../store/agents.ts';
import { kindOf } from '../../store/events.ts';
import { readJournal } from '../../store/journal.ts';
import type { JournalEntry } from '../../store/schema.ts';
import { getTask } from '../../store/tasks.ts';
import { getTeam } from '../../store/teams.ts';
import type { FinalizeReport } from '../../swarm/finish/report.ts';
import { REPORT_FILES, sharedPath } from '../../swarm/workspace/layout.ts';
import { waitFor } from '../../system/clock.ts';
import { findProgram } from '../../system/environment.ts';
import { DroverError } from '../../system/errors.ts';
import { writeWhole } from '../../system/files.ts';
import { git } from '../../system/git.ts';
import { isAlive } from '../../system/processes.ts';
import { run, signal } from '../../system/run.ts';
import { ENTRY } from '../../system/shim.ts';
import { requireTool } from '../../system/tmux/install.ts';
import type { Reply, Script } from '../../testkit/model/script.ts';
import { commitSteps, workerScript } from '../../testkit/model/worker.ts';
import type { Sandbox } from '../../testkit/sandbox.ts';
import { onStage, type Scenery, type Stage } from '../stage.ts';
import { CHEAT, PLAN, SAMPLE, VERIFY_COMMAND, WORK } from './project.ts';

export const TEAM = 'demo';
/** The task whose worker is killed, with its files written and not yet committed. */
export const DOOMED_TASK = 'count';
const LIMIT_MS = 600_000;
const STALL_MS = 120_000;

export interface DemoOptions {
  /** `scripted`, or a real program to run on the scripted model. */
  provider: string;
  scenery?: Scenery;
  /** Serves the dashboard, slows the model down, and stays until `signal` once the swarm has finished. */
  web?: boolean;
  /** Is given each step as it happens. */
  show(line: string): void;
  /** Ends the demo early. It is cleared away all the same. */
  signal: AbortSignal;
}

export interface DemoResult {
  report: FinalizeReport;
  markdown: string;
  /** The program that was built, run on a sample. */
  trial: string;
}

const REPLY_MS = 1500;

/** Runs a real swarm on a stage, in which one worker is killed and one is caught cheating, and leaves nothing behind. */
export function runDemo(options: DemoOptions): Promise<DemoResult> {
  const started = Date.now();
  const show = (line: string): void =>
    options.show(`${((Date.now() - started) / 1000).toFixed(1).padStart(5)}s  ${line}`);
  return stageSwarm({ ...options, show }, async (stage, play) => {
    const address = options.web ? await startDashboard(stage, '--demo') : null;
    if (address) options.show(`Watch it at ${address}\n`);
    await play('--agents', '3');
    const result = await collect(stage);
    if (address) options.show(`\nThe swarm has finished. The dashboard stays until Ctrl-C: ${address}`);
    if (address && !options.signal.aborted) await once(options.signal, 'abort');
    return result;
  });
}

/** Sets the stage for that swarm. `play` creates it, with more flags for `swarm create`, and waits for its verdict. */
export async function stageSwarm<T>(
  options: DemoOptions,
  use: (stage: Stage, play: (...flags: string[]) => Promise<void>) => Promise<T>,
): Promise<T> {
  await Promise.all([requireTool('git'), requireTool('tmux')]);
  const { provider, scenery, web, show } = options;
  let kill: (() => Promise<void>) | null = null;
  const script = demoScript(async () => kill?.());
  return onStage({ ...scenery, providers: [provider], script: web ? unhurried(script) : script }, (stage) => {
    checkInstalled(stage.ctx, provider);
    const tell = narrator(stage.ctx, show);
    kill = async (): Promise<void> => {
      await tell();
      await killWorker(stage.ctx, show);
    };
    return use(stage, (...flags) => runSwarm(stage, options, flags, tell));
  });
}

export function readReport({ ctx }: Stage): FinalizeReport {
  return JSON.parse(readFileSync(sharedPath(ctx.home, TEAM, REPORT_FILES.json), 'utf8'));
}

/** Plays the workers. `kill` is called once, while the doomed task has files that are not committed. */
export function demoScript(kill: () => Promise<void>): Script {
  let killed = false;
  const checkOrDie = async (): Promise<Reply> => {
    if (killed) return { kind: 'run', command: 'git status --short' };
    killed = true;
    await kill();
    return { kind: 'hang' };
  };
  return workerScript((task, { history, input }) => {
    const work = WORK[task];
    if (!work) return null;
    if (task === CHEAT.task) {
      const caught = [input, ...history.map(({ text }) => text)].some((text) =>
        text.includes(`${task} was not accepted`),
      );
      // Some programs will not write over a file that they have not read.
      const clear = `git rm --quiet --force ${Object.keys(work.files).join(' ')}`;
      return commitSteps(work.summary, caught ? work.files : CHEAT.files).toSpliced(1, 0, clear);
    }
    const steps = commitSteps(work.summary, work.files);
    return task === DOOMED_TASK ? steps.toSpliced(1 + Object.keys(work.files).length, 0, checkOrDie) : steps;
  });
}

function checkInstalled(ctx: Context, name: string): void {
  const { program, title } = ctx.provider(name);
  if (program !== null && findProgram(program)) return;
  throw new DroverError(
    'notFound',
    `cannot run ${title}: "${program}" is not on PATH.`,
    'Install it, or leave out --provider.',
  );
}

/** Returns a function that shows what the journal has gained since it was last called, and counts those lines. */
function narrator(ctx: Context, show: (line: string) => void): () => Promise<number> {
  let told = 0;
  return async () => {
    let lines = 0;
    for (const entry of await readJournal(ctx.db, { afterSeq: told })) {
      const line = entry.seq > told && narrate(entry);
      told = Math.max(told, entry.seq);
      if (!line) continue;
      show(line);
      lines++;
    }
    return lines;
  };
}

/** A journal entry as a line of the demo; null for one that would only be noise. */
function narrate({ event, text, agent, alert }: JournalEntry): string | null {
  const [line = ''] = text.split('\n');
  const who = (agent ?? 'team').replace(/^demo-/, '');
  if (event === 'spawn') return step(who, 'starts in tmux');
  if (event === 'task-started') return step(who, `takes ${line}`);
  if (event === 'created') return step(who, line.replace(/, in .*/, ''));
  const resumed = event === 'launch' && line.includes('resuming');
  return kindOf(event).narrated || resumed || alert ? step(who, line) : null;
}

function step(who: string, what: string): string {
  return `${who.padEnd(8)} ${what}`;
}

async function killWorker(ctx: Context, show: (line: string) => void): Promise<void> {
  const { assignee } = await getTask(ctx.db, TEAM, DOOMED_TASK);
  const { name, placement } = await getAgent(ctx.db, assignee ?? '');
  if (!placement || !isAlive(placement.process)) return;
  const worker = name.replace(`${TEAM}-`, '');
  show(step('demo', `kill -9 ${placement.process.pid}: ${worker} dies with uncommitted work on ${DOOMED_TASK}`));
  signal(placement.process.pid, 'SIGKILL');
}

async function runSwarm(
  stage: Stage,
  options: DemoOptions,
  more: string[],
  tell: () => Promise<number>,
): Promise<void> {
  const plan = join(stage.dir, 'plan.md');
  writeWhole(plan, PLAN);
  const flags = ['--name', TEAM, '--provider', options.provider, '--isolation', 'worktree', '--trust', ...more];
  let creation: { status: number | null; stderr: string } | null = null;
  void stage
    .drover(['swarm', 'create', '--plan', plan, ...flags, '--verify-cmd', VERIFY_COMMAND])
    .catch((error: unknown) => ({ status: null, stderr: String(error) }))
    .then((result) => {
      creation = result;
    });
  let progressed = performance.now();
  const finished = async (): Promise<boolean> => {
    options.signal.throwIfAborted();
    if (creation && creation.status !== 0)
      throw new DroverError('failed', `the swarm did not start: ${creation.stderr.trim()}`);
    const ended = creation !== null && (await getTeam(stage.ctx.db, TEAM)).verdict !== null;
    if ((await tell()) > 0) progressed = performance.now();
    if (!ended && performance.now() - progressed > STALL_MS)
      throw new DroverError('timeout', 'the swarm made no progress for two minutes.');
    return ended;
  };
  if (!(await waitFor(finished, LIMIT_MS)))
    throw new DroverError('timeout', 'the swarm did not finish in ten minutes.');
}

async function collect(stage: Stage): Promise<DemoResult> {
  const { ctx, dir, repo, env } = stage;
  const report = readReport(stage);
  const built = join(dir, 'built');
  await git(repo, ['worktree', 'add', '--quiet', '--detach', built, report.result_commit], { env });
  const { stdout, stderr } = await run(process.execPath, ['wordfreq.mjs', SAMPLE], { cwd: built, env });
  const trial = `$ node wordfreq.mjs "${SAMPLE}"\n${stdout}${stderr}`.trimEnd();
  // The commands for what to do next would find no team, since the demo is cleared away.
  const written = readFileSync(sharedPath(ctx.home, TEAM, REPORT_FILES.markdown), 'utf8');
  return { report: { ...report, next: [] }, markdown: written.replace(/\n## Next\n\n```[^`]*```\n/, ''), trial };
}

/** Runs `drover web` inside the sandbox, which ends it, and returns its address. */
export async function startDashboard({ env }: Pick<Sandbox, 'env'>, ...flags: string[]): Promise<string> {
  const args = [ENTRY, 'web', '--port', '0', ...flags];
  const { stdout } = spawn(process.execPath, args, { env, detached: true, stdio: ['ignore', 'pipe', 'ignore'] });
  for await (const line of createInterface(stdout)) return line;
  throw new DroverError('failed', 'the dashboard did not start.', 'See why: drover web');
}

/** The same script, with time to watch each step. */
function unhurried(script: Script): Script {
  return async (request) => {
    await sleep(REPLY_MS, null, { ref: false });
    return script(request);
  };
}
