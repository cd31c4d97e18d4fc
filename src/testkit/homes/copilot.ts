import type { Environment } from '../../providers/provider.ts';
import { DUMMY_KEY, type HomeOptions, writeUnder } from './home.ts';

export function copilotHome({ home, modelUrl, trusted }: HomeOptions): Environment {
  writeUnder(home, '.copilot/config.json', { trustedFolders: trusted });
  return {
    COPILOT_OFFLINE: 'true',
    COPILOT_MODEL: 'gpt-4.1',
    COPILOT_PROVIDER_BASE_URL: `${modelUrl}/v1`,
    COPILOT_PROVIDER_API_KEY: DUMMY_KEY,
  };
}
