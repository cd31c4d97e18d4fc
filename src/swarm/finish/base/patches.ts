import { git } from '../../../system/git.ts';

/** What a commit changes, in a form that outlasts a rebase. */
export interface Patch {
  id: string;
  subject: string;
  /** For each file: `+LINE` or `-LINE` for what it gains or loses, or just its name if no line differs. */
  changes: Map<string, string[]>;
}

/** The patch of a merge is what it has beyond the merge that git would make. */
export async function readPatches(repo: string, commits: readonly string[]): Promise<Patch[]> {
  if (commits.length === 0) return [];
  const raw = ['--no-show-signature', '--no-color', '--no-ext-diff', '--no-textconv', '--no-renames', '--no-prefix'];
  const whole = ['--root', '--remerge-diff', '--full-index', '--submodule=short', '--ignore-submodules=none'];
  const args = ['log', '--stdin', '--no-walk=unsorted', '--format=%x00%H %P%n%s', '--patch', '-U0', ...raw, ...whole];
  const text = await git(repo, args, { input: commits.join('\n') });
  return text
    .split(/^\0/m)
    .slice(1)
    .map((patch) => {
      const [head = '', ...files] = patch.split('\ndiff --git ');
      const [ids = '', subject = ''] = head.split('\n');
      const isMerge = parentsIn(ids).length > 1;
      return { id: ids.split(' ')[0] ?? '', subject, changes: new Map(files.map((diff) => readFile(diff, isMerge))) };
    });
}

function readFile(diff: string, isMerge: boolean): [string, string[]] {
  const [head = '', ...hunks] = diff.split('\n@@');
  // The first line is the file's name, twice.
  const names = head.split('\n')[0] ?? '';
  const file = names.slice(0, (names.length - 1) / 2);
  const binary = /^index \w+\.\.(\w+).*\nBinary files /m.exec(head)?.[1];
  if (binary) return [file, [/^0+$/.test(binary) ? file : `+${binary}`]];
  // Counted, so that a line which only moves or is indented is no change.
  const counts = new Map<string, number>();
  for (const line of hunks.flatMap((hunk) => hunk.split('\n').slice(1))) {
    const text = line.slice(1).trim();
    if (/^[-+]/.test(line) && text !== '') counts.set(text, (counts.get(text) ?? 0) + (line[0] === '+' ? 1 : -1));
  }
  const changes = [...counts].flatMap(([text, count]) => (count === 0 ? [] : `${count > 0 ? '+' : '-'}${text}`));
  // What a merge takes out is conflict markers, and the side that lost.
  if (isMerge) return [file, changes.filter((change) => change.startsWith('+'))];
  return [file, changes.length > 0 ? changes : [file]];
}

/** Whether `patch` does all that `other` does to some file. Lines that `other` deletes count only where it adds none. */
export function repeats(patch: Patch, other: Patch): boolean {
  return [...other.changes].some(([file, changes]) => {
    const added = changes.filter((change) => change.startsWith('+'));
    const wanted = added.length > 0 ? added : changes;
    return wanted.length > 0 && wanted.every((change) => patch.changes.get(file)?.includes(change));
  });
}

/** For a line with a commit and then its parents. */
export function parentsIn(line: string): string[] {
  return line.split(' ').slice(1).filter(Boolean);
}
