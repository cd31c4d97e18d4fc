import type { Environment, Provider } from '../../providers/provider.ts';
import type { AgentSpec } from '../../store/schema.ts';
import { neutralEnv } from '../../system/environment.ts';
import { readIfExists, writeWhole } from '../../system/files.ts';
import { environmentPath, type Home } from '../../system/home.ts';
import { processTable } from '../../system/process-table.ts';
import { FIRST_SOCKET, withLiveSshAgent } from '../../system/ssh-agent.ts';

/** These describe the caller's shell or terminal, not the agent's, or cannot be set in `/bin/sh`. */
const NOT_INHERITED =
  /^(_|PWD|OLDPWD|SHLVL|TERM|TERM_PROGRAM\w*|COLUMNS|LINES|SHELLOPTS|BASHOPTS|BASH_VERSINFO|E?UID|PPID|OPTIND)$/;

/** With one of these set, a program bills an API account instead of the subscription that it is logged in to. */
const API_BILLING =
  /_(API_KEY|AUTH_TOKEN|BASE_URL)$|^(OPENAI_API_BASE|GOOGLE_APPLICATION_CREDENTIALS|GOOGLE_CLOUD_PROJECT|VERTEX_(PROJECT|LOCATION))$/;

export function callerEnvironment(env: NodeJS.ProcessEnv = process.env): Environment {
  // The home remembers its database, so the password need not be where a model may print it.
  return without(neutralEnv(env), [NOT_INHERITED, new RegExp(`^(DROVER_DATABASE_URL|${FIRST_SOCKET})$`), /^\d|\W|^$/]);
}

/** The environment of a program that drover did not launch. */
export function runningEnvironment(pid: number): Environment {
  const entries = processTable.environment(pid).map((entry) => entry.split(/=(.*)/s, 2));
  const own = callerEnvironment(Object.fromEntries(entries));
  // A program that retitles itself can overwrite the system's copy of its environment.
  return own.PATH ? own : callerEnvironment();
}

/** What the program inherits of the caller's environment. */
export function inheritedEnvironment(env: Environment, provider: Provider, spec: AgentSpec): Environment {
  const billing = spec.billing === 'subscription' ? [API_BILLING, ...provider.billingEnv] : [];
  return without(env, [...provider.dropEnv, ...billing]);
}

/** Every later launch gets this environment. It may hold secrets, so it is in a private file and not in the store. */
export function saveEnvironment(home: Home, name: string, env: Environment): void {
  writeWhole(environmentPath(home, name), JSON.stringify(env));
}

/** An agent that was asked for from another host has none saved, and takes this process's. */
export function loadEnvironment(home: Home, name: string): Environment {
  const saved = readIfExists(environmentPath(home, name));
  return saved === null ? callerEnvironment() : withLiveSshAgent(JSON.parse(saved));
}

/** If the agent's ssh-agent has gone, it has this process's from now on, whichever process launches it. */
export function renewSshAgent(home: Home, name: string): void {
  const saved: Environment = JSON.parse(readIfExists(environmentPath(home, name)) ?? '{}');
  const renewed = withLiveSshAgent(saved);
  if (renewed !== saved) saveEnvironment(home, name, renewed);
}

function without(env: Environment, patterns: readonly RegExp[]): Environment {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !patterns.some((pattern) => pattern.test(name))));
}
