import pLimit, { type LimitFunction } from 'p-limit';
import { z } from 'zod';
import type { Context } from '../../../agents/context.ts';
import type { Environment } from '../../../providers/provider.ts';
import { listAgents } from '../../../store/agents.ts';
import type { Db, EpicSource, Team } from '../../../store/schema.ts';
import { formatDuration } from '../../../system/duration.ts';
import { findProgram } from '../../../system/environment.ts';
import { DroverError } from '../../../system/errors.ts';
import { run } from '../../../system/run.ts';
import { oneLine } from '../../../system/text.ts';
import { shortName, teamEnvironment } from '../../workspace/layout.ts';

const text = z
  .string()
  .nullish()
  .transform((value) => value ?? '');

/** `list` gives a bead's dependencies as edges, and `show` as the beads at their far end. */
const edgeSchema = z.union([
  z
    .object({ depends_on_id: z.string(), type: z.string() })
    .transform((edge) => ({ on: edge.depends_on_id, type: edge.type })),
  z
    .object({ id: z.string(), dependency_type: z.string() })
    .transform((far) => ({ on: far.id, type: far.dependency_type })),
]);

const beadSchema = z.object({
  id: z.string(),
  status: z.string(),
  title: text,
  description: text,
  design: text,
  acceptance_criteria: text,
  issue_type: text,
  priority: z.number().default(2),
  assignee: text,
  close_reason: text,
  defer_until: text,
  parent: text,
  dependencies: z
    .array(edgeSchema)
    .nullish()
    .transform((edges) => edges ?? []),
});

export type Bead = z.output<typeof beadSchema>;

export interface BdOptions {
  cwd: string;
  /** With BEADS_DIR in it once that is known: a worktree has its own copy of the folder. */
  env: Environment;
  timeoutMs: number;
}

/** The `bd` program, of version 0.62 or 1.x. Whatever is not the answer that was asked for throws. */
export class Bd {
  constructor(private readonly options: BdOptions) {}

  /** The tracker's folder. */
  async where(): Promise<string> {
    return this.#parse('where', z.object({ path: z.string() }), await this.#call(['where'])).path;
  }

  /** The whole tracker at one instant. Asking by parent would take a call for each bead that may have children. */
  list(): Promise<Bead[]> {
    return this.#beads(['list', '--all', '--limit', '0']);
  }

  /** `id` may be shortened, as bd allows. */
  show(id: string): Promise<Bead> {
    return this.#one(['show', id]);
  }

  /** What stands in the way of a swarm on the epic. */
  async validate(epic: string): Promise<string[]> {
    const schema = z.object({ swarmable: z.boolean(), errors: z.array(z.string()).nullish() });
    const { swarmable, errors } = this.#parse('swarm', schema, await this.#call(['swarm', 'validate', epic], 'errors'));
    return swarmable ? [] : (errors ?? ['it gives no reason']);
  }

  /** Returns the swarm's id, whether it is new or was there. */
  async createSwarm(epic: string): Promise<string> {
    const schema = z.union([z.object({ swarm_id: z.string() }), z.object({ existing_id: z.string() })]);
    const reply = this.#parse('swarm', schema, await this.#call(['swarm', 'create', epic], 'existing_id'));
    return 'swarm_id' in reply ? reply.swarm_id : reply.existing_id;
  }

  create(parent: string, bead: { title: string; description: string; after: readonly string[] }): Promise<Bead> {
    const deps = bead.after.length > 0 ? [`--deps=${bead.after.join(',')}`] : [];
    const wording = [`--title=${bead.title}`, `--description=${bead.description}`];
    return this.#one(['create', ...wording, `--parent=${parent}`, ...deps]);
  }

  /** Throws if the bead has an assignee. Version 0.62 reopens a closed bead that has none, so look first. */
  claim(id: string, actor: string): Promise<Bead> {
    return this.#one(['update', id, '--claim', `--actor=${actor}`]);
  }

  /**
   * Overwrites what the bead had when it was last seen. Version 1.x lets only its holder give up a claim, so that is done
   * in the holder's name, and fails if another has taken the bead since.
   */
  async update(
    seen: Pick<Bead, 'id' | 'status' | 'assignee'>,
    to: { status: string; assignee: string; note?: string },
  ): Promise<Bead> {
    const actor = seen.status === 'in_progress' && seen.assignee ? [`--actor=${seen.assignee}`] : [];
    const note = to.note ? [`--append-notes=${await this.#redact(to.note)}`] : [];
    return this.#one(['update', seen.id, `--status=${to.status}`, `--assignee=${to.assignee}`, ...actor, ...note]);
  }

  /** Forced, since a prerequisite that was skipped is still open in bd, and 1.x lets only the assignee close. */
  async close(id: string, reason: string): Promise<Bead> {
    return this.#one(['close', id, '--force', `--reason=${await this.#redact(reason)}`]);
  }

  async #one(args: [string, ...string[]]): Promise<Bead> {
    const [bead] = await this.#beads(args);
    if (bead) return bead;
    throw new DroverError('failed', `bd ${args[0]} returned no bead.`);
  }

  async #beads(args: [string, ...string[]]): Promise<Bead[]> {
    const reply = await this.#call(args);
    return this.#parse(args[0], z.array(beadSchema), Array.isArray(reply) ? reply : [reply]);
  }

  /** A tracker is pushed and shared. A new bead's text is left whole, since it is read back as the task. */
  async #redact(text: string): Promise<string> {
    const { Redactor } = await import('../../../system/secrets/redactor.ts');
    return new Redactor({ environments: [this.options.env], projects: [this.options.cwd] }).text(text);
  }

  #parse<T>(verb: string, schema: z.ZodType<T>, reply: unknown): T {
    const result = schema.safeParse(reply);
    if (result.success) return result.data;
    const why = oneLine(z.prettifyError(result.error), 200);
    throw new DroverError('failed', `bd ${verb} gave a reply that drover cannot read: ${why}`);
  }

  /** A reply with the key `expected` counts as an answer, whatever the exit status. */
  async #call(args: [string, ...string[]], expected?: string): Promise<unknown> {
    const { cwd, env, timeoutMs } = this.options;
    const program = findProgram('bd', env.PATH ?? '', cwd);
    if (!program) {
      throw new DroverError('notFound', '"bd" is not on PATH.', 'Install Beads, or give the tasks with --plan.');
    }
    // Under a person's cap on rows, version 1.x refuses to list a large tracker.
    const own = { ...env, BEADS_ACTOR: 'drover', BEADS_MAX_ROWS: '0' };
    const result = await run(program, [...args, '--json'], { cwd, env: own, timeoutMs });
    if (result.timedOut) {
      throw new DroverError('timeout', `bd ${args[0]} gave no answer in ${formatDuration(timeoutMs)}.`);
    }
    const reply = readReply(result.stdout);
    if (expected !== undefined && field(reply, expected) !== undefined) return reply;
    const error = field(reply, 'error');
    if (result.status === 0 && reply !== undefined && error === undefined) return reply;
    const cause = error ?? field(readReply(result.stderr), 'error') ?? (result.stderr || result.stdout);
    throw new DroverError(
      'failed',
      `bd ${args[0]} failed: ${oneLine(await this.#redact(String(cause)), 300) || `status ${result.status}`}`,
    );
  }
}

export type EpicTeam = Team & { source: EpicSource };

const queues = new Map<string, LimitFunction>();

/** Undefined when it is not JSON. Version 1.x can wrap a reply in an envelope. */
function readReply(output: string): unknown {
  try {
    const reply: unknown = JSON.parse(output);
    return (field(reply, 'schema_version') !== undefined && field(reply, 'data')) || reply;
  } catch {
    return undefined;
  }
}

function field(value: unknown, key: string): unknown {
  return typeof value === 'object' && value !== null ? (value as Record<string, unknown>)[key] : undefined;
}

/** Gives `work` the team's tracker to itself: bd is not safe against its own concurrent calls. */
export function withTracker<T>(ctx: Context, team: EpicTeam, work: (bd: Bd) => Promise<T>): Promise<T> {
  const { dir } = team.source;
  const queue = queues.get(dir) ?? pLimit(1);
  queues.set(dir, queue);
  const env = { ...teamEnvironment(ctx.home, team.name), BEADS_DIR: dir };
  return queue(() => work(new Bd({ cwd: team.repo, env, timeoutMs: ctx.config.timings.beadsTimeout })));
}

/** The names that the team's members sign with. Some workers sign with their short name. */
export async function ownNames(db: Db, { name: team }: Team): Promise<Set<string>> {
  return new Set((await listAgents(db, { team })).flatMap(({ name }) => [name, shortName(team, name)]));
}
