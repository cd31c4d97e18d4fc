import pLimit from 'p-limit';
import type { Context } from '../../../agents/context.ts';
import { answerDialog } from '../../../agents/dialogs/answer.ts';
import { unpackSpawn } from '../../../agents/hosts/offer.ts';
import type { Answer, Ask, Question, Verb } from '../../../agents/hosts/verbs.ts';
import { restartAgent, restoreAgents } from '../../../agents/lifecycle/lifecycle.ts';
import { previewSpawn } from '../../../agents/lifecycle/preview.ts';
import { waitUntilUp } from '../../../agents/lifecycle/ready.ts';
import { spawnAgent } from '../../../agents/lifecycle/spawn.ts';
import { Observer } from '../../../agents/observe/observer.ts';
import { frameOf, peekAt } from '../../../agents/observe/screen.ts';
import { getAgent } from '../../../store/agents.ts';
import { redactError } from '../../../store/redaction.ts';
import { answerRequest, dropOrphanedRequests, takeRequests } from '../../../store/requests.ts';
import type { Reply, Request } from '../../../store/schema.ts';
import { removeWithSolo } from '../../../swarm/solo/work.ts';
import { diffTask } from '../../../swarm/tasks/diff.ts';
import { dismissWorkers, enlistWorkers } from '../../../swarm/team/hosts/enlist.ts';
import { DroverError, messageOf } from '../../../system/errors.ts';
import { defaultSocket } from '../../../system/tmux/server.ts';

const HANDLERS: { [V in Verb]: (ctx: Context, ask: Ask<V>) => Promise<Answer<V>> } = {
  async look(ctx, { name }) {
    const evidence = await new Observer(ctx).look(await getAgent(ctx.db, name));
    // `source` holds the agent's environment.
    return evidence.kind === 'alive' ? { ...evidence, source: null } : evidence;
  },
  peek: async (ctx, { name, history }) => peekAt(ctx, await getAgent(ctx.db, name), history),
  frame: async (ctx, { name }) => frameOf(ctx, await getAgent(ctx.db, name)),
  answer: (ctx, { name, expected, ...reply }) => answerDialog(ctx, name, reply, expected),
  restart: (ctx, { name, fresh }) => restartAgent(ctx, name, { fresh }),
  async restore(ctx, { name }) {
    const { restored, failures } = await restoreAgents(ctx, name);
    if (failures.length > 0) throw failures[0];
    return restored;
  },
  remove: (ctx, { name }) => removeWithSolo(ctx, name),
  async spawn(ctx, asked) {
    const launched = await spawnAgent(ctx, await unpackSpawn(ctx, asked), defaultSocket());
    return { launched, agent: await waitUntilUp(ctx, asked.name) };
  },
  preview: async (ctx, asked) =>
    previewSpawn(ctx, await unpackSpawn(ctx, asked), { kind: 'session', socket: defaultSocket(), attach: false }),
  enlist: (ctx, { team, slots }) => enlistWorkers(ctx, team, slots),
  dismiss: (ctx, { team }) => dismissWorkers(ctx, team),
  diff: (ctx, scope) => diffTask(ctx, scope),
};

/** Carries out what other hosts ask of this one, each as the command that it stands for would. */
export class RequestServer {
  readonly #inHand = new Set<number>();
  /** Between being taken and being noted as in hand, a request would pass for an orphan. */
  readonly #oneAtATime = pLimit(1);

  constructor(private readonly ctx: Context) {}

  /** Starts on the waiting requests, and does not wait for them. */
  takeWaiting(): Promise<void> {
    return this.#oneAtATime(async () => {
      for (const request of await takeRequests(this.ctx.db, this.ctx.home.host)) {
        this.#inHand.add(request.id);
        // A reply that cannot be stored leaves an orphan, and its sender hears that.
        this.#serve(request)
          .catch(() => {})
          .finally(() => this.#inHand.delete(request.id));
      }
    });
  }

  /** Lets the senders of requests that were cut off, as by a watchdog's death, stop waiting. */
  dropOrphans(): Promise<void> {
    return this.#oneAtATime(() => dropOrphanedRequests(this.ctx.db, this.ctx.home.host, [...this.#inHand]));
  }

  async #serve({ id, question }: Request): Promise<void> {
    const { verb, ask, caller } = question as Question;
    const run = async (): Promise<Reply> => {
      if (!Object.hasOwn(HANDLERS, verb))
        throw new DroverError('failed', `this drover cannot "${verb}".`, 'Upgrade it.');
      return { value: await HANDLERS[verb](this.ctx.as(caller), ask as never) };
    };
    const reply = await run().catch(async (thrown: unknown): Promise<Reply> => {
      // Only this host knows its own secrets.
      const error = await redactError(this.ctx.db, thrown);
      const { kind, hints } = error instanceof DroverError ? error : { kind: 'failed' as const, hints: [] };
      return { failure: { kind, message: messageOf(error), hints } };
    });
    await answerRequest(this.ctx.db, id, reply);
  }
}
