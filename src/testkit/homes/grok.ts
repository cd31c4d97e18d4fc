import type { Environment } from '../../providers/provider.ts';
import { DUMMY_KEY, type HomeOptions, writeUnder } from './home.ts';

export function grokHome({ home, modelUrl, trusted }: HomeOptions): Environment {
  const config = `[models]
default = "scripted"

[model.scripted]
model = "scripted"
base_url = "${modelUrl}/v1"
api_key = "${DUMMY_KEY}"
`;
  writeUnder(home, '.grok/config.toml', config);
  const folders = trusted.map((folder) => `[folders.${JSON.stringify(folder)}]\ntrusted = true\ndecided_at = 0\n`);
  writeUnder(home, '.grok/trusted_folders.toml', folders.join('\n'));
  return {
    GROK_DISABLE_AUTOUPDATER: '1',
    GROK_MAX_RETRIES: '1',
    GROK_TELEMETRY_ENABLED: '0',
    GROK_TELEMETRY_TRACE_UPLOAD: '0',
  };
}
