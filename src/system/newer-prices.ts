import type { ModelInfo, Provider } from '@pydantic/genai-prices';
import { TieredPrices } from '@pydantic/genai-prices';

const longer = (base: number, price: number): TieredPrices =>
  new TieredPrices({ base, tiers: [{ start: 272_000, price }] });

const model = (id: string, prices: ModelInfo['prices']): ModelInfo => ({
  id,
  match: { or: [{ equals: id }, { starts_with: `${id}-20` }] },
  prices,
});

/**
 * The default models of the tested Claude Code and Codex, which the bundled table does not have yet. Without them a
 * budget in dollars would work for neither. The table wins once it has one. In US dollars per million tokens.
 */
export const NEWER_PRICES: Provider = {
  id: 'drover',
  name: 'drover',
  api_pattern: '',
  models: [
    model('claude-opus-5-6', {
      input_mtok: 4,
      cache_read_mtok: 0.2,
      cache_write_mtok: 5,
      cache_write_1h_mtok: 8,
      output_mtok: 20,
    }),
    model('gpt-6.3-astra', {
      input_mtok: longer(8, 16),
      cache_read_mtok: longer(0.4, 0.8),
      cache_write_mtok: longer(10, 20),
      output_mtok: longer(40, 60),
    }),
  ],
};
