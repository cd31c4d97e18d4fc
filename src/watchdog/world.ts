import { listAgents } from '../store/agents.ts';
import { getHost } from '../store/hosts.ts';
import { pendingOnHost } from '../store/messages.ts';
import type { Agent, Attempt, Db, Host, Message, Team } from '../store/schema.ts';
import { openAttempts } from '../store/tasks.ts';
import { listTeams } from '../store/teams.ts';

/** All that the store says is going on here. Its size grows neither with history nor with other hosts' agents. */
export interface World {
  host: Host;
  /** This host's. */
  agents: Agent[];
  teams: Team[];
  /** The open attempt of each worker that has one. */
  attempts: Map<string, Attempt>;
  /** The mail that waits for each agent that has any. */
  mail: Map<string, Message[]>;
}

export async function readWorld(db: Db, host: string): Promise<World> {
  const mail = new Map<string, Message[]>();
  for (const message of await pendingOnHost(db, host)) {
    if (!mail.get(message.recipient)?.push(message)) mail.set(message.recipient, [message]);
  }
  return {
    host: await getHost(db, host),
    agents: await listAgents(db, { host }),
    teams: await listTeams(db),
    attempts: new Map((await openAttempts(db, { host })).map((attempt) => [attempt.agent, attempt])),
    mail,
  };
}
