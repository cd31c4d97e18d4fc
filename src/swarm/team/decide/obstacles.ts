import { allowanceOf, isBeingStopped } from '../../../agents/allowance/allowance.ts';
import { awaitedAmong, isGiven, isReviewer, REVIEW_TRIES } from '../../../store/reviews.ts';
import type { Agent, AgentState } from '../../../store/schema.ts';
import { assignsTasks, planApproval } from '../../../store/teams.ts';
import { localTime } from '../../../system/clock.ts';
import { oneLine, plural } from '../../../system/text.ts';
import { sourceOf } from '../../sources/index.ts';
import { isSettled, unblockedTasks } from '../../tasks/graph.ts';
import { planCommands } from '../../tasks/plan-prompts.ts';
import { hasMailToReadFirst } from '../../tasks/release.ts';
import { verdictCommand, waitsForPerson } from '../../tasks/review-prompts.ts';
import { isPastDeadline } from '../../tasks/snapshot.ts';
import { isWorker } from '../../workspace/layout.ts';
import { isAway } from './reviews.ts';
import { isHeld, pauseOn, type TeamSituation } from './situation.ts';

/** Something between a team and its end that none of its own steps can remove. */
export interface Obstacle {
  why: string;
  /** It is worth waiting for: it ends by itself, by a timed recovery, or when a person lifts their own hold. */
  passes: boolean;
}

export interface Prospects {
  obstacles: Obstacle[];
  /** Why the team is stuck, if it has no step and no obstacle passes. Null if it is then done. */
  impasse: string | null;
}

/** From these a member comes back without a person, at once or by a timed recovery. */
const COMES_BACK: readonly AgentState[] = ['starting', 'idle', 'working', 'retrying', 'capped'];
/** For this many ticks an agent that has gone quiet or failed can expect to be nudged. */
const PATIENT_TICKS = 4;
/** A turn with no task that lasts this long, and twice a task's limit, is taken for one that will never end. */
const ENDLESS_TURN_MS = 3_600_000;

/** `stranded` are the workers whose tasks drover has given up taking back, so that no time limit will end those. */
export function prospectsOf(situation: TeamSituation, stranded: readonly string[], now: number): Prospects {
  const { team, tasks, members, attempts, mail, timings } = situation;
  const waitIf = (passes: boolean, why: string, impasse: string | null = why): Prospects => ({
    obstacles: passes ? [{ why, passes }] : [],
    impasse,
  });
  const live = team.status === 'running';
  if (team.status === 'creating') return waitIf(true, 'it is being created');
  if (team.sealed && tasks.every(isSettled)) {
    // A tracker may have gained tasks, so the work has ended only when it has been seen to agree.
    const trouble = sourceOf(team).tracker?.trouble;
    if (trouble)
      return waitIf(
        live && now - trouble.since < timings.tick,
        `bd cannot confirm that the epic is done (${trouble.text})`,
      );
    // A worker that closes its own task may not have committed yet.
    const closing = members.some(
      (each) => isWorker(each) && each.state === 'working' && now - each.since < timings.tick,
    );
    return waitIf(live && closing && !assignsTasks(team), 'a worker is ending its last turn', null);
  }
  // A task is taken back only once its worker's processes are gone.
  const leaving = members.find(
    ({ name, wanted, pending }) => wanted !== 'running' && pending && holds(situation, name),
  );
  if (leaving) return waitIf(true, `${leaving.name} is being stopped`);
  if (!live) return waitIf(false, 'it was shut down');

  const isOut = (agent: Agent): boolean => allowanceOf(situation.allowances, agent, now)?.level === 'out';
  const stopping = members.find((each) => isOut(each) && isBeingStopped(each));
  if (stopping) return waitIf(true, `the turn of ${stopping.name} is being ended`);

  const hasMail = ({ name }: Agent): boolean => mail.some(({ recipient }) => recipient === name);
  const isAble = (agent: Agent): boolean => obstacleOf(situation, agent, now)?.passes ?? true;
  const holders = members.filter(
    ({ name }) => !stranded.includes(name) && attempts.some((each) => each.agent === name && each.phase === 'working'),
  );
  if (isPastDeadline(team, now)) {
    const reading = awaitedAmong(tasks, attempts).some(isGiven)
      ? members.filter((each) => isReviewer(each) && !isOut(each))
      : [];
    const busy =
      reading.some(({ state }) => state === 'starting') ||
      [...holders, ...reading].some((each) => each.state === 'working' || (each.state === 'idle' && hasMail(each)));
    return waitIf(busy, 'the tasks in hand are being finished', 'its --until time has passed');
  }
  if (isHeld(situation)) return waitIf(true, pauseOn(situation, team.host) ?? '');
  const isResting = ({ state, background, since }: Agent): boolean =>
    state === 'idle' && !background && now - since >= PATIENT_TICKS * timings.tick;
  if (!assignsTasks(team)) {
    // drover cannot tell what is waiting for what.
    const left = members.filter(isAble);
    const impasse =
      left.length > 0 ? `all its members have been idle for ${PATIENT_TICKS} ticks` : 'no member is able to work';
    return waitIf(!left.every(isResting), 'its own leader hands out the tasks', impasse);
  }

  const leader = members.find((agent) => agent.slot === 0 && isAble(agent));
  if (planApproval(team) === 'awaited')
    return waitIf(true, `its plan awaits a person's approval (${planCommands(team.name).approve})`);
  if (!team.sealed) {
    const [limit] = members.flatMap((each) => (each.slot === 0 && limitOn(situation, each, now)) || []);
    if (limit) return { obstacles: [limit], impasse: 'the plan was never sealed' };
    const planning = leader !== undefined && (hasMail(leader) || !isResting({ ...leader, background: false }));
    return waitIf(planning, 'the leader has yet to seal the plan', 'the plan was never sealed');
  }
  // With recovery on, a task in hand ends in time, if only by its time limit, which stands still in a cap or an outage.
  const obstacles = holders.map((agent) => ({
    why:
      agent.state === 'working' ? `${plural(holders.length, 'task')} in progress` : `${describe(agent)} and has a task`,
    passes: team.settings.watchdog ? !isGivenUp(situation, agent) : isAble(agent),
  }));
  const reviews = reviewObstacles(situation, now);
  obstacles.push(...reviews);
  const waiting = unblockedTasks(tasks).some(({ id }) => !attempts.some(({ task }) => task === id));
  if (waiting) {
    const spare = members.filter((each) => isWorker(each) && !holds(situation, each.name));
    // These come first, since a worker without a task is what a person wonders about.
    obstacles.unshift(...spare.flatMap((worker) => obstacleOf(situation, worker, now) ?? []));
    if (situation.shortOfMemory)
      obstacles.unshift({ why: 'memory is short, so one task runs at a time', passes: false });
  }
  if (reviews.length > 0) return { obstacles, impasse: 'a review is missing' };
  if (waiting || attempts.length > 0) return { obstacles, impasse: 'no worker is able to work' };
  const thinking = leader !== undefined && leader.state !== 'capped' && (leader.state !== 'idle' || hasMail(leader));
  const blocked = plural(tasks.filter(({ status }) => status === 'blocked').length, 'blocked task');
  return waitIf(thinking, `the leader may yet deal with ${blocked}`, `it is held up by ${blocked}`);
}

/** What keeps a member from taking a task now, or null. */
export function obstacleOf(situation: TeamSituation, agent: Agent, now: number): Obstacle | null {
  const { team, history, mail, timings } = situation;
  const { name, state, since } = agent;
  const { watchdog, taskTimeout } = team.settings;
  const own = (passes: boolean): Obstacle => ({ why: describe(agent), passes });
  if (agent.wanted !== 'running' || state === 'lost') return own(false);
  const limit = limitOn(situation, agent, now);
  if (limit) return limit;
  const loggedOut = (state === 'idle' || state === 'errored') && lostLogin(situation, agent, now);
  if (loggedOut) return loggedOut;
  if (isGivenUp(situation, agent)) return own(false);
  if (state === 'exited') return own(watchdog);
  if (watchdog && isBeingFreed(situation, agent, now)) return own(true);
  if (state === 'working' && assignsTasks(team) && !holds(situation, name))
    return own(now - since < Math.max(ENDLESS_TURN_MS, 2 * taskTimeout));
  if (state !== 'idle' || agent.pending)
    return own(COMES_BACK.includes(state) || now - since < timings.tick * (state === 'errored' ? PATIENT_TICKS : 1));
  if (hasMailToReadFirst(agent, history, mail))
    return { why: `${name} has mail to read before its next task`, passes: true };
  // A task claimed for a worker there would wait, unstarted, while workers elsewhere sat idle.
  const pause = agent.host !== team.host && pauseOn(situation, agent.host);
  return pause ? { why: pause, passes: true } : null;
}

/** The limit on spending that keeps a member from its next piece of work. Near one, what has been begun is finished. */
function limitOn(situation: TeamSituation, agent: Agent, now: number): Obstacle | null {
  const allowance = allowanceOf(situation.allowances, agent, now);
  if (!allowance || allowance.ofTask) return null;
  const { level, why, until } = allowance;
  if (level === 'near' && (!isWorker(agent) || holds(situation, agent.name))) return null;
  return until === undefined ? { why, passes: false } : { why: `${why}, until ${localTime(until)}`, passes: true };
}

/** What the hand-ins that have no verdict yet are waiting for. */
function reviewObstacles(situation: TeamSituation, now: number): Obstacle[] {
  const { team, tasks, members, attempts } = situation;
  const reviewer = members.find(isReviewer);
  const awaited = awaitedAmong(tasks, attempts);
  return awaited.flatMap((each): Obstacle | [] => {
    const { task, review } = each;
    if (review.failures.length >= REVIEW_TRIES) return { why: waitsForPerson(task, review), passes: false };
    const waits = (why: string, passes: boolean): Obstacle => ({
      why: `task ${task.id} waits for its review, and ${why}${passes ? '' : ` (or give the verdict yourself: ${verdictCommand(task)})`}`,
      passes,
    });
    if (!reviewer) return waits('the reviewer was removed', false);
    const limit = limitOn(situation, reviewer, now);
    if (limit) return waits(limit.why, limit.passes);
    const own = obstacleOf(situation, reviewer, now);
    // The review's time limit ends whatever else it may be stuck in.
    const inHand = awaited.some(isGiven) && !isAway(situation, reviewer) && team.settings.watchdog;
    const passes = inHand ? !isGivenUp(situation, reviewer) : (own?.passes ?? true);
    if (passes && isGiven(each) && ['starting', 'idle', 'working'].includes(reviewer.state))
      return { why: `${reviewer.name} is reviewing task ${task.id}`, passes };
    return own || inHand ? waits(describe(reviewer), passes) : [];
  });
}

function holds({ attempts }: TeamSituation, worker: string): boolean {
  return attempts.some(({ agent }) => agent === worker);
}

function describe({ name, wanted, state, reason }: Agent): string {
  if (wanted !== 'running' && state !== 'exited') return `${name} is stopped`;
  return `${name} is ${state}${reason ? ` (${oneLine(reason, 100)})` : ''}`;
}

/** The agents, in any team or none, that have this one's program and machine. It is among them. */
function peersOf({ members, neighbours }: TeamSituation, { provider, host }: Agent): Agent[] {
  return [...members, ...neighbours].filter((each) => each.provider === provider && each.host === host);
}

function faultsOf(peers: readonly Agent[]): (NonNullable<Agent['history']['fault']> & { peer: Agent })[] {
  return peers.flatMap((peer) => {
    const { fault } = peer.history;
    return fault && peer.wanted === 'running' && peer.state !== 'lost' ? { ...fault, peer } : [];
  });
}

/** Agents of one program on one machine share a login, so a task given to any of them would fail too. */
function lostLogin(situation: TeamSituation, agent: Agent, now: number): Obstacle | null {
  const peers = peersOf(situation, agent);
  // A failure that nobody has seen since a launch or a success may be only an old banner.
  const workedAt = Math.max(agent.launchedAt, ...peers.map(({ history }) => history.recoveredAt ?? 0));
  const failures = faultsOf(peers).filter(({ kind, at }) => kind === 'account' && at > workedAt);
  const [last] = failures.sort((a, b) => b.at - a.at);
  if (!last) return null;
  const { peer, at, tries, spent } = last;
  // An agent that was never asked anything has nothing to try again.
  const tried = tries > 0 || now - at < PATIENT_TICKS * (peer.spec.tick ?? situation.timings.tick);
  const why = `${peer.name} found ${agent.provider} logged out or out of credit, so its workers get no task (mend that, then: drover restart ${peer.name})`;
  return { why, passes: tried && !spent };
}

/** Whether the watchdog is going to get this member out of its dialog, or give it a new conversation. */
function isBeingFreed({ mail, timings }: TeamSituation, { name, state, history }: Agent, now: number): boolean {
  // Its task has only just been taken away, and the watchdog may not have looked at it since.
  const relieved = mail.some(
    ({ recipient, type, createdAt }) => recipient === name && type === 'notice' && now - createdAt < timings.tick,
  );
  return history.freeing === true || (state === 'blocked' && relieved);
}

/** Whether the watchdog has used up its tries on the cap, outage or lost login that this member has. */
function isGivenUp(situation: TeamSituation, agent: Agent): boolean {
  const own = agent.history.fault;
  if (!own || agent.state === 'working') return false;
  if (own.kind === 'cap') return own.spent;
  // One agent tries for all that have the same fault.
  return faultsOf(peersOf(situation, agent)).some(
    ({ peer, kind, shared, spent, at }) =>
      peer.state === 'errored' && kind === own.kind && shared && spent && at >= own.at,
  );
}
