import type { Context } from '../agents/context.ts';
import { currentDialog } from '../agents/dialogs/answer.ts';
import { Observer } from '../agents/observe/observer.ts';
import { judge } from '../agents/observe/verdict.ts';
import { wakeWatchdog } from '../agents/wake.ts';
import { getAgent } from '../store/agents.ts';
import { getHost } from '../store/hosts.ts';
import { readJournal } from '../store/journal.ts';
import { AGENT_STATES, type AgentState } from '../store/schema.ts';
import { findTeam } from '../store/teams.ts';
import { waitFor } from '../system/clock.ts';
import { formatDuration } from '../system/duration.ts';
import { DroverError } from '../system/errors.ts';
import { type AgentStatus, agentStatus } from './status.ts';

export function parseStates(words: readonly string[]): AgentState[] {
  const unknown = words.length === 0 ? '' : words.find((word) => !AGENT_STATES.includes(word as AgentState));
  if (unknown === undefined) return words as AgentState[];
  throw new DroverError('usage', `${JSON.stringify(unknown)} is not a state.`, `They are: ${AGENT_STATES.join(', ')}`);
}

/** Returns the agent once it is in one of the states, or has passed through one since the wait began. */
export async function waitForState(
  ctx: Context,
  name: string,
  states: readonly AgentState[],
  timeoutMs = Number.POSITIVE_INFINITY,
): Promise<AgentStatus> {
  let since = Date.now();
  const reached = async (): Promise<AgentStatus | null> => {
    const status = await agentStatus(ctx, name);
    if (states.includes(status.state) && !(await isAboutToWork(ctx, status))) {
      if (status.state !== 'blocked' || (await isStillBlocked(ctx, name))) return status;
      // The journal would only repeat what the screen has outlived.
      since = Date.now();
    }
    const seen = (await readJournal(ctx.db, { agent: name, since })).map(
      ({ event, detail }) => event === 'state' && detail?.state,
    );
    const passed = states.find((state) => state !== 'idle' && seen.includes(state));
    if (passed) return { ...status, state: passed };
    const { wanted, pending } = await getAgent(ctx.db, name);
    if (Number.isFinite(timeoutMs) || wanted === 'running' || pending || states.includes(status.state)) return null;
    throw new DroverError(
      'failed',
      `agent "${name}" is ${status.state} for good.`,
      `Resume it: drover restart ${name}`,
    );
  };
  if ((await getAgent(ctx.db, name)).wanted === 'running') await wakeWatchdog(ctx);
  const status = await waitFor(reached, timeoutMs);
  if (status) return status;
  const { state } = await agentStatus(ctx, name);
  throw new DroverError(
    'timeout',
    `agent "${name}" is ${state} after ${formatDuration(timeoutMs)}.`,
    `See it: drover peek ${name}`,
  );
}

/** `send`, then `wait --for idle`, must wait for the turn that the message starts. */
async function isAboutToWork(ctx: Context, { state, queued, team, host }: AgentStatus): Promise<boolean> {
  if (state !== 'idle' || queued === 0) return false;
  const { mode, held } = await getHost(ctx.db, host);
  return mode === 'on' && !held && !(team !== null && (await findTeam(ctx.db, team))?.held);
}

/** Just after an answer, the stored state is still that of the dialog that has gone. `answer` needs one on the screen. */
async function isStillBlocked(ctx: Context, name: string): Promise<boolean> {
  const agent = await getAgent(ctx.db, name);
  const observer = new Observer(ctx);
  const evidence = await observer.look(agent);
  if (evidence.kind !== 'alive') return evidence.kind === 'doubt';
  if (await currentDialog(ctx, agent, observer)) return true;
  return judge(agent, await observer.look(agent), ctx.config.timings, Date.now()).state === 'blocked';
}
