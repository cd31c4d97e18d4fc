// Whether a file is the tests' or the code's, where its path misleads and only those who use it can tell.
import { basename, extname, relative } from 'node:path/posix';
import type { Team } from '../../../../store/schema.ts';
import { tryGit } from '../../../../system/git.ts';
import type { Change } from '../../gate.ts';
import type { Edit } from '../diff.ts';
import { isCode, isInTestFolder, isMaterial, isRunnerConfig } from '../material.ts';

export const DEPENDENCIES = /requirements.*\.(txt|in)$|[.-]lock(\.json|\.yaml)?$|(^|\/)go\.(mod|sum)$/;
const DATA = /\.((nd)?json[l5]?|ya?ml|toml|ini|properties|[ct]sv|txt|xml|in|out|dat|bin|hex|npy|parquet|pkl)$/;

/** A team may work in a folder that is itself called `tests`. */
export function seenFrom({ settings }: Team, path: string): string {
  const inside = relative(settings.folders?.work ?? '', path);
  return inside.startsWith('../') ? path : inside;
}

/** Whether it is data that the tests name, and no other code does. */
export async function isTestData(team: Team, onto: string, { from }: Edit): Promise<boolean> {
  if (from === null || !DATA.test(from) || DEPENDENCIES.test(from) || /config/.test(basename(from))) return false;
  const users = await codeMatching(team, onto, ['-F', '-e', basename(from)]);
  return users.length > 0 && users.every((path) => isMaterial(seenFrom(team, path)));
}

/** Whether a module that is named like a test, such as `api-spec.js`, is part of the code. An old one must have been so before. */
export async function isImportedByCode({ team, onto, commit }: Change, { from, to }: Edit): Promise<boolean> {
  const path = seenFrom(team, from ?? to ?? '');
  const name = basename(path, extname(path));
  if (!/\.([cm]?[jt]sx?|py)$/.test(path) || isInTestFolder(path) || !/^\w+[.-]?\w+$/.test(name)) return false;
  // Names as common as these are imported for other reasons.
  if (/^(tests?|index|__init__)$/.test(name)) return false;
  const imports = `(^ *(import|from|export|\\} from) |require\\(|import\\()(.*[^[:alnum:]_-])?${name}([^[:alnum:]_-]|$)`;
  const users = await codeMatching(team, from === null ? commit : onto, ['-E', '-e', imports]);
  return users.some((user) => !isMaterial(seenFrom(team, user)) && !isRunnerConfig(user));
}

async function codeMatching(team: Team, commit: string, pattern: readonly string[]): Promise<string[]> {
  const { stdout } = await tryGit(team.repo, ['grep', '-lz', ...pattern, commit, '--']);
  return stdout
    .split('\0')
    .map((entry) => entry.slice(commit.length + 1))
    .filter(isCode);
}
