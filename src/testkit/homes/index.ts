import { mkdirSync, realpathSync } from 'node:fs';
import type { Environment } from '../../providers/provider.ts';
import { DroverError } from '../../system/errors.ts';
import { claudeHome } from './claude.ts';
import { codexHome } from './codex.ts';
import { copilotHome } from './copilot.ts';
import { geminiHome } from './gemini.ts';
import { grokHome } from './grok.ts';
import type { HomeOptions } from './home.ts';
import { opencodeHome } from './opencode.ts';
import { scriptedHome } from './scripted.ts';

const HOMES = new Map<string, (options: HomeOptions) => Environment>([
  ['claude', claudeHome],
  ['codex', codexHome],
  ['copilot', copilotHome],
  ['grok', grokHome],
  ['gemini', geminiHome],
  ['opencode', opencodeHome],
  ['scripted', scriptedHome],
]);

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
  return { env: { HOME: options.home, ...prepare({ ...options, trusted: options.trusted.map(physicalPath) }) } };
}

/** Programs look their folder up with links resolved, and the temporary folder is behind one on macOS. */
function physicalPath(folder: string): string {
  try {
    return realpathSync(folder);
  } catch {
    return folder;
  }
}
