import type { Context } from '../../../agents/context.ts';
import type { Evidence } from '../../../agents/observe/verdict.ts';
import type { FinishedCall } from '../../../providers/calls.ts';
import { redactorFor } from '../../../store/redaction.ts';
import type { Agent } from '../../../store/schema.ts';
import { fingerprintWorkspace } from '../../../swarm/workspace/fingerprint.ts';
import { waitFor } from '../../../system/clock.ts';
import { recent } from '../../../system/recent.ts';
import type { World } from '../../world.ts';
import { describeCalls, type Loop, loopOf } from './loop.ts';
import { type Assessment, assess, FAST_MS, type Suspicion, withFingerprint } from './suspicion.ts';

interface Memory {
  logs: FinishedCall[][];
  /** The records' `progress` when the logs were read, and the time. */
  progress?: string;
  readAt: number;
  /** Calls before this time do not count. */
  since: number;
  suspicion: Suspicion | null;
  /** The confirmed loop's calls, in words. */
  words: string;
}

/** A subagent's calls do not show in its parent's records, so a busy agent's are also read this often. */
const REREAD_MS = 2000;
/** How often the calls are read while a fast model is about to reach the limit. */
const FOLLOW_MS = 25;

/** Follows each agent's calls, and reads its workspace only once they repeat. */
export class LoopWatch {
  readonly #memories = recent<Memory>();

  constructor(private readonly ctx: Context) {}

  /** Records that cannot be read show no loop. */
  async look(agent: Agent, evidence: Evidence, world: World): Promise<Loop | null> {
    const { ctx } = this;
    const { readFinishedCalls } = ctx.provider(agent.provider);
    const limit = ctx.config.limits.repeats;
    if (limit === 0 || !readFinishedCalls || evidence.kind !== 'alive' || !evidence.source) return null;
    const { progress, conversation = agent.conversation } = evidence.records;
    if (progress === undefined) return null;
    const source = { ...evidence.source, conversation };
    const memory = this.#recall(agent, world);
    const review = (): Assessment => {
      const found = assess(memory.suspicion, memory.logs, memory.since, limit);
      memory.suspicion = found.suspicion;
      return found;
    };
    const reread = async (): Promise<Assessment> => {
      Object.assign(memory, { logs: await readFinishedCalls(source).catch(() => []), progress, readAt: Date.now() });
      return review();
    };

    const isBusy = agent.state !== 'idle' || agent.background;
    const isStale = memory.progress !== progress || (isBusy && Math.abs(Date.now() - memory.readAt) >= REREAD_MS);
    let found = isStale ? await reread() : review();
    if (found.reading) {
      const team = world.teams.find(({ name }) => name === agent.team);
      const reading = fingerprintWorkspace(ctx, agent, team, found.reading.since).catch(() => null);
      // The scanner for secrets takes a while to load, and will be needed at once.
      const [print] = await Promise.all([reading, import('../../../system/secrets/redactor.ts')]);
      memory.suspicion = withFingerprint(memory.suspicion, print, Date.now());
      found = await reread();
      if (print?.untouched && found.suspicion && !found.loop) {
        await waitFor(() => reread().then(({ loop, suspicion }) => loop !== null || !suspicion), FAST_MS, FOLLOW_MS);
        found = review();
      }
    }
    if (!found.loop) memory.words = '';
    else if (memory.words === '') {
      const redactor = await redactorFor(ctx.db, { agent: agent.name });
      memory.words = describeCalls(found.loop, (text) => redactor.text(text));
    }
    return found.loop && loopOf(found.loop, memory.words, memory.suspicion?.print !== null);
  }

  /** The count starts again with each launch, each task and each step against a loop. */
  #recall(agent: Agent, world: World): Memory {
    const starts = [agent.launchedAt, agent.history.loop?.at ?? 0, world.attempts.get(agent.name)?.startedAt ?? 0];
    const since = Math.max(0, ...starts.filter((at) => at <= Date.now()));
    const known = this.#memories.get(agent.name);
    const memory = known?.since === since ? known : { logs: [], readAt: 0, since, suspicion: null, words: '' };
    this.#memories.set(agent.name, memory);
    return memory;
  }
}
