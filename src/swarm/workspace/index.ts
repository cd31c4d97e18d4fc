import type { Team } from '../../store/schema.ts';
import type { Workspace } from './contract.ts';
import { isolated } from './isolated/index.ts';
import { shared } from './shared/index.ts';
import { spread } from './spread.ts';

export function workspaceOf({ settings }: Pick<Team, 'settings'>): Workspace {
  if (settings.spread) return spread;
  return settings.isolation === 'shared' ? shared : isolated;
}

/** Whether each task is to be verified before it is accepted. */
export function verifiesEachTask(team: Team): boolean {
  return workspaceOf(team).isolated && team.settings.verify === 'each' && team.settings.verifyCommand !== null;
}
