import type { Environment } from '../../providers/provider.ts';
import { DUMMY_KEY, type HomeOptions, writeUnder } from './home.ts';

export function geminiHome({ home, modelUrl, trusted }: HomeOptions): Environment {
  writeUnder(home, '.gemini/settings.json', {
    security: { auth: { selectedType: 'gemini-api-key' } },
    // `maxAttempts` stays as it is: when they are spent Gemini CLI starts over, so a low one only floods the model.
    general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
    privacy: { usageStatisticsEnabled: false },
  });
  writeUnder(home, '.gemini/trustedFolders.json', Object.fromEntries(trusted.map((path) => [path, 'TRUST_FOLDER'])));
  return { GEMINI_API_KEY: DUMMY_KEY, GOOGLE_GEMINI_BASE_URL: modelUrl };
}
