import { createHash } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Environment } from '../../providers/provider.ts';
import { inHome } from '../../providers/shared/files.ts';
import { isDirectory, readIfExists, writeWhole } from '../../system/files.ts';
import { gitDirs, tryGit } from '../../system/git.ts';
import type { Home } from '../../system/home.ts';
import type { Rule } from '../../system/sandbox/rules.ts';

/** Over every config file: no helper gives out a password, and nothing waits for a signing key. */
const OVERRIDES = {
  'credential.helper': '',
  'core.askPass': '',
  'commit.gpgSign': 'false',
  'tag.gpgSign': 'false',
  'core.fsmonitor': 'false',
};

/** The owner's own settings in GIT_CONFIG_COUNT stay, without their secrets. */
export function gitEnvironment(env: Environment): Environment {
  const own = Array.from({ length: Number(env.GIT_CONFIG_COUNT) || 0 }, (_, index) => [
    env[`GIT_CONFIG_KEY_${index}`] ?? '',
    env[`GIT_CONFIG_VALUE_${index}`] ?? '',
  ]).filter(([key = '', value]) => {
    const line = `${key.split('.').at(-1)} = ${value}\n${key}`;
    return withoutGitSecrets(line) === line;
  });
  const settings = [...own, ...Object.entries(OVERRIDES)];
  const pairs = settings.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${index}`, key],
    [`GIT_CONFIG_VALUE_${index}`, value],
  ]);
  return { ...Object.fromEntries(pairs), GIT_CONFIG_COUNT: String(settings.length), GIT_TERMINAL_PROMPT: '0' };
}

/** A config file's text without the logins in its addresses, its headers, its tokens or a helper that holds one. */
export function withoutGitSecrets(text: string): string {
  return text
    .replace(/\b(https?:\/\/)[^/\s"]*@/gi, '$1')
    .replace(
      /^([ \t]*(?:\[.*\][ \t]*)?)(?:extraheader|helper|[\w-]*(?:token|pass|password))[ \t]*=(?:.*\\\n)*.*/gim,
      '$1',
    );
}

/** Shows a cleaned copy in the place of each git config file that holds a secret, and hides the files that they name. */
export async function gitSecretRules(home: Pick<Home, 'dir'>, repo: string, env: Environment): Promise<Rule[]> {
  const [listing, dirs] = await Promise.all([
    tryGit(repo, ['config', '--list', '--show-origin', '-z'], { env }),
    gitDirs(repo),
  ]);
  const fields = listing.stdout.split('\0');
  const origins = fields.flatMap((field, index) => (index % 2 === 0 && /^file:(.*)/s.exec(field)?.[1]) || []);
  const files = new Set([...origins.map((path) => resolve(repo, path)), ...dirs.flatMap(submoduleConfigs)]);
  const copies = [...files].flatMap((path): Rule[] => {
    const text = readIfExists(path) ?? '';
    return withoutGitSecrets(text) === text ? [] : [{ access: 'read', path, from: cleanCopy(home, text) }];
  });
  const named = fields.flatMap((field) => {
    const [, quoted, plain] =
      /(?:^http\..*cookiefile\n|helper\n.*store .*--file[= ])(?:["'](.*?)["']|(\S+))/.exec(field) ?? [];
    return quoted ?? plain ?? [];
  });
  const expand = (path: string): string => resolve(repo, path.replace(/^(~|\$HOME)(?=\/)/, inHome(env)));
  return [...copies, ...named.map((path): Rule => ({ access: 'hide', path: expand(path) }))];
}

/** The path of a file that holds this config without its secrets. */
export function cleanCopy(home: Pick<Home, 'dir'>, config: string): string {
  const text = withoutGitSecrets(config);
  const path = join(home.dir, 'cache', 'git-config', createHash('sha256').update(text).digest('hex').slice(0, 16));
  if (readIfExists(path) === null) writeWhole(path, text);
  return path;
}

/** A submodule's name may hold slashes, so its git folder is at any depth under `modules`. */
function submoduleConfigs(gitDir: string): string[] {
  const search = (folder: string): string[] => {
    if (!isDirectory(folder)) return [];
    if (isDirectory(join(folder, 'objects'))) return [join(folder, 'config'), ...submoduleConfigs(folder)];
    return readdirSync(folder).flatMap((name) => search(join(folder, name)));
  };
  return search(join(gitDir, 'modules'));
}
