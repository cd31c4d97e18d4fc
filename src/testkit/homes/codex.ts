import type { Environment } from '../../providers/provider.ts';
import { DUMMY_KEY, type HomeOptions, writeUnder } from './home.ts';

export function codexHome({ home, modelUrl, trusted }: HomeOptions): Environment {
  // A JSON string is also a TOML string.
  const projects = trusted.map((folder) => `[projects.${JSON.stringify(folder)}]\ntrust_level = "trusted"\n`);
  const config = `model_provider = "scripted"
check_for_update_on_startup = false

[model_providers.scripted]
name = "Scripted"
base_url = "${modelUrl}/v1"
wire_api = "responses"
env_key = "SCRIPTED_MODEL_KEY"
request_max_retries = 0
stream_max_retries = 1
`;
  writeUnder(home, '.codex/config.toml', [config, ...projects].join('\n'));
  return { SCRIPTED_MODEL_KEY: DUMMY_KEY };
}
