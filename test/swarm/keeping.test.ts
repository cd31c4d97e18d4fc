// @module-tag rare
import { existsSync, statSync, truncateSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { getTeam } from '../../src/store/teams.ts';
import { archiveSwarm } from '../../src/swarm/finish/archive.ts';
import { syncTask } from '../../src/swarm/tasks/sync.ts';
import { workspaceOf } from '../../src/swarm/workspace/index.ts';
import { markSetUp } from '../../src/swarm/workspace/isolated/ignored.ts';
import { handIn } from '../support/hand-in.ts';
import { openLab } from '../support/lab.ts';
import { addSubmodules, asOwner, COMMIT_ALL, commitProject } from '../support/projects.ts';
import { stepTeam, storeTeam } from '../support/stored-team.ts';

const hide = (mark: string, file: string) => `git update-index --${mark} ${file}; echo precious >> ${file}`;

/** A team in the owner's checkout, with what `create` warns of when it saves that. */
async function shareCheckout(lab) {
  const { ctx, finalize } = await storeTeam(lab, { isolation: 'shared' });
  const team = await getTeam(lab.db, 't');
  const warnings = await workspaceOf(team).prepare(ctx, team);
  return { ctx, warnings, attention: async () => (await finalize()).attention.join('\n') };
}

test("the owner's ignored files are copied outside git, and named in the report once they are gone", async () => {
  const lab = await openLab();
  addSubmodules(lab);
  commitProject(lab, { '.gitignore': '.env\n*.db\ndata/\nnode_modules/\nenv/\n' });
  asOwner(lab, 'mkdir -p data/deep node_modules env/bin; touch node_modules/x env/pyvenv.cfg env/bin/python huge.db');
  asOwner(
    lab,
    'echo A=hush > .env; echo rows > mine.db; echo in > lib/.env; echo 1 > "data/deep/a b"; ln -s no data/link',
  );
  truncateSync(join(lab.repo, 'huge.db'), 501_000_000);
  const { ctx, warnings, attention } = await shareCheckout(lab);
  expect(warnings).toEqual([expect.stringMatching(/could not be saved.*: huge\.db\. .* 500 MB/)]);
  expect(() => lab.git('cat-file', '-e', lab.git('hash-object', '.env'))).toThrow();
  expect(await attention()).not.toContain('gone');

  asOwner(lab, 'git clean -fdxq; rm lib/.env');
  const told = await attention();
  expect(told).toContain('are gone: .env, lib/.env, mine.db, data.');
  expect(told).toContain('could not be saved at create are gone: huge.db.');
  await archiveSwarm(ctx, 't');
  const [copyBack, dir] = /cp -RPn '?(\S+?)\/\.'? .*/.exec(told);
  expect(statSync(dirname(dir)).mode & 0o777).toBe(0o700);
  expect(asOwner(lab, `${copyBack}; cat .env mine.db lib/.env data/deep/*; readlink data/link`)).toBe(
    'A=hush\nrows\nin\n1\nno',
  );
  expect(['node_modules', 'env'].filter((cache) => existsSync(join(lab.repo, cache)))).toEqual([]);
});

test("the owner's erased edits need a person, also those that git was told to overlook", async () => {
  const lab = await openLab();
  commitProject(lab, { assumed: '', skipped: '', plain: '', absent: 'x' });
  asOwner(lab, `${hide('assume-unchanged', 'assumed')}; ${hide('skip-worktree', 'skipped')}; echo precious > plain`);
  asOwner(lab, 'git update-index --skip-worktree absent; rm absent');
  const marks = lab.git('ls-files', '-v');
  const { attention } = await shareCheckout(lab);
  expect([lab.git('ls-files', '-v'), lab.git('show', 'refs/drover/t/checkout:absent')]).toEqual([marks, 'x']);
  expect(await attention()).not.toContain('gone');

  asOwner(lab, 'git reset -q --hard; : > skipped');
  const [, restore] = /gone from: assumed, plain, skipped\..*yourself: (.*) FILE/.exec(await attention());
  expect(asOwner(lab, `${restore} assumed plain skipped; cat assumed plain skipped`)).toBe(
    'precious\nprecious\nprecious',
  );
});

test("a worker's overlooked edits are saved at a hand-over, apart from its work", async () => {
  const lab = await openLab();
  commitProject(lab, { 'local.conf': '', 'in/file': '', 'out/file': '', 'out/absent': '' });
  const team = await stepTeam(lab, ['a', 'b', 'c']);
  await team.begin();
  team.shell(1, `${hide('assume-unchanged', 'local.conf')}; touch loose`);
  team.shell(2, `${hide('skip-worktree', 'in/file')}; touch loose`);
  team.shell(3, 'git sparse-checkout set in; mkdir out; echo precious > out/file');
  for (const id of ['a', 'b', 'c']) await team.park(id);
  for (const id of ['x', 'y', 'z']) await team.task(id, { status: 'open' });
  await team.begin();

  const saved = [
    '1-unfinished-1-overlooked:local.conf',
    '2-unfinished-2-overlooked:in/file',
    '3-unfinished-3:out/file',
  ];
  for (const each of saved) expect(lab.git('show', `t-agent-${each}`)).toBe('precious');
  expect(lab.git('diff', '--name-only', 'main', 't-agent-1-unfinished-1')).toBe('loose');
  expect(lab.git('diff', '--name-only', 'main', 't-agent-3-unfinished-3')).toBe('out/file');
  for (const slot of [1, 2, 3]) expect(team.shell(slot, 'cat local.conf in/file; git status --short')).toBe('');
});

test("an overlooked edit outlasts a failed sync and keeps its clone, unless it is the set-up's", async () => {
  const lab = await openLab();
  addSubmodules(lab);
  commitProject(lab, { 'local.conf': '', shared: '' });
  const team = await stepTeam(lab, ['a', 'b', 'c']);
  await team.begin();
  team.shell(3, hide('skip-worktree', 'local.conf'));
  await markSetUp({ dir: team.worktree(3), enclosure: null }, 'ended');
  team.shell(1, `${hide('skip-worktree', 'local.conf')}; cd lib; ${hide('assume-unchanged', 'file')}`);
  team.shell(1, `echo a > shared; ${COMMIT_ALL}`);
  await handIn(lab, 'a');
  team.shell(2, `touch b; ${COMMIT_ALL}; ${hide('assume-unchanged', 'local.conf')}; echo mine > shared`);
  await expect(syncTask(team.ctx, { id: 'b' })).rejects.toThrow('could not merge');
  expect(team.shell(2, 'git checkout -q shared; cat local.conf')).toBe('precious');
  await handIn(lab, 'b');
  team.shell(3, `touch c; ${COMMIT_ALL}`);
  await handIn(lab, 'c');

  await team.stop();
  const { kept, deleted } = await team.merge();
  expect(kept.slice(0, 2)).toEqual([
    { what: team.worktree(1), why: 'it has uncommitted work: local.conf, lib/file' },
    { what: team.worktree(2), why: 'it has uncommitted work: local.conf' },
  ]);
  expect(deleted.worktrees).toEqual([team.worktree(3)]);
});
