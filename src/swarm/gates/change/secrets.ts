import { randomUUID } from 'node:crypto';
import type { Context } from '../../../agents/context.ts';
import { redactorFor } from '../../../store/redaction.ts';
import type { Team } from '../../../store/schema.ts';
import { git, gitList, tryGit } from '../../../system/git.ts';
import type { Stretch } from './own-work.ts';

/** Where a secret is. It never holds the secret itself. */
export interface AddedSecret {
  /** Null in a commit's message. */
  path: string | null;
  line: number;
  /** The variable that is known to hold it. */
  name: string | null;
}

const LARGEST_FILE = '5m';
const OBJECTS_AT_ONCE = 50;

/** The secrets in any commit of these stretches, even one that a later commit took out, unless `before` has them too. */
export async function addedSecrets(
  ctx: Context,
  { name: team, repo }: Team,
  before: string,
  stretches: readonly Stretch[],
): Promise<AddedSecret[]> {
  const redactor = await redactorFor(ctx.db, { team });
  const filters = ['--filter=object:type=blob', `--filter=blob:limit=${LARGEST_FILE}`];
  const objects: string[] = [];
  for (const [from, to] of stretches)
    objects.push(...(await gitList(repo, ['rev-list', '--objects', ...filters, to, `^${from}`, `^${before}`, '--'])));

  const found: AddedSecret[] = [];
  const isOld = new Map<string, boolean>();
  for (let start = 0; start < objects.length; start += OBJECTS_AT_ONCE) {
    for (const { path, text } of await readObjects(repo, objects.slice(start, start + OBJECTS_AT_ONCE))) {
      for (const { value, name } of redactor.leaks(path ?? '', text)) {
        if (!isOld.has(value)) isOld.set(value, await holds(repo, before, value));
        if (!isOld.get(value)) found.push({ path, name, line: text.slice(0, text.indexOf(value)).split('\n').length });
      }
    }
  }
  return found;
}

/** Each line is an object's id, and for a file its path. Binary files are left out. */
async function readObjects(repo: string, lines: readonly string[]): Promise<{ path: string | null; text: string }[]> {
  const mark = randomUUID();
  const output = await git(repo, ['cat-file', `--batch=${mark}%(rest)`], { input: `${lines.join('\n')}\n` });
  return output.split(mark).flatMap((object) => {
    const end = object.indexOf('\n');
    return end < 0 || object.includes('\0') ? [] : { path: object.slice(0, end) || null, text: object.slice(end + 1) };
  });
}

/** A key of many lines is looked for by its longest. It goes through a pipe, since others can read a command line. */
async function holds(repo: string, commit: string, value: string): Promise<boolean> {
  const longest = value.split(/\r?\n/).reduce((best, line) => (line.length > best.length ? line : best));
  return (await tryGit(repo, ['grep', '-qF', '-f', '-', commit, '--'], { input: longest.trim() })).status === 0;
}
