import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import pLimit from 'p-limit';
import type { Environment } from '../../providers/provider.ts';
import { messageOf } from '../../system/errors.ts';
import { processTable } from '../../system/process-table.ts';
import { family, identify } from '../../system/processes.ts';
import { type RunResult, run, signal } from '../../system/run.ts';
import { terminalFilter } from '../../system/sandbox/bubblewrap.ts';
import { enclose, HAS_MOUNTS } from '../../system/sandbox/enclose.ts';
import type { Mount } from '../../system/sandbox/rules.ts';
import { mirrorStamp, syncMirror, watchStash } from './mirror.ts';
import { watchLinks, watchMounts } from './pins.ts';
import type { SandboxPlan } from './plan.ts';
import { serveSocket } from './socket.ts';

const POLL_MS = 200;
const GRACE_MS = 2000;
const START_MS = 3000;
/** How long a mirror that failed is left alone, as when git's index is locked. */
const RETRY_MS = 1000;
/** These are for the program. bubblewrap would die of them at once, and take the program with it. */
const SIGNALS = ['INT', 'QUIT', 'TERM', 'HUP'];

/** The parent process of a sandbox, given the file that holds its plan. It ends as the program did. */
export async function runPlan(path: string): Promise<never> {
  const ending = await runInSandbox(JSON.parse(readFileSync(path, 'utf8')));
  if (typeof ending === 'string') process.removeAllListeners(ending).kill(process.pid, ending);
  return process.exit(typeof ending === 'number' ? ending : 1);
}

/**
 * Runs the program on this terminal, inside its sandbox, and ends this process as the program ends. Meanwhile it
 * serves the sandbox's socket and carries its commits out, so neither depends on the watchdog.
 */
async function runInSandbox(plan: SandboxPlan): Promise<NodeJS.Signals | number> {
  const sync = syncer(plan);
  await sync();
  if (plan.service) await serveSocket(plan.service.socket, { drover: plan.service.drover, prepare: sync });
  const enclosure = enclose(plan.policy, ['--die-with-parent', '--seccomp', '3']);
  for (;;) {
    const [prefix, began] = [enclosure.prefix(), Date.now()];
    const ending = await watchSandbox(plan, start(plan, prefix, enclosure.env), enclosure.mounts, sync);
    // As in `startEnclosed`, but here bubblewrap's complaint goes to the terminal.
    const unstarted = ending === 1 && Date.now() - began < START_MS && enclosure.prefix().length < prefix.length;
    if (!unstarted) return ending;
  }
}

/** Passes signals on, and keeps the mounts and the mirror right, until the sandbox ends. */
async function watchSandbox(
  plan: SandboxPlan,
  child: ChildProcess,
  mounts: readonly Mount[],
  sync: ReturnType<typeof syncer>,
): Promise<NodeJS.Signals | number> {
  // tmux takes this for the pane's folder, and opens a person's new panes in it.
  process.chdir(plan.cwd);

  let received: NodeJS.Signals | undefined;
  const passOn = (name: NodeJS.Signals): void => {
    received = name;
    const root = identify(child.pid ?? 0);
    for (const { pid } of root ? family(root, processTable.all()) : []) signal(pid, name);
  };
  // The terminal sends the first two to the program itself.
  process.on('SIGINT', () => {}).on('SIGQUIT', () => {});
  process.on('SIGTERM', passOn).on('SIGHUP', passOn);

  // The program gets a moment, in which it may be saving a login that it has just renewed.
  const end = (): void => {
    passOn('SIGTERM');
    setTimeout(() => child.kill('SIGKILL'), GRACE_MS);
  };
  const { rules } = plan.policy;
  const [outdated, mendLinks] = [watchMounts(rules, HAS_MOUNTS ? mounts : []), watchLinks(rules, mounts)];
  let renewing: Promise<unknown> | undefined;
  const look = async (): Promise<void> => {
    for (const text of HAS_MOUNTS ? mendLinks() : []) await alert(plan, text);
    const why = renewing ? undefined : outdated();
    if (why !== undefined) renewing = renew(plan, why).finally(end);
    await renewing;
  };
  const leftInStash = plan.mirror && watchStash(plan.mirror);
  const tellOfStash = async (ending: boolean): Promise<void> => {
    for (const text of leftInStash?.(ending) ?? []) await alert(plan, text);
  };
  const timer = setInterval(() => {
    look().catch(() => {});
    tellOfStash(false).catch(() => {});
    void sync(true);
  }, POLL_MS);

  const [status, killedBy] = await once(child, 'exit');
  clearInterval(timer);
  await look().catch(() => {});
  await sync();
  await tellOfStash(true).catch(() => {});
  return killedBy ?? (received && status === 128 + constants.signals[received] ? received : status);
}

function start({ argv, cwd, dir }: SandboxPlan, prefix: readonly string[], env: Environment): ChildProcess {
  const terminal = Object.entries(process.env).filter(([name]) => /^TERM(_PROGRAM\w*)?$/.test(name));
  const options = { cwd, env: { ...Object.fromEntries(terminal), ...env } };
  if (!HAS_MOUNTS) return spawn(prefix[0] ?? '', [...prefix.slice(1), ...argv], { ...options, stdio: 'inherit' });
  const filter = join(dir, 'seccomp');
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  writeFileSync(filter, terminalFilter());
  const inside = ['/usr/bin/env', `--default-signal=${SIGNALS.join(',')}`, '/bin/sh', '-c', 'exec "$@"', 'sh', ...argv];
  const words = ['-c', `trap '' ${SIGNALS.join(' ')}; exec "$@"`, 'sh', ...prefix, ...inside];
  return spawn('/bin/sh', words, { ...options, stdio: [0, 1, 2, openSync(filter, 'r')] });
}

/** Returns a function that brings the mirror up to date, and never fails. A `routine` call waits for nothing. */
function syncer(plan: SandboxPlan): (routine?: boolean) => Promise<void> {
  const { mirror, policy } = plan;
  const oneAtATime = pLimit(1);
  let done = '';
  let failing: { since: number; last: number; told: boolean } | null = null;
  return async (routine) => {
    if (!mirror || (routine && (oneAtATime.activeCount > 0 || Date.now() - (failing?.last ?? 0) < RETRY_MS))) return;
    await oneAtATime(async () => {
      try {
        const stamp = mirrorStamp(mirror);
        const problem = stamp === done ? null : await syncMirror(mirror, policy);
        [done, failing] = [stamp, null];
        if (problem) await alert(plan, problem);
      } catch (error) {
        failing = { since: Date.now(), told: false, ...failing, last: Date.now() };
        if (failing.told || failing.last - failing.since < 10 * RETRY_MS) return;
        failing.told = true;
        await alert(plan, `its commits are not reaching ${mirror.root}, and are in ${mirror.dir}: ${messageOf(error)}`);
      }
    });
  };
}

async function alert({ service }: SandboxPlan, text: string): Promise<void> {
  if (service) await report(service.drover, 'alert', text).catch(() => {});
  else process.stderr.write(`drover: ${text}\n`);
}

async function renew({ service }: SandboxPlan, why: string): Promise<void> {
  if (service) await report(service.drover, 'renew', why);
  else process.stderr.write(`drover: the program was ended, since ${why}.\n`);
}

/** Through the home's `drover`, since an upgrade may have removed this process's own code and changed the store. */
async function report(drover: string, kind: 'alert' | 'renew', input: string): Promise<void> {
  const send = (): Promise<RunResult> => run(drover, ['--sandbox-report', kind], { cwd: '/', env: process.env, input });
  // Stopping an agent signals all of its processes once, and so a report that is under way.
  if ((await send()).status === null) await send();
}
