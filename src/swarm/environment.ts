import { loadEnvironment, saveEnvironment } from '../agents/environment.ts';
import type { Environment } from '../providers/provider.ts';
import type { Home } from '../system/home.ts';

// A team's environment is kept like an agent's, apart from the folder that people share, under a name no agent can have.

export function environmentName(team: string): string {
  return `${team}.team`;
}

export function teamEnvironment(home: Home, team: string): Environment {
  return loadEnvironment(home, environmentName(team));
}

export function saveTeamEnvironment(home: Home, team: string, env: Environment): void {
  saveEnvironment(home, environmentName(team), env);
}
