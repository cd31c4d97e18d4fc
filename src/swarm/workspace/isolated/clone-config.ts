import { isAbsolute, relative, resolve } from 'node:path';
import { withoutGitSecrets } from '../../../agents/sandbox/git-config.ts';
import type { Environment } from '../../../providers/provider.ts';
import { isInside } from '../../../system/files.ts';
import { git } from '../../../system/git.ts';

/** A key with no value is true. */
export type Setting = [key: string, value: string | undefined];

/** Settings that describe one repository's own files, or would make a clone act on the owner's behalf. */
const NOT_COPIED =
  /^(core\.(bare|worktree|repositoryformatversion|fsmonitor|splitindex|sharedrepository)$|extensions\.(?!partialclone)|include(if)?\.|credential\.|maintenance\.|submodule\..+\.(url|active)$|remote\..+\.mirror$)/;

/** Nobody is there to unlock a key. drover signs the work when it is merged. */
const UNSIGNED: Setting[] = [
  ['commit.gpgsign', 'false'],
  ['tag.gpgsign', 'false'],
];

/** The settings that hold in `repo` and would not hold in a clone of it elsewhere, without their secrets. */
export async function cloneSettings(repo: string, env: Environment): Promise<Setting[]> {
  const here = await listSettings(repo, env);
  // A user's own config may include a file only for this folder or branch, such as one with their name at work.
  const conditional = here.some(({ setting: [key] }) => key.startsWith('includeif.'));
  const anywhere = new Set((conditional ? await listSettings('/', env) : here).map(({ origin }) => origin));
  const own = here.filter(({ scope, origin }) => scope === 'local' || scope === 'worktree' || !anywhere.has(origin));
  return [...own.flatMap(({ setting }) => forClone(repo, setting)), ...UNSIGNED];
}

/** The last value that a key is given. */
export function settingOf(settings: readonly Setting[], key: string): string | undefined {
  return settings.findLast(([name]) => name === key)?.[1];
}

/** As the text of a config file. */
export function configText(settings: readonly Setting[]): string {
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  const lines = settings.map(([key, value]) => {
    const [, section, subsection, name] = /^([^.]*)(?:\.(.*))?\.([^.]*)$/s.exec(key) ?? [];
    const header = subsection === undefined ? section : `${section} ${quoted(subsection)}`;
    return `[${header}]\n\t${name}${value === undefined ? '' : ` = ${quoted(value)}`}\n`;
  });
  return lines.join('');
}

function forClone(repo: string, [key, value]: Setting): Setting[] {
  const name = `${key.split('.').at(-1)} =`;
  if (NOT_COPIED.test(key) || withoutGitSecrets(key) !== key || withoutGitSecrets(name) !== name) return [];
  if (value === undefined) return [[key, value]];
  // A relative path must still lead to the same place, but the project's own hooks are the clone's.
  if (key === 'core.hookspath' && isInside(repo, value)) return [[key, relative(repo, value)]];
  const local = !isAbsolute(value) && !/^~|:/.test(value);
  const outside = key === 'core.hookspath' && !isInside(repo, resolve(repo, value));
  const moved = local && (outside || /^remote\..+\.(push)?url$/.test(key));
  return [[key, moved ? resolve(repo, value) : withoutGitSecrets(value)]];
}

async function listSettings(
  dir: string,
  env: Environment,
): Promise<{ scope: string; origin: string; setting: Setting }[]> {
  const listing = await git(dir, ['config', '--list', '--show-scope', '--show-origin', '-z'], { env });
  return [...listing.matchAll(/([^\0]*)\0([^\0]*)\0([^\0\n]*)(?:\n([^\0]*))?\0/g)].map(
    ([, scope = '', origin = '', key = '', value]) => ({ scope, origin, setting: [key, value] }),
  );
}
