import { findReboundEnter } from '../providers/keybindings.ts';
import type { Environment, Provider } from '../providers/provider.ts';
import type { Check } from './doctor.ts';

/** A warning for each program in which Enter would not send what drover types. */
export function checkKeys(providers: ReadonlyMap<string, Provider>): Check[] {
  const found = findReboundEnter(providers.values(), process.env as Environment, process.cwd());
  return found.map(({ provider, problem, remedy }) => ({
    name: `${provider} keys`,
    status: 'warn',
    detail: problem,
    remedy,
  }));
}
