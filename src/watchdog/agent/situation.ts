import { homedir, tmpdir } from 'node:os';
import { type Allowance, allowanceOf } from '../../agents/allowance/allowance.ts';
import type { Context } from '../../agents/context.ts';
import { loadEnvironment } from '../../agents/launch/environment.ts';
import type { Evidence } from '../../agents/observe/verdict.ts';
import type { Input } from '../../providers/provider.ts';
import type { Agent, Message, Team } from '../../store/schema.ts';
import { assignsTasks, awaitsPlan } from '../../store/teams.ts';
import { isPastDeadline } from '../../swarm/tasks/snapshot.ts';
import type { Timings } from '../../system/config.ts';
import { isOnFullDisk } from '../../system/disk.ts';
import { agentDir, type Home } from '../../system/home.ts';
import type { World } from '../world.ts';
import type { Loop } from './loops/loop.ts';
import type { Progress } from './progress.ts';

/** The variables that move a program's conversations out of HOME. */
const PROGRAM_FOLDERS = /^(CLAUDE_CONFIG_DIR|(CODEX|COPILOT|GEMINI_CLI|GROK|XDG_DATA|XDG_STATE)_HOME)$/;

/** `mail-only` is a team with --no-watchdog. `observe` and `held` touch nothing, and `observe` says what it would. */
export type Mode = 'recover' | 'mail-only' | 'observe' | 'held';

export interface Policy {
  mode: Mode;
  /** With the agent's own tick and stall. */
  timings: Timings;
  /** How often a cap or an outage is tried before giving up. */
  retries: number;
  choices: Pick<Input, 'trustChoice' | 'waitChoice' | 'cancel' | 'allowing'>;
  /** What becomes of a permission dialog that nobody answers. Null unless it is in a running team that drover leads. */
  unanswered: 'refuse' | 'wait' | null;
  /** Whether drover may start new turns for it. False once its team has ended, or its --until has passed. */
  wakeUps: boolean;
  /** When the watchdog started, or came out of a gap. No problem counts as older than this. */
  watchingSince: number;
  /** An agent that a reboot took, and that was still running at this time, is restored. Null outside the service. */
  restoreAfter: number | null;
}

/** What the agent owes its team. A worker's task that was handed in is not owed. */
export type Duty = { kind: 'task' | 'review'; key: string; task: string } | { kind: 'plan'; key: string };

/** Everything that `decide` may know. */
export interface Situation {
  agent: Agent;
  evidence: Evidence;
  /** From the last look; null at the first. */
  progress: Progress | null;
  /** The calls that it keeps repeating. */
  loop?: Loop | null;
  mail: readonly Message[];
  duty: Duty | null;
  /** The limit on spending that it is near or at. */
  allowance?: Allowance | null;
  /** Its task is being verified, and may yet be sent back. */
  handedIn?: boolean;
  /** For an agent that is down, a folder of its own whose disk is full. */
  fullFolder?: string | null;
  /** All of this host's agents, itself included. */
  herd: readonly Agent[];
  policy: Policy;
}

export type Watch = Pick<Policy, 'watchingSince' | 'restoreAfter'>;

export function situationOf(
  ctx: Context,
  world: World,
  agent: Agent,
  seen: Pick<Situation, 'evidence' | 'progress' | 'loop'>,
  watch: Watch,
): Situation {
  const team = world.teams.find(({ name }) => name === agent.team);
  const { timings, limits } = ctx.config;
  const policy: Policy = {
    mode: modeOf(world, team),
    timings: { ...timings, tick: agent.spec.tick ?? timings.tick, stall: agent.spec.stall ?? timings.stall },
    retries: limits.capRetries,
    choices: ctx.provider(agent.provider).input,
    unanswered: unansweredIn(team),
    wakeUps: !team || (team.status === 'running' && !isPastDeadline(team, Date.now())),
    ...watch,
  };
  const mail = world.mail.get(agent.name) ?? [];
  const handedIn = world.attempts.get(agent.name)?.phase === 'verifying';
  const down = seen.evidence.kind === 'ended' || seen.evidence.kind === 'gone';
  const fullFolder = down ? findFullFolder(ctx.home, agent) : null;
  const [duty, allowance] = [dutyOf(world, agent, team), allowanceOf(world.allowances, agent, Date.now())];
  return { agent, ...seen, mail, duty, allowance, handedIn, fullFolder, herd: world.agents, policy };
}

/** The team's level counts, not the member's: a leader is launched with `ask` though nobody chose that. */
function unansweredIn(team: Team | undefined): Policy['unanswered'] {
  if (team?.status !== 'running' || !assignsTasks(team)) return null;
  return team.settings.member.permissions === 'ask' ? 'wait' : 'refuse';
}

export function modeOf({ host }: World, team: Team | undefined): Mode {
  if (host.held || team?.held || host.mode === 'stopped') return 'held';
  if (host.mode === 'observe-only') return 'observe';
  return team?.settings.watchdog === false ? 'mail-only' : 'recover';
}

function dutyOf(world: World, agent: Agent, team: Team | undefined): Duty | null {
  if (team?.status !== 'running') return null;
  if (agent.slot === 0) return awaitsPlan(team) ? { kind: 'plan', key: 'plan' } : null;
  const held = world.reviews.get(agent.name);
  if (held) return { kind: 'review', key: `review ${held.review.givenAt}`, task: held.task.id };
  const attempt = world.attempts.get(agent.name);
  if (attempt?.phase !== 'working') return null;
  return { kind: 'task', key: `${attempt.id}.${attempt.rejections}`, task: attempt.task };
}

/** A folder that the agent must write to and whose disk is full; null if all have room. */
function findFullFolder(home: Home, agent: Pick<Agent, 'name' | 'spec'>): string | null {
  const env = loadEnvironment(home, agent.name);
  const own = Object.entries(env).flatMap(([name, value]) => (PROGRAM_FOLDERS.test(name) ? value : []));
  const folders = [agentDir(home, agent.name), agent.spec.cwd, env.HOME ?? homedir(), env.TMPDIR ?? tmpdir(), ...own];
  return folders.find(isOnFullDisk) ?? null;
}
