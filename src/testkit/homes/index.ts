import { mkdirSync } from 'node:fs';
import type { Environment } from '../../providers/provider.ts';
import { DroverError } from '../../system/errors.ts';
import { realPath } from '../../system/files.ts';
import { HOMES, type HomeOptions } from './programs.ts';

/**
 * Fills a throwaway home so that a program reaches its prompt on the scripted model, with no account.
 * The caller adds PATH, TERM and LANG to `env`.
 */
export function prepareHome(provider: string, options: HomeOptions): { env: Environment } {
  const prepare = HOMES.get(provider);
  if (!prepare) {
    const known = [...HOMES.keys()].join(', ');
    throw new DroverError('usage', `"${provider}" cannot run on the scripted model.`, `These can: ${known}`);
  }
  mkdirSync(options.home, { recursive: true });
  // Programs look their folder up with links resolved, and the temporary folder is behind one on macOS.
  const trusted = options.trusted.map(realPath);
  return { env: { HOME: options.home, ...prepare({ ...options, trusted }) } };
}
