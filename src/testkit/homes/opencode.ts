import type { Environment } from '../../providers/provider.ts';
import { DUMMY_KEY, type HomeOptions, writeUnder } from './home.ts';

/** OpenCode never asks about trust. */
export function opencodeHome({ home, modelUrl }: HomeOptions): Environment {
  writeUnder(home, '.config/opencode/opencode.json', {
    model: 'scripted/scripted',
    enabled_providers: ['scripted'],
    share: 'disabled',
    provider: {
      scripted: {
        npm: '@ai-sdk/openai-compatible',
        name: 'Scripted',
        options: { baseURL: `${modelUrl}/v1`, apiKey: DUMMY_KEY },
        models: { scripted: { name: 'Scripted', limit: { context: 1_000_000, output: 10_000 } } },
      },
    },
  });
  return {
    OPENCODE_DISABLE_AUTOUPDATE: '1',
    OPENCODE_DISABLE_DEFAULT_PLUGINS: '1',
    OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
    OPENCODE_DISABLE_MODELS_FETCH: '1',
  };
}
