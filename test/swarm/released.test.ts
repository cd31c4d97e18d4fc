// The fixture is what drover 0.1 left when every process was killed: task a is done, b is in hand with a commit and
// edits of each kind, and c is open. It is the store, the repository's refs, and the files of both homes.

import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, test } from 'vitest';
import { storePath } from '../../src/store/open-sqlite.ts';
import type { Lab } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { DONE, finish, workers } from '../support/workers.ts';

const WRITTEN = Date.parse('2026-12-30T05:54:50Z');
const DAY = 24 * 3_600_000;

/** Lays the fixture out in the lab, as if it had been written there yesterday, and gives the lab that drover home. */
function unpack(lab: Lab) {
  const home = join(lab.dir, 'released');
  const shift = Date.now() - DAY - WRITTEN;
  const fixture = (name: string) =>
    readFileSync(join(import.meta.dirname, '../fixtures/half-done-team', name), 'utf8')
      .replaceAll('/nonexistent/state', home)
      .replaceAll('/nonexistent', lab.dir)
      .replaceAll('@PATH@', lab.env.PATH)
      .replaceAll('@MODEL@', lab.model.url);
  const withTimes = (text: string) =>
    text
      .replace(/\b179861\d{7}\b/g, (time) => String(Number(time) + shift))
      .replace(/2026-12-30T[\d:.]+Z/g, (time) => new Date(Date.parse(time) + shift).toISOString());

  const input = fixture('repo.fast-import');
  execFileSync('git', ['fast-import', '--quiet', '--force'], { cwd: lab.repo, env: lab.env, input });
  const worktree = join(home, 'swarm/t/worktrees/agent-1');
  lab.git('worktree', 'add', '--quiet', worktree, 't-agent-1');
  for (const [path, content] of Object.entries<string>(JSON.parse(withTimes(fixture('files.json')))))
    lab.write(join(lab.dir, path.replace(/^state/, 'released')), content);
  lab.git('-C', worktree, 'add', 'staged');
  const db = new DatabaseSync(storePath(home));
  db.exec(
    `pragma journal_mode = wal; begin; pragma defer_foreign_keys = on; ${withTimes(fixture('store.sql'))} commit;`,
  );
  db.close();
  lab.env.DROVER_HOME = home;
}

test('a store with a team half done, that the first release wrote, opens and finishes', { tags: 'long' }, async () => {
  const { script, briefs } = workers({
    'Write b': () => `git add --all && git commit -qm "Finish b" && ${DONE}`,
    'Write c': () => finish('c'),
  });
  const lab = await openQuickLab({ script });
  unpack(lab);
  await lab.ok('restore', '--all');
  expect(await lab.ok('swarm', 'wait', 't', '--timeout', '100s')).toContain('3 of 3 tasks done, verify passed');
  // The worker found task b in its old conversation.
  expect(briefs).toEqual(['Write c']);

  expect(await lab.json('swarm', 'merge-worktrees', 't')).toMatchObject({ kept: [], warnings: [] });
  expect(lab.git('log', '--format=%s')).toBe('Write c\nFinish b\nBegin b\nWrite a\nStart');
  expect(['a', 'b', 'staged', 'untracked', 'c'].map(lab.read).join('')).toBe(
    'a\ncommitted\nedited\nstaged\nuntracked\nc\n',
  );
});
