import { loadEnvironment, saveEnvironment } from '../../agents/launch/environment.ts';
import type { Environment } from '../../providers/provider.ts';
import { environmentName, type Home } from '../../system/home.ts';

export function teamEnvironment(home: Home, team: string): Environment {
  return loadEnvironment(home, environmentName(team));
}

export function saveTeamEnvironment(home: Home, team: string, env: Environment): void {
  saveEnvironment(home, environmentName(team), env);
}
