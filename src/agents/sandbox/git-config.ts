import { createHash } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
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

/** A setting, as its key and a line with its value, that names a file of cookies or passwords. */
const NAMES_LOGINS = /(?:^http\..*cookiefile\n|helper\n.*store .*--file[= ])(?:["'](.*?)["']|(\S+))/;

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
  const expand = (from: string, path: string): string => resolve(from, path.replace(/^(~|\$HOME)(?=\/)/, inHome(env)));
  const files = new Set(dirs.flatMap(submoduleConfigs));
  const hidden: Rule[] = [];
  for (const [, origin = '', setting = ''] of listing.stdout.matchAll(/([^\0]*)\0([^\0]*)\0/g)) {
    const file = origin.startsWith('file:') ? resolve(repo, origin.slice('file:'.length)) : null;
    // One that is included only for other folders is not in the listing, and can be read all the same.
    const included = /^includeif\..*\.path\n(.+)/.exec(setting)?.[1];
    if (file) files.add(file);
    if (file && included) files.add(expand(dirname(file), included));
    const [, quoted, plain] = NAMES_LOGINS.exec(setting) ?? [];
    if (quoted ?? plain) hidden.push({ access: 'hide', path: expand(repo, quoted ?? plain ?? '') });
  }
  const copies = [...files].flatMap((path): Rule[] => {
    const text = readIfExists(path) ?? '';
    return withoutGitSecrets(text) === text ? [] : [{ access: 'read', path, from: cleanCopy(home, text) }];
  });
  return [...copies, ...hidden];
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
