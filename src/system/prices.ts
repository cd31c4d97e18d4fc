import type { Config } from './config.ts';

/** The config's own prices, by model, in US dollars per million tokens. */
export type Prices = Config['prices'];
type Price = Prices[string];

/** `cached` and `cacheWrites` are parts of `input`. */
interface Counts {
  input: number;
  cached: number;
  cacheWrites: number;
  output: number;
}

export interface Priceable extends Counts {
  model: string | null;
  at: number;
  requests: number;
  /** The part of `cacheWrites` that is kept for an hour, which costs more. */
  longWrites?: number;
}

/** A name also covers the model's dated releases. */
export function ownPrice(prices: Prices, model: string | null): Price | undefined {
  const names = model === null ? [] : [model, model.replace(/[-@](\d{8}|\d{4}-\d\d-\d\d)$/, '')];
  return names.flatMap((name) => (Object.hasOwn(prices, name) ? [prices[name]] : []))[0];
}

export function costAt(price: Price, { input, cached, cacheWrites, output }: Counts): number {
  const cache = cached * (price.cached ?? price.input) + cacheWrites * (price.cacheWrite ?? price.input);
  return ((input - cached - cacheWrites) * price.input + cache + output * price.output) / 1e6;
}

/** Whether the config or the bundled table has a price for a model of this full name. */
export async function hasPrice(prices: Prices, model: string): Promise<boolean> {
  const probe = { model, at: Date.now(), requests: 1, input: 1, cached: 0, cacheWrites: 0, output: 1 };
  return ownPrice(prices, model) !== undefined || (await listPrice(probe)) !== null;
}

/** What the bundled table says that it cost, on that day and at that size. The table is loaded at the first call. */
export async function listPrice(used: Priceable): Promise<number | null> {
  if (used.model === null || used.requests === 0) return null;
  const { calcPrice } = await import('@pydantic/genai-prices');
  // A long request can cost more per token, so a whole turn is priced as so many of its mean request.
  const mean = (tokens = 0): number => tokens / used.requests;
  const usage = {
    input_tokens: mean(used.input),
    cache_read_tokens: mean(used.cached),
    cache_write_tokens: mean(used.cacheWrites),
    cache_write_1h_tokens: mean(used.longWrites),
    output_tokens: mean(used.output),
  };
  // Gateways and clouds put their own name first, as in `anthropic/claude-…` and `us.anthropic.claude-…-v1:0`.
  const model = used.model.replace(/^.*\/|^(\w+\.)?anthropic\.|-v\d:\d$|\[1m\]$/g, '').replace('@', '-');
  try {
    const timestamp = new Date(used.at);
    const price =
      calcPrice(usage, model, { timestamp }) ??
      calcPrice(usage, model, { timestamp, provider: (await import('./newer-prices.ts')).NEWER_PRICES });
    return price && price.total_price * used.requests;
  } catch {
    // It refuses figures that contradict each other.
    return null;
  }
}
