import { findReboundEnter } from '../providers/keybindings.ts';
import type { Environment, Provider } from '../providers/provider.ts';
import type { Config } from '../system/config.ts';
import { findProgram } from '../system/environment.ts';
import { askVersion } from '../system/version.ts';

export interface Check {
  name: string;
  /** `fail` keeps drover from doing its job. `skip` is something absent that nothing needs. */
  status: 'ok' | 'skip' | 'warn' | 'fail';
  detail: string;
  remedy: string | null;
}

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

/** The programs that the config file makes the default, a team's first. */
export function chosenProviders({ swarm, spawn }: Config): string[] {
  return [swarm.provider, spawn.provider].flatMap((names) => names?.split(/\s*,\s*/) ?? []);
}

/** Each agent program's version against the one that drover was tested with. */
export async function checkPrograms(providers: ReadonlyMap<string, Provider>, config: Config): Promise<Check[]> {
  const chosen = chosenProviders(config);
  const checks = await Promise.all(
    [...providers.values()].flatMap((provider) => {
      const { name, program } = provider;
      return program === null ? [] : checkProgram(provider, program, chosen.includes(name), name in config.providers);
    }),
  );
  if (checks.some(({ status }) => status !== 'skip')) return checks;
  const remedy = 'Install one, or run any other program with --provider generic.';
  return [...checks, { name: 'programs', status: 'warn', detail: 'no agent program is on PATH', remedy }];
}

async function checkProgram(provider: Provider, program: string, chosen: boolean, configured: boolean): Promise<Check> {
  const { name, testedVersion } = provider;
  const found = (status: Check['status'], detail: string, remedy: string | null = null): Check => {
    return { name, status, detail, remedy };
  };
  const path = findProgram(program);
  if (path === null && (chosen || configured)) {
    const detail = `the config file names it, and "${program}" is not on PATH`;
    return found(chosen ? 'fail' : 'warn', detail, `Install ${provider.title}, or correct the config file.`);
  }
  if (path === null) return found('skip', `not installed${testedVersion === null ? ', and unverified' : ''}`);
  // Nothing says what such a program does with --version, so it is not run.
  if (testedVersion === null) {
    const detail = `${path} is unverified: drover has never been run with it`;
    return found('warn', detail, 'Check what drover reads of it before you leave it alone: drover explain NAME');
  }

  const { version, said } = await askVersion(path);
  if (version === null) {
    const detail = `${path} did not tell its version${said && `: ${said}`}`;
    return found(chosen ? 'fail' : 'warn', detail, `See whether it starts: ${program} --version`);
  }
  if (version === testedVersion) return found('ok', `${version}, the version tested`);
  const remedy = `See whether drover still reads it, with no account or tokens: drover drill ${name}`;
  return found('warn', `${version}; drover was tested with ${testedVersion}`, remedy);
}
