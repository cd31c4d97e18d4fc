import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Agent } from '../../src/store/schema.ts';
import { isAlive } from '../../src/system/processes.ts';
import { run, signal } from '../../src/system/run.ts';
import { ENTRY } from '../../src/system/shim.ts';
import { withFullDisk } from './disk.ts';
import { mergeOnFullDisk } from './merges.ts';
import { DIALOG, type Stage } from './stage.ts';
import { answerTheTwin, TWIN_KINDS } from './twins.ts';

/** `agent` is alive, and no other fault has it. `between` is seeded. Resolves when the fault is over; false if it found no target. */
type Fault = (stage: Stage, agent: Agent, between: (least: number, most: number) => number) => Promise<unknown>;

export const HALF_TYPED = 'half a thought';

const pidOf = (agent: Agent) => agent.placement?.process.pid ?? Number.NaN;
const paneOf = (agent: Agent) => agent.placement?.pane ?? '';
const flag = (stage: Stage, agent: Agent, name: string) => join(stage.logs, `${agent.name}.${name}`);

function kill(stage: Stage, agent: Agent): void {
  stage.harmed.add(pidOf(agent));
  signal(pidOf(agent), 'SIGKILL');
}

/** With `killAfterMs`, the command is killed then, wherever it has got to. */
export async function send(stage: Stage, agent: Agent, killAfterMs?: number): Promise<void> {
  const text = `<note ${stage.sent.size}>`;
  stage.sent.set(text, false);
  // Should the header in front of it ever be lost, this runs as a shell command.
  const message = `!touch "$CHAOS_DIR/shell.log.ran" # ${text}`;
  const { status } = await stage.drover(['send', agent.name, message], { timeoutMs: killAfterMs });
  stage.sent.set(text, status === 0);
}

/** Each fault with how often it comes, out of their sum. */
export const FAULTS: Record<string, [weight: number, Fault]> = {
  'killed agent': [16, async (stage, agent) => kill(stage, agent)],
  'frozen agent': [
    8,
    async (stage, agent, between) => {
      const forGood = between(0, 9) === 0;
      const ms = forGood ? 3_600_000 : between(500, 8000);
      writeFileSync(flag(stage, agent, 'freeze'), String(ms));
      if (forGood) stage.harmed.add(pidOf(agent));
      signal(pidOf(agent), 'SIGUSR2');
      await Promise.all([send(stage, agent), sleep(forGood ? 0 : ms)]);
    },
  ],
  'crash loop': [
    3,
    async (stage, agent, between) => {
      writeFileSync(flag(stage, agent, 'crash'), '');
      kill(stage, agent);
      await Promise.all([send(stage, agent), sleep(between(500, 5000))]);
      rmSync(flag(stage, agent, 'crash'));
    },
  ],
  'swallowed Enter': [
    12,
    async (stage, agent) => {
      writeFileSync(flag(stage, agent, 'deaf'), '');
      await send(stage, agent);
    },
  ],
  dialog: [
    10,
    async (stage, agent, between) => {
      stage.surprises.set(agent.name, stage.dialog);
      await send(stage, agent);
      await sleep(between(0, 3000));
      await send(stage, agent);
    },
  ],
  cap: [
    10,
    async (stage, agent, between) => {
      const ms = between(1000, 6000);
      stage.surprises.set(agent.name, () => ({ kind: 'cap', resetsAt: Date.now() + ms }));
      await send(stage, agent);
    },
  ],
  'copy mode': [10, (stage, agent) => stage.tmux('copy-mode', '-t', paneOf(agent)).then(() => send(stage, agent))],
  'half-typed text': [10, typeHalfALine],
  'killed command': [12, (stage, agent, between) => send(stage, agent, between(50, 900))],
  'killed watchdog': [
    6,
    async (stage) => {
      const { watchdog } = await stage.db.selectFrom('hosts').select('watchdog').executeTakeFirstOrThrow();
      if (watchdog && isAlive(watchdog)) signal(watchdog.pid, 'SIGKILL');
    },
  ],
  'crashed tmux server': [
    0.5,
    async (stage, agent) => {
      for (const each of await stage.agents()) stage.harmed.add(pidOf(each));
      stage.serverCrashes.push(Date.now());
      signal(agent.placement?.serverPid ?? Number.NaN, 'SIGKILL');
      await openBystander(stage);
    },
  ],
  'full disk': [1, fillDisk],
  'twin dialogs': [
    3,
    (stage, agent, between) => answerTheTwin(stage, agent.name, between(0, TWIN_KINDS - 1), () => send(stage, agent)),
  ],
  'detached HEAD': [2, leaveCommits('git checkout -q HEAD~2')],
  'stopped rebase': [2, leaveCommits('git rebase -q --exec false HEAD~3')],
  'full disk in a merge': [1.5, (stage, _, between) => mergeOnFullDisk(stage, between(0, 60))],
  'locked store': [
    1.5,
    (stage, _, between) => {
      const hold = `const db = new (require('@photostructure/sqlite').DatabaseSync)(process.argv[1], { timeout: 30000 });
        db.exec('begin immediate'); setTimeout(() => db.close(), ${between(500, 3000)});`;
      return run(process.execPath, ['-e', hold, join(stage.home, 'drover.db')], {
        cwd: join(ENTRY, '../..'),
        env: stage.env,
      });
    },
  ],
};

/** A person's shell, named like a member. After a server crash it takes a pane id that an agent had. */
export async function openBystander({ socket, env, logs }: Stage): Promise<void> {
  const record = ['sh', '-c', 'stty raw; exec cat >> "$0"', join(logs, 'shell.log')];
  await run('tmux', ['-S', socket, 'new-session', '-d', '-s', 'c-agent-1-notes', ...record], { env });
}

async function typeHalfALine(...[stage, agent, between]: Parameters<Fault>): Promise<unknown> {
  const session = `=${agent.name}:`;
  const client = spawn(
    'tmux',
    ['-N', '-S', stage.socket, '-C', 'attach', '-f', 'no-output,ignore-size', '-t', session],
    { env: stage.env },
  );
  const left = once(client, 'close');
  client.stdin.on('error', () => {});
  await Promise.race([once(client.stdout, 'data'), left]);
  client.stdout.resume();
  // A person who sees a dialog deals with that first.
  const atDialog = DIALOG.test((await stage.tmux('capture-pane', '-p', '-t', session)).stdout);
  const typing = `copy-mode -q -t ${session} ; send-keys -t ${session} -l "${HALF_TYPED}"`;
  if (!atDialog) client.stdin.write(`${typing}\n`);
  await Promise.all([send(stage, agent), sleep(between(500, 3000))]);
  client.stdin.end();
  await left;
  // They walk away for longer than a tick, and clear the line when they are back.
  await sleep(between(0, 6000));
  return !atDialog && stage.tmux('copy-mode', '-q', '-t', session, ';', 'send-keys', '-t', session, 'C-u');
}

function fillDisk(...[stage, agent, between]: Parameters<Fault>): Promise<unknown> {
  // The store's log has room of its own until it is emptied.
  const meanwhile = () => Promise.all([send(stage, agent), sleep(between(1000, 3000))]);
  return withFullDisk(join(stage.home, `filler-${agent.name}`), 0, meanwhile);
}

/** The worker makes three commits, which the verdict looks for, leaves them behind by `leave`, and blocks its task. */
function leaveCommits(leave: string): Fault {
  const commit = `f=odd-$(date +%s%N); echo $n > $f; git add $f && git commit -qm "Odd $n" && git rev-parse HEAD >> "$CHAOS_DIR/commits.log" || exit`;
  const command = `for n in 1 2 3; do ${commit}; done; ${leave}; drover task block --reason "Which way now?"`;
  return (stage, agent) => {
    stage.surprises.set(agent.name, () => ({ kind: 'run', command }));
    return send(stage, agent);
  };
}
