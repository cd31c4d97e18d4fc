/** `input` is all that was sent, and `cached` the part of it that was read from the cache. `output` includes reasoning. */
export interface Tokens {
  input: number;
  cached: number;
  output: number;
}

/** One request to a model, or one turn where a program records no less. A row with no `requests` stands for use that cannot be counted. */
export interface UsageRow extends Tokens {
  /** The same for every copy of the request's record, so that it counts once. */
  key: string;
  at: number;
  host: string;
  agent: string;
  /** A new agent has taken the name since. */
  earlier: boolean;
  team: string | null;
  task: string | null;
  attempt: number | null;
  provider: string;
  model: string | null;
  requests: number;
  /** The part of `input` that was written to the cache. */
  cacheWrites: number;
  /** In US dollars, by the bundled price table. Null where that lacks the model. */
  cost: number | null;
}

/** The sum of an agent's rows in the hour from `at`, for one task and model. Totals are read from these, which are few. */
export type Tally = Omit<UsageRow, 'key' | 'attempt' | 'provider'>;

/** Where the reading of one file ended. */
export interface Mark {
  offset: number;
  /** Tells the file from another that has taken its place. */
  stamp?: string;
  /** What its later lines need from earlier ones, such as the model's name. */
  memory?: Record<string, string>;
}

/** A conversation that an agent has had open. */
export interface UsageReading {
  agent: string;
  provider: string;
  conversation: string;
  /** The last launch that had it open. */
  generation: number;
  /** Requests before this are not the agent's. Null once that launch has ended and all of it is read. */
  since: number | null;
  /** By file. */
  marks: Record<string, Mark>;
}

/** How much of one window of a subscription is used. */
export interface Quota {
  host: string;
  provider: string;
  /** Tells apart two logins of one program on one host. */
  login: string;
  /** `five-hour`, `weekly`, or the program's own name for another. */
  window: string;
  usedPercent: number;
  /** The points that one request has added of late. */
  step: number;
  resetsAt: number | null;
  at: number;
}
