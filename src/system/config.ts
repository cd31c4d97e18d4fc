import { existsSync } from 'node:fs';
import { z } from 'zod';
import { configPath } from './home.ts';
import { isHttpUrl } from './http.ts';
import { readAmount } from './read-amount.ts';
import { readDuration } from './read-duration.ts';
import { readReserve } from './read-reserve.ts';
import { readYaml } from './yaml.ts';

const DURATION_HINT = 'expected a duration such as 500ms, 30s, 5m or 1h30m';

const duration = z.string({ error: DURATION_HINT }).transform((text, context): number => {
  const ms = readDuration(text);
  if (ms === null) context.addIssue({ code: 'custom', message: DURATION_HINT });
  return ms ?? 0;
});

const amount = z.coerce.string().transform((text, context) => {
  const read = readAmount(text);
  if (typeof read !== 'string') return read;
  context.addIssue({ code: 'custom', message: `expected ${read}` });
  return null;
});

const reserve = z.coerce.string().transform((text, context): number => {
  const read = readReserve(text);
  if (typeof read === 'number') return read;
  context.addIssue({ code: 'custom', message: `expected ${read}` });
  return 0;
});

/** A section may be left out or left empty, and has no keys but its own. */
function section<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  return z.preprocess((value) => value ?? {}, z.strictObject(shape)).prefault({}) as never;
}

const count = z.int().min(0);
const fullPath = z.string().regex(/^~?\//, 'expected a path that starts with / or ~/');
const httpUrl = z.string().refine(isHttpUrl, 'expected an http:// or https:// address');

/** An address by itself, or with headers. Both may be secrets, so no message quotes them. */
const endpoint = z.preprocess(
  (value) => (typeof value === 'string' ? { url: value } : value),
  z.strictObject({
    url: httpUrl,
    headers: z
      .record(z.string().regex(/^[\w-]+$/), z.string().regex(/^[ -~]*$/, 'expected one line of ASCII'))
      .default({}),
  }),
);

export type Endpoint = z.output<typeof endpoint>;

function oneOrMany<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> {
  return z.preprocess((value) => [value ?? []].flat(), z.array(item)).prefault([]);
}

/** In US dollars per million tokens. */
const rate = z.number().min(0);
const price = z.strictObject({ input: rate, output: rate, cached: rate.optional(), cacheWrite: rate.optional() });

const agentDefaults = {
  provider: z.string().optional(),
  model: z.string().optional(),
  permissions: z.enum(['ask', 'edits', 'sandbox', 'all']).optional(),
  allow: z.array(z.string()).optional(),
  billing: z.enum(['inherit', 'subscription']).optional(),
  onStall: z.enum(['notify', 'recover']).optional(),
  fallbackModel: z.string().optional(),
  budget: amount.nullish(),
  taskBudget: amount.nullish(),
  reserve: reserve.nullish(),
};

/** Every key is described in docs/configuration.md. */
const configSchema = z.strictObject({
  spawn: section(agentDefaults),
  swarm: section({
    ...agentDefaults,
    agents: z.int().min(1).max(64).default(2),
    isolation: z.enum(['shared', 'worktree']).optional(),
  }),
  sandbox: section({
    read: oneOrMany(fullPath),
    write: oneOrMany(fullPath),
    env: oneOrMany(z.string()),
    sockets: oneOrMany(z.string().regex(/^(~?\/|docker$|ssh-agent$)/, 'expected docker, ssh-agent or a full path')),
  }),
  timings: section({
    tick: duration.prefault('5m'),
    stall: duration.prefault('10m'),
    longTurn: duration.prefault('5m'),
    remind: duration.prefault('3s'),
    quiet: duration.prefault('2s'),
    start: duration.prefault('2m'),
    stop: duration.prefault('5s'),
    confirm: duration.prefault('10s'),
    probe: duration.prefault('10s'),
    restartDelays: z.array(duration).prefault(['0s', '5s', '30s']),
    errorDelays: z.array(duration).prefault(['10s', '1m', '5m']),
    budgetWindow: duration.prefault('1h'),
    recovered: duration.prefault('1m'),
    capMargin: duration.prefault('15s'),
    capGrace: duration.prefault('2m'),
    capRetry: duration.prefault('15m'),
    stagger: duration.prefault('5s'),
    failover: duration.prefault('15m'),
    taskTimeout: duration.prefault('90m'),
    verifyTimeout: duration.prefault('30m'),
    beadsPoll: duration.prefault('15s'),
    beadsTimeout: duration.prefault('1m'),
    prPoll: duration.prefault('30s'),
    checkpoint: duration.prefault('10s'),
    journal: duration.prefault('30d'),
  }),
  limits: section({
    taskAttempts: count.min(1).default(3),
    rejections: count.min(1).default(5),
    prRounds: count.min(1).default(5),
    repeats: count
      .refine((value) => value === 0 || (value >= 4 && value <= 50), 'must be from 4 to 50, or 0 to look for no loops')
      .default(6),
    capRetries: count.default(48),
    parallelRuns: count.min(1).default(2),
    freeMemoryMb: count.default(256),
  }),
  notify: section({
    tmux: z.boolean().default(true),
    desktop: z.boolean().default(true),
    ntfy: oneOrMany(endpoint),
    slack: oneOrMany(endpoint),
    webhook: oneOrMany(endpoint),
    command: oneOrMany(z.string().min(1)),
    // The address that `drover web` prints has the token in it, so only the scheme, host and port are kept.
    dashboard: httpUrl.transform((url) => new URL(url).origin).nullish(),
    timeout: duration.prefault('10s'),
    retryDelays: z.array(duration).prefault(['5s', '30s', '2m', '10m']),
    giveUp: duration.prefault('24h'),
    heartbeat: endpoint.nullish(),
    heartbeatEvery: duration.prefault('1m'),
  }),
  /** By model, over the bundled table. */
  prices: z.preprocess((value) => value ?? {}, z.record(z.string(), price)).prefault({}),
  keepAwake: z.boolean().default(true),
  subagents: section({
    stale: duration.prefault('10m'),
    probe: duration.prefault('5m'),
    /** By class, over the built-in ones. */
    deadlines: z.preprocess((value) => value ?? {}, z.record(z.string(), duration)).prefault({}),
  }),
  host: section({
    repositories: oneOrMany(fullPath),
    providers: oneOrMany(z.string()),
    maxAgents: count.optional(),
    ssh: z
      .string()
      .regex(/^\w[\w.@:-]*$/, 'expected a destination such as me@host')
      .optional(),
    lease: duration.refine((ms) => ms >= 1000, 'expected at least 1s').prefault('30s'),
    grace: duration.prefault('5m'),
  }),
  /** Checked by the providers themselves. */
  providers: z.preprocess((value) => value ?? {}, z.record(z.string(), z.unknown())).prefault({}),
});

export type Config = z.output<typeof configSchema>;
export type Timings = Config['timings'];

/** Having no config file is the same as having an empty one. */
export function loadConfig(env: NodeJS.ProcessEnv = process.env): Config {
  const path = configPath(env);
  return existsSync(path) ? readYaml(path, 'config file', configSchema) : defaultConfig();
}

export function defaultConfig(): Config {
  return configSchema.parse({});
}
