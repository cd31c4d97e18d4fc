import { findAgent } from '../../store/agents.ts';
import { findLease, type Lease } from '../../store/hosts.ts';
import { addRequest, findRequest, removeRequest } from '../../store/requests.ts';
import type { Agent, Db } from '../../store/schema.ts';
import { isShared } from '../../store/sharing.ts';
import { waitFor } from '../../system/clock.ts';
import type { Config } from '../../system/config.ts';
import { formatDuration } from '../../system/duration.ts';
import { DroverError } from '../../system/errors.ts';
import { shellLine } from '../../system/shell.ts';
import { clientFlags } from '../../system/tmux/transport.ts';
import type { Caller } from '../caller.ts';
import type { Answer, Ask, Question, Verb } from './verbs.ts';

/** A host that has not begun by then never will, so no key is pressed long after it was asked for. */
const TAKE_MS = 10_000;
const POLL_MS = 50;

/** The part of a `Context` that is used here. */
interface Asker {
  db: Db;
  caller: Caller | null;
  config: Config;
}

/** Has that host's watchdog carry out an operation, and returns or throws what the operation did. */
export async function askHost<V extends Verb>(ctx: Asker, host: string, verb: V, ask: Ask<V>): Promise<Answer<V>> {
  const { db, caller } = ctx;
  await requireLive(ctx, host);
  const id = await addRequest(db, host, { verb, ask, caller } satisfies Question<V>, TAKE_MS);
  const isOver = async (): Promise<boolean> => {
    const request = await findRequest(db, id);
    if (request?.status === 'asked') return request.now > request.expiresAt;
    return request?.status !== 'taken' || !(await findLease(db, host))?.live;
  };
  await waitFor(isOver, Number.POSITIVE_INFINITY, POLL_MS);

  const { status, reply } = (await removeRequest(db, id)) ?? {};
  if (reply && 'failure' in reply) {
    const { kind, message, hints } = reply.failure;
    throw new DroverError(kind, `on host ${host}: ${message}`, ...hints);
  }
  if (reply) return reply.value as Answer<V>;
  const fate = status === 'asked' ? 'did not answer, so nothing was done' : 'began, but did not say how it went';
  throw new DroverError('failed', `host ${host} ${fate}.`, 'See how it stands: drover hosts');
}

export async function requireLive({ db }: Asker, host: string): Promise<Lease> {
  if (!isShared(db))
    throw new DroverError('usage', 'other hosts need a shared store.', 'Set DROVER_DATABASE_URL; see docs/hosts.md.');
  const lease = await findLease(db, host);
  if (lease?.live) return lease;
  const start = 'If it is up, run there: drover watchdog start';
  if (!lease) throw new DroverError('usage', `there is no host named "${host}".`, 'List them: drover hosts', start);
  const silence = formatDuration(lease.now - lease.renewedAt);
  throw new DroverError('failed', `host ${host} has been silent for ${silence}.`, start);
}

/** Waits for an agent's own host to carry out what is pending for it. */
export async function awaitSettled(ctx: Asker, { name, host }: Agent): Promise<void> {
  const isSettled = async (): Promise<boolean> => !(await findAgent(ctx.db, name))?.pending;
  const isOver = async (): Promise<boolean> => (await isSettled()) || !(await findLease(ctx.db, host))?.live;
  await waitFor(isOver, ctx.config.timings.start, POLL_MS);
  if (await isSettled()) return;
  throw new DroverError(
    'timeout',
    `agent "${name}" may still be running, because host ${host} does not answer.`,
    'What you asked for is stored, and is carried out when the host is back.',
  );
}

/** The command that attaches to an agent on another host. It needs only ssh and tmux there. */
export async function attachCommand({ db }: Asker, { name, host, socket, placement }: Agent): Promise<string> {
  if (!placement) throw new DroverError('failed', `agent "${name}" has no pane.`, `See it: drover status ${name}`);
  const there = shellLine(['tmux', ...clientFlags(socket), 'attach-session', '-t', placement.pane]);
  return shellLine(['ssh', '-t', '--', (await findLease(db, host))?.offer.ssh ?? host, there]);
}
