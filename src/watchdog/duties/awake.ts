import { type ChildProcess, spawn } from 'node:child_process';
import { allowanceOf } from '../../agents/allowance/allowance.ts';
import type { Context } from '../../agents/context.ts';
import type { Agent } from '../../store/schema.ts';
import { neutralEnv } from '../../system/environment.ts';
import { isDirectory } from '../../system/files.ts';
import { isAlive } from '../../system/processes.ts';
import type { PeriodicDuty, World } from '../world.ts';

type Command = readonly [string, ...string[]];

/** A turn ends a moment before the next begins, and a machine that has been idle for hours would sleep in that gap. */
const LINGER_MS = 60_000;

export function awakeDuty(ctx: Context): PeriodicDuty {
  const awake = new Awake();
  const run = async (world: World): Promise<void> => {
    if (ctx.config.keepAwake) awake.set(needsMachineAwake(world) || awaitsReset(world, Date.now()));
    else awake.release();
  };
  return { name: 'awake', everyMs: 2000, run };
}

/** Work is under way, or will go on at a time that the machine must be awake for. */
export function needsMachineAwake({ agents, attempts, teams }: Pick<World, 'agents' | 'attempts' | 'teams'>): boolean {
  const isAtWork = ({ name, wanted, state, background }: Agent): boolean =>
    (wanted === 'running' && (background || ['starting', 'working', 'retrying', 'capped'].includes(state))) ||
    ['preparing', 'verifying'].includes(attempts.get(name)?.phase ?? '');
  return agents.some(isAtWork) || teams.some(({ operator }) => isAlive(operator));
}

/** An agent rests at a limit that will end by itself, and has work to go on with then. */
export function awaitsReset(world: Pick<World, 'agents' | 'allowances' | 'mail' | 'teams'>, now: number): boolean {
  return world.agents.some((agent) => {
    if (agent.wanted !== 'running' || allowanceOf(world.allowances, agent, now)?.until === undefined) return false;
    const team = world.teams.find(({ name }) => name === agent.team);
    return world.mail.has(agent.name) || (team?.status === 'running' && team.verdict === null);
  });
}

/** Best first. Each runs `cat`, which ends with its input, so a watchdog that is killed leaves no hold behind. */
function systemInhibitors(): Command[] {
  if (process.platform === 'darwin') return [['caffeinate', '-i', '-s', 'cat']];
  if (!isDirectory('/run/systemd/system')) return [];
  // A remote login may not be allowed to block sleep, and can still block idling.
  return ['idle:sleep', 'idle'].map((what) => {
    return ['systemd-inhibit', `--what=${what}`, '--who=drover', '--why=Agents are working', 'cat'];
  });
}

/** Keeps the machine from going to sleep by itself, where the system offers that. */
export class Awake {
  #holder: ChildProcess | null = null;
  /** How many inhibitors have been refused since the hold was last wanted. */
  #refused = 0;
  #neededAt = Number.NEGATIVE_INFINITY;

  constructor(private readonly inhibitors = systemInhibitors()) {}

  set(needed: boolean, now = performance.now()): void {
    if (needed) this.#neededAt = now;
    if (now - this.#neededAt >= LINGER_MS) this.release();
    else this.#hold();
  }

  release(): void {
    this.#holder?.stdin?.end();
    this.#holder = null;
    this.#refused = 0;
  }

  #hold(): void {
    const command = this.inhibitors[this.#refused];
    if (this.#holder || !command) return;
    const holder = spawn(command[0], command.slice(1), { env: neutralEnv(), stdio: ['pipe', 'ignore', 'ignore'] });
    const ended = (): void => {
      if (this.#holder !== holder) return;
      this.#holder = null;
      this.#refused++;
    };
    holder.on('error', ended).on('exit', ended).unref();
    holder.stdin.on('error', () => {});
    this.#holder = holder;
  }
}
