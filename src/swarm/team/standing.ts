import type { Agent, AgentState, Message } from '../../store/schema.ts';
import { plural } from '../../system/text.ts';
import { isUnreported } from '../sources/index.ts';
import { isSettled, readyTasks } from '../tasks/graph.ts';
import { isPastDeadline, type TeamSnapshot } from '../tasks/snapshot.ts';
import { isWorker } from '../workspace/layout.ts';

export type Standing = { kind: 'running' | 'complete' } | { kind: 'stuck'; why: string };

/** From these a member comes back without a person, at once or by a timed recovery. */
const COMES_BACK: readonly AgentState[] = ['starting', 'idle', 'working', 'retrying', 'capped', 'exited'];
/** A leader that has left the plan unsealed is nudged for this many ticks. */
const PLANNING_TICKS = 4;
/** A turn with no task that lasts this long, and twice a task's limit, is taken for one that will never end. */
const ENDLESS_TURN_MS = 3_600_000;

/** Whether the team is at work, has finished, or cannot go on. Pure. */
export function standingOf(
  { team, tasks, members, attempts, mail }: TeamSnapshot,
  tick: number,
  now: number,
): Standing {
  const running = { kind: 'running' } as const;
  const stuck = (why: string): Standing => ({ kind: 'stuck', why });
  if (team.status === 'creating' || attempts.some(({ phase }) => phase === 'releasing' || phase === 'verifying'))
    return running;
  const trouble = team.source.kind === 'epic' ? team.source.trouble : null;
  if (team.sealed && tasks.every(isSettled)) {
    // An epic has ended only when bd has been seen to agree, since it may have gained tasks.
    const live = team.status === 'running';
    if (trouble)
      return live && now - trouble.since < tick
        ? running
        : stuck(`bd cannot confirm that the epic is done (${trouble.text})`);
    // A worker that ainb leads closes its own bead, and may not have committed yet.
    const closing =
      team.settings.takenOver &&
      members.some((agent) => isWorker(agent) && agent.state === 'working' && now - agent.since < tick);
    return live && (closing || tasks.some(isUnreported)) ? running : { kind: 'complete' };
  }
  if (team.status !== 'running') return stuck('it was shut down');
  const able = (agent: Agent): boolean => {
    if (agent.wanted !== 'running' || agent.state === 'lost' || isGivenUp(agent, members)) return false;
    if (agent.state === 'exited') return team.settings.watchdog;
    if (team.settings.watchdog && isBeingFreed(agent, mail, tick, now)) return true;
    if (agent.state === 'working' && !team.settings.takenOver && !attempts.some((each) => each.agent === agent.name))
      return now - agent.since < Math.max(ENDLESS_TURN_MS, 2 * team.settings.taskTimeout);
    return (
      COMES_BACK.includes(agent.state) || now - agent.since < tick * (agent.state === 'errored' ? PLANNING_TICKS : 1)
    );
  };
  // Its own leader hands out the tasks, so drover cannot tell what is waiting for what.
  if (team.settings.takenOver && !team.held) {
    const left = members.filter(able);
    const resting = ({ state, background, since }: Agent): boolean =>
      state === 'idle' && !background && now - since >= PLANNING_TICKS * tick;
    if (left.length === 0) return stuck('no member is able to work');
    return left.every(resting) ? stuck(`all its members have been idle for ${PLANNING_TICKS} ticks`) : running;
  }
  const holders = members.filter(({ name }) => attempts.some(({ agent }) => agent === name));
  if (isPastDeadline(team, now)) {
    return holders.some(({ state }) => state === 'working') ? running : stuck('its --until time has passed');
  }
  // With recovery on, a task in hand ends in time, if only by its time limit, which stands still in a cap or an outage.
  const ending = attempts.length > holders.filter((agent) => isGivenUp(agent, members)).length;
  if (team.held || (team.settings.watchdog ? ending : holders.some(able))) return running;

  const leader = members.find((agent) => agent.slot === 0 && able(agent));
  const thinking = leader && (leader.state !== 'idle' || mail.some(({ recipient }) => recipient === leader.name));
  if (!team.sealed) {
    return thinking || (leader && now - leader.since < PLANNING_TICKS * tick)
      ? running
      : stuck('the plan was never sealed');
  }
  const ready = readyTasks(tasks);
  if (ready.length > 0 && members.some((agent) => isWorker(agent) && able(agent))) return running;
  if (ready.length > 0 || attempts.length > 0) return stuck('no worker is able to work');
  if ((thinking && leader.state !== 'capped') || (!trouble && tasks.some(isUnreported))) return running;
  return stuck(`it is held up by ${plural(tasks.filter(({ status }) => status === 'blocked').length, 'blocked task')}`);
}

/** The part of the watchdog's memory of an agent that says whether a timed recovery is still to come. */
interface Remembered {
  fault?: { kind: string; shared: boolean; spent: boolean };
  freeing?: boolean;
}

/** Whether the watchdog is going to get this member out of its dialog, or give it a new conversation. */
function isBeingFreed({ name, state, history }: Agent, mail: readonly Message[], tick: number, now: number): boolean {
  // Its task has only just been taken away, and the watchdog may not have looked at it since.
  const relieved = mail.some(
    ({ recipient, type, createdAt }) => recipient === name && type === 'notice' && now - createdAt < tick,
  );
  return (history as Remembered).freeing === true || (state === 'blocked' && relieved);
}

/** Whether the watchdog has used up its tries on the cap, outage or lost login that holds this member up. */
function isGivenUp(agent: Agent, members: readonly Agent[]): boolean {
  const own = (agent.history as Remembered).fault;
  if (agent.state === 'working') return false;
  if (own?.kind === 'cap') return own.spent;
  return members.some(({ provider, host, wanted, state, history }) => {
    const { fault } = history as Remembered;
    const peer = provider === agent.provider && host === agent.host && wanted === 'running' && state === 'errored';
    // No task is handed to a program that is logged out, so that holds up its idle workers too.
    return peer && fault?.spent && fault.shared && (fault.kind === 'account' || fault.kind === own?.kind);
  });
}
