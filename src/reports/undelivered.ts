import type { Context } from '../agents/context.ts';
import type { AgentState, Message } from '../store/schema.ts';
import { agentStatus, watchdogStatus } from './status.ts';

export interface Undelivered {
  why: string;
  hints: string[];
  /** Waiting alone will not deliver it. */
  needsPerson: boolean;
}

/** Why a message has not arrived, and what to do about it. */
export async function whyUndelivered(ctx: Context, message: Message): Promise<Undelivered> {
  const { name, host, state, resetsAt } = await agentStatus(ctx, message.recipient);
  const peek = `See it:     drover peek ${name}`;
  if (message.status !== 'queued') {
    const why = `the message was typed, but nothing shows yet that agent "${name}" has it.`;
    return { why, hints: [peek], needsPerson: true };
  }
  const { mode, held, warning } = await watchdogStatus(ctx);
  if (host === ctx.home.host && (mode !== 'on' || held) && warning)
    return { why: 'the message was queued.', hints: [warning], needsPerson: true };

  const resume = `Resume it:  drover restart ${name}`;
  const obstacles: Partial<Record<AgentState, [string, ...string[]]>> = {
    blocked: ['is waiting at a dialog', peek, `Answer it:  drover answer ${name} LABEL`],
    draft: ['has unsent text in its composer', peek],
    capped: [`is capped${resetsAt ? ` until ${resetsAt}` : ''}`],
    unknown: ['is in an unknown state', peek],
    stalled: ['is stalled', peek],
    stopped: ['is stopped', resume],
    exited: ['has exited', resume],
    lost: ['is lost', `Restore it: drover restore ${name}`],
  };
  const [what, ...hints] = obstacles[state] ?? [`is ${state}`];
  return { why: `agent "${name}" ${what}, so the message was queued.`, hints, needsPerson: state in obstacles };
}
