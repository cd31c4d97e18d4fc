import type { Environment, Provider } from '../providers/provider.ts';
import { findProvider } from '../providers/registry.ts';
import { findProgram } from '../system/environment.ts';
import { DroverError } from '../system/errors.ts';
import type { Home } from '../system/home.ts';
import { shimPath } from '../system/shim.ts';
import { type Change, installFile, uninstallFile } from './skills-change.ts';
import { installHooks, uninstallHooks } from './skills-hooks.ts';
import { SKILLS } from './skills-text.ts';

export interface Installer {
  home: Home;
  providers: ReadonlyMap<string, Provider>;
  env: Environment;
}

export interface InstallOptions {
  provider?: string[];
  hooks?: boolean;
  force?: boolean;
}

/** With no provider named, it is for each program on PATH, or for Claude Code if there is none. */
export function planInstall({ home, providers, env }: Installer, options: InstallOptions): Change[] {
  const onPath = withSkills(providers).filter(({ program }) => program && findProgram(program, env.PATH ?? '', '.'));
  const usual = onPath.length > 0 ? onPath : named(providers, ['claude']);
  const chosen = options.provider ? named(providers, options.provider) : usual;
  if (options.hooks && !chosen.some(({ skills }) => skills?.hooks)) {
    throw new DroverError('usage', '--hooks is for Claude Code only.', 'Add: --provider claude');
  }
  return chosen.flatMap(({ name, skills }) => {
    if (!skills) return [];
    const changes = SKILLS.map((skill) => installFile(skills.file(skill, env), options.force ?? false));
    const hooks = options.hooks ? skills.hooks : undefined;
    if (hooks) changes.push(installHooks(home, hooks.settingsFile(env), hooks.entries(shimPath(home))));
    return changes.map((change) => ({ provider: name, ...change }));
  });
}

export function planUninstall({ home, providers, env }: Installer, options: { provider?: string[] }): Change[] {
  const chosen = options.provider ? named(providers, options.provider) : withSkills(providers);
  return chosen.flatMap(({ name, skills }) => {
    if (!skills) return [];
    const changes = SKILLS.map((skill) => uninstallFile(skills.file(skill, env)));
    if (skills.hooks) changes.push(uninstallHooks(home, skills.hooks.settingsFile(env)));
    return changes.flatMap((change) => (change ? { provider: name, ...change } : []));
  });
}

function withSkills(providers: ReadonlyMap<string, Provider>): Provider[] {
  return [...providers.values()].filter(({ skills }) => skills);
}

function named(providers: ReadonlyMap<string, Provider>, names: readonly string[]): Provider[] {
  const choices = withSkills(providers).map(({ name }) => name);
  const known = `Choose from: ${choices.join(', ')}`;
  if (names.length === 0) throw new DroverError('usage', '--provider is empty.', known);
  return [...new Set(names)].map((name) => {
    const provider = findProvider(providers, name);
    if (provider.skills) return provider;
    throw new DroverError('usage', `drover does not know where ${provider.title} keeps skills.`, known);
  });
}
