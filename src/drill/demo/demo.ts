import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Context, openContext } from '../../agents/context.ts';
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
import { openSandbox, type Sandbox } from '../../testkit/sandbox.ts';
import { CHEAT, PLAN, SAMPLE, VERIFY_COMMAND, WORK } from './project.ts';

const TEAM = 'demo';
/** The task whose worker is killed, with its files written and not yet committed. */
export const DOOMED_TASK = 'count';
const LIMIT_MS = 300_000;

export interface DemoOptions {
  /** `scripted`, or a real program to run on the scripted model. */
  provider: string;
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

/** Runs a real swarm in a sandbox, in which one worker is killed and one is caught cheating, and leaves nothing behind. */
export async function runDemo(options: DemoOptions): Promise<DemoResult> {
  await Promise.all([requireTool('git'), requireTool('tmux')]);
  const started = Date.now();
  const show = (line: string): void =>
    options.show(`${((Date.now() - started) / 1000).toFixed(1).padStart(5)}s  ${line}`);
  let kill: (() => Promise<void>) | null = null;
  const script = demoScript(async () => kill?.());
  const sandbox = await openSandbox({
    providers: [options.provider],
    script: options.web ? unhurried(script) : script,
  });
  let ctx: Context | undefined;
  try {
    const opened = await openContext(sandbox.env);
    ctx = opened;
    checkInstalled(opened, options.provider);
    const address = options.web ? await startDashboard(sandbox, '--demo') : null;
    if (address) options.show(`Watch it at ${address}\n`);
    const tell = narrator(opened, show);
    kill = async (): Promise<void> => {
      await tell();
      await killWorker(opened, show);
    };
    await runSwarm(opened, sandbox, options, tell);
    const result = await collect(opened, sandbox);
    if (address) options.show(`\nThe swarm has finished. The dashboard stays until Ctrl-C: ${address}`);
    if (address && !options.signal.aborted) await once(options.signal, 'abort');
    return result;
  } finally {
    await ctx?.close();
    await sandbox.close();
  }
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

/** Returns a function that shows what the journal has gained since it was last called. */
function narrator(ctx: Context, show: (line: string) => void): () => Promise<void> {
  let told = 0;
  return async () => {
    for (const entry of await readJournal(ctx.db, { afterSeq: told })) {
      const line = entry.seq > told && narrate(entry);
      told = Math.max(told, entry.seq);
      if (line) show(line);
    }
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
  ctx: Context,
  sandbox: Sandbox,
  options: DemoOptions,
  tell: () => Promise<void>,
): Promise<void> {
  const plan = join(sandbox.dir, 'plan.md');
  writeWhole(plan, PLAN);
  const flags = ['--name', TEAM, '--agents', '3', '--provider', options.provider, '--isolation', 'worktree', '--trust'];
  let creation: { status: number | null; stderr: string } | null = null;
  void sandbox
    .drover(['swarm', 'create', '--plan', plan, ...flags, '--verify-cmd', VERIFY_COMMAND])
    .catch((error: unknown) => ({ status: null, stderr: String(error) }))
    .then((result) => {
      creation = result;
    });
  const finished = async (): Promise<boolean> => {
    if (options.signal.aborted) throw new DroverError('failed', 'the demo was interrupted.');
    if (creation && creation.status !== 0)
      throw new DroverError('failed', `the swarm did not start: ${creation.stderr.trim()}`);
    const ended = creation !== null && (await getTeam(ctx.db, TEAM)).verdict !== null;
    await tell();
    return ended;
  };
  if (!(await waitFor(finished, LIMIT_MS)))
    throw new DroverError('timeout', 'the swarm did not finish in five minutes.');
}

async function collect(ctx: Context, sandbox: Sandbox): Promise<DemoResult> {
  const read = (file: string): string => readFileSync(sharedPath(ctx.home, TEAM, file), 'utf8');
  const report: FinalizeReport = JSON.parse(read(REPORT_FILES.json));
  const built = join(sandbox.dir, 'built');
  await git(sandbox.repo, ['worktree', 'add', '--quiet', '--detach', built, report.result_commit], {
    env: sandbox.env,
  });
  const { stdout, stderr } = await run(process.execPath, ['wordfreq.mjs', SAMPLE], { cwd: built, env: sandbox.env });
  const trial = `$ node wordfreq.mjs "${SAMPLE}"\n${stdout}${stderr}`.trimEnd();
  // The commands for what to do next would find no team, since the demo is cleared away.
  const markdown = read(REPORT_FILES.markdown).replace(/\n## Next\n\n```[^`]*```\n/, '');
  return { report: { ...report, next: [] }, markdown, trial };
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
