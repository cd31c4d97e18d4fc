import { basename, dirname } from 'node:path/posix';
import { git, gitList } from '../../../../system/git.ts';
import { commitTree } from '../../../workspace/merge.ts';
import { withIndex } from '../../../workspace/scratch-index.ts';
import type { Change } from '../../gate.ts';
import { type Diff, type Edit, pathsOf } from '../diff.ts';
import { isCode, isMaterial, isRunnerConfig } from '../material.ts';
import { findHarness } from './harness.ts';
import { inlineTests, mayHaveInlineTests, restoreInline } from './inline.ts';
import { followMoves, type Move } from './moves.ts';
import { settingsRestorer } from './settings.ts';
import { DEPENDENCIES, isImportedByCode, isTestData, seenFrom } from './users.ts';

/** How one changed file is put back: `edit.to` is removed, and then the file at `path`, if any, is written. */
export interface Restoration {
  edit: Edit;
  /** It decides how the tests run, and is not one of them or their data. */
  harness: boolean;
  path: string | null;
  /** Without this, the file is exactly as it was. */
  text?: string;
}

type Role = 'harness' | 'material' | 'settings' | 'product';

const MANIFEST = /^(package\.json|Cargo\.toml|go\.mod)$/;

/** What it takes to give a change the tests as they were before it. Empty if it left them alone. */
export async function planRestoration(change: Change, diff: Diff): Promise<Restoration[]> {
  const roles = await assignRoles(change, diff);
  const product = [...roles.keys()].filter((edit) => roles.get(edit) === 'product');
  // Tests go back to where they were, unless the code has moved too. Then everything keeps its new place.
  const codeMoved = product.some((edit) => isMove(edit) && isCode(edit.to));
  const moves: Move[] = (codeMoved ? diff.edits : product).filter(isMove);
  // A Makefile that lists the files to compile must list the new ones.
  for (const path of product.filter(({ from, to }) => from === null || to === null).flatMap(pathsOf))
    if (/\.(c|cc|cpp|h)$/.test(path)) moves.push({ from: `${path}.o`, to: `${path}.o` });
  const movedInline = await findMovedInline(diff, product);

  const plan: Restoration[] = [];
  for (const [edit, role] of roles) {
    const { from, to } = edit;
    const harness = role === 'harness' || role === 'settings';
    const texts = async (): Promise<[old: string, now: string]> => {
      const [old, now] = [await diff.oldText(from), await diff.newText(to)];
      return [followMoves(old, now, moves), now];
    };
    if (role === 'harness' || role === 'material') {
      const path = from !== null && codeMoved ? (to ?? from) : from;
      const [text] = path !== null && moves.length > 0 ? await texts() : [];
      const asItWas = text === undefined || text === (await diff.oldText(from));
      plan.push({ edit, harness, path, ...(!asItWas && { text }) });
      continue;
    }
    const path = to ?? from ?? '';
    if (role === 'product' && (to === null || !mayHaveInlineTests(path))) continue;
    const [old, now] = await texts();
    const text = settingsRestorer(path)?.(old, now) ?? restoreInline(path, old, now, movedInline);
    if (text !== now) plan.push({ edit, harness, path, text });
  }
  return plan;
}

/** A commit that is `commit` with these files put back. No ref names it, so git drops it in time. */
export function restoredCommit({ team: { repo }, commit }: Change, plan: readonly Restoration[]): Promise<string> {
  return withIndex({ dir: repo, enclosure: null }, 'empty', async (options) => {
    const entries = plan.flatMap(({ edit }) =>
      edit.to === null ? [] : `0 ${'0'.repeat(commit.length)}\t${edit.to}\0`,
    );
    for (const { edit, path, text } of plan.filter((each) => each.path !== null)) {
      const object = text === undefined ? null : await git(repo, ['hash-object', '-w', '--stdin'], { input: text });
      const mode = edit.entry.startsWith('100755') ? '100755' : '100644';
      entries.push(`${object === null ? edit.entry : `${mode} ${object}`}\t${path}\0`);
    }
    await git(repo, ['read-tree', commit], options);
    await git(repo, ['update-index', '-z', '--index-info'], { ...options, input: entries.join('') });
    return commitTree(repo, await git(repo, ['write-tree'], options), [commit], 'The tests as they were');
  });
}

async function assignRoles(change: Change, diff: Diff): Promise<Map<Edit, Role>> {
  const { team, onto } = change;
  const before = await gitList(team.repo, ['ls-tree', '-r', '-z', '--name-only', onto]);
  const changed = diff.edits.flatMap(pathsOf);
  const folder = team.settings.folders?.work ?? '';
  const command = team.settings.verifyCommand ?? '';
  const harness = await findHarness({
    command,
    folder,
    paths: new Set([...before, ...changed]),
    changed,
    read: diff.oldText,
  });
  const roleOf = (path: string): Role => {
    if (harness.has(path) && !/^(package\.json|pyproject\.toml|Cargo\.toml)$/.test(basename(path))) return 'harness';
    if (isRunnerConfig(path)) return 'harness';
    // Tests have dependencies too, but a manifest among fixtures is a fixture.
    const isFixture = /fixture|testdata/.test(path);
    if (settingsRestorer(path) && !isFixture) return 'settings';
    if (DEPENDENCIES.test(path) && !isFixture) return 'product';
    return isMaterial(seenFrom(team, path)) ? 'material' : 'product';
  };

  // A new package had no tests, and a monorepo's verify may fail for one that has none. pytest would load its plug-ins.
  const newPackages = changed
    .filter((path) => MANIFEST.test(basename(path)) && dirname(path) !== '.' && !isMaterial(seenFrom(team, path)))
    .map((path) => `${dirname(path)}/`)
    .filter((dir) => !dir.includes('node_modules/') && !before.some((path) => path.startsWith(dir)));
  const isExempt = ({ from, to }: Edit): boolean =>
    from === null && !to?.endsWith('.py') && newPackages.some((dir) => to?.startsWith(dir));
  // A helper that becomes part of the code, or the reverse, is one file deleted and another added.
  const edits = diff.edits.flatMap((edit): Edit[] =>
    new Set(pathsOf(edit).map(roleOf)).size === 1
      ? [edit]
      : [
          { ...edit, to: null },
          { ...edit, from: null },
        ],
  );
  const roles = new Map(
    edits.filter((edit) => !isExempt(edit)).map((edit) => [edit, roleOf(edit.from ?? edit.to ?? '')]),
  );

  for (const [edit, role] of roles)
    if (role === 'material' && (await isImportedByCode(change, edit))) roles.set(edit, 'product');
  const product = [...roles.keys()].filter((edit) => roles.get(edit) === 'product');
  // With no change to the code, changing such a file is more likely the work itself.
  if (product.some((edit) => pathsOf(edit).some(isCode)))
    for (const edit of product) if (await isTestData(team, onto, edit)) roles.set(edit, 'material');
  return roles;
}

/** The inline tests that are somewhere in the changed code both before and after. */
async function findMovedInline(diff: Diff, product: readonly Edit[]): Promise<Set<string>> {
  const [olds, news] = [new Set<string>(), [] as string[]];
  for (const { from, to } of product.filter((edit) => pathsOf(edit).some(mayHaveInlineTests))) {
    for (const test of inlineTests(from ?? '', await diff.oldText(from))) olds.add(test);
    news.push(...inlineTests(to ?? '', await diff.newText(to)));
  }
  return new Set(news.filter((test) => olds.has(test)));
}

function isMove(edit: Edit): edit is Edit & Move {
  return pathsOf(edit).length === 2;
}
