import type { Environment } from '../../providers/provider.ts';
import { TRUSTED_FILE } from '../scripted-agent/paths.ts';
import { type HomeOptions, writeUnder } from './home.ts';

export function scriptedHome({ home, modelUrl, trusted }: HomeOptions): Environment {
  writeUnder(home, TRUSTED_FILE, trusted);
  return { SCRIPTED_MODEL_URL: modelUrl };
}
