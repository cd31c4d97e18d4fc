// @module-tag long
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { getTeam } from '../../src/store/teams.ts';
import { deleteFolder, findUnmerged } from '../../src/swarm/workspace/isolated/removal.ts';
import { findProgram } from '../../src/system/environment.ts';
import { handIn } from '../support/hand-in.ts';
import { openLab } from '../support/lab.ts';
import { addSubmodules, commitProject } from '../support/projects.ts';
import { stepTeam } from '../support/stored-team.ts';

// A person or a background job writes in a clone after drover has read it, and before drover clears or deletes it.

const COMMIT = 'echo late > late; git add late; git commit -qm late';

/** Patterns for git's arguments, at each stage of a reset. */
const SAVED = '*for-each-ref*-unfinished-1-\\**';
const STAGING = '*add\\ --all\\ --sparse';
const REPLACING = '*read-tree*';
const MOVING = '*update-ref*drover:*';
const SWITCHING = '*checkout*t-agent-1*';

/** Runs `script` in `dir` just before drover runs git with such arguments: once, or `always`. */
function interject(lab, dir, pattern, script, always = false) {
  const [bin, sprung] = [join(lab.dir, 'bin-late'), join(lab.dir, 'sprung')];
  const wrapper = `#!/bin/sh
PATH='${process.env.PATH}'
case "$*" in ${pattern})
  mkdir ${always ? '-p' : ''} '${sprung}' 2> /dev/null && (cd '${dir}'; export HOME='${lab.env.HOME}'; ${script}) < /dev/null >&2 ;;
esac
exec '${findProgram('git', process.env.PATH, '/')}' "$@"`;
  lab.write(join(bin, 'git'), wrapper, 0o755);
  vi.stubEnv('PATH', bin + delimiter + process.env.PATH);
  onTestFinished(() => void vi.unstubAllEnvs());
  return () => existsSync(sprung);
}

/** A worker whose task has been taken away, with a commit and a loose file, and that is about to get the next. */
async function betweenTasks(before = 'true', prepare = (_lab) => {}) {
  const lab = await openLab();
  commitProject(lab, { tracked: 'base', marked: 'base' });
  prepare(lab);
  const team = await stepTeam(lab, ['a'], { workers: 1 });
  await team.begin();
  team.shell(1, `echo one > one; git add one; git commit -qm one; echo early > loose; ${before}`);
  await team.park('a');
  await team.task('x', { status: 'open' });
  await team.claim();
  return team;
}

test.each([
  ['a commit just after the save', 'true', SAVED, COMMIT],
  ['a new file', 'true', STAGING, 'echo late > late'],
  ['an edit that git overlooks', 'git update-index --assume-unchanged marked', SAVED, 'echo late > marked'],
  ['an edit as the files are replaced', 'true', REPLACING, 'echo late > loose'],
  ['a staged edit as the files are replaced', 'true', REPLACING, 'echo late > one; git add one'],
  ['a commit as the branch is moved', 'true', MOVING, COMMIT],
  ['a commit on a detached HEAD, at the last moment', 'git switch -q --detach', SWITCHING, COMMIT],
  ['an edit in a submodule', 'echo early > lib/file', SAVED, 'echo late > lib/file'],
])('%s is saved before the next task', async (name, before, pattern, script) => {
  const { lab, worktree, start, shell } = await betweenTasks(
    before,
    /submodule/.test(name) ? addSubmodules : undefined,
  );
  const sprung = interject(lab, worktree(1), pattern, script);
  await start();
  expect(sprung()).toBe(true);
  const branches = lab.git('branch', '--list', '--format=%(refname:short)', 't-agent-1-unfinished-1*').split('\n');
  const [holder] = lab.git('grep', '-l', '^late$', ...branches).split(':');
  expect((await lab.journal()).findLast(({ event }) => event === 'work-saved').text).toContain(holder);
  expect(lab.git('show', 't-agent-1-unfinished-1:one')).toBe('one');
  expect(lab.git('log', '-p', 't-agent-1-unfinished-1')).toContain('+early');
  expect(shell(1, 'git status')).toBe('On branch t-agent-1\nnothing to commit, working tree clean');
  expect(shell(1, 'git rev-parse HEAD')).toBe(lab.git('rev-parse', 'main'));
});

test('files that never stop changing are set aside, and the worker goes on', async () => {
  const { lab, worktree, start, shell, attempts } = await betweenTasks(
    'mv marked old; mkfifo marked; git rm -q --cached marked',
  );
  interject(lab, worktree(1), `${STAGING}|${REPLACING}`, 'echo more | tee -a loose >> tracked', true);
  await start();
  expect(await attempts()).toMatchObject([{ task: 'x', startCommit: lab.git('rev-parse', 'main') }]);
  // What is written after the move belongs to the next task.
  expect(shell(1, 'git diff --cached; cat marked tracked loose')).toMatch(/^basebase(more\s*)+$/);
  expect(shell(1, 'cd .git/drover-left; test -p */marked; cat */loose')).toBe('early\nmore\nmore\nmore\nmore');
  expect((await lab.journal()).map(({ text }) => text).join('\n')).toMatch(/drover-left\/.*: loose.* tracked/);
});

test('a clone in which commits never stop is not cleared, and its worker is stopped', async () => {
  const { lab, worktree, start, shell } = await betweenTasks();
  interject(lab, worktree(1), SAVED, 'git commit -q --allow-empty -m late', true);
  await start();
  expect((await lab.journalled('worktree-broken')).text).toContain('something keeps changing its commits');
  expect(shell(1, 'git log -1 --format=%s; cat loose')).toBe('late\nearly');
});

test("a reset replaces the set-up's marked edit and an ignored file, and runs the project's hook as a checkout would", async () => {
  const lab = await openLab();
  commitProject(lab, { edited: 'base', touched: 'base' });
  lab.write('.git/hooks/post-checkout', '#!/bin/sh\necho "$@" > .git/hooked\n', 0o755);
  const { begin, shell, park, task } = await stepTeam(lab, ['a', 'b'], { workers: 2 });
  await begin();
  shell(1, 'git update-index --skip-worktree edited touched; echo local > edited; touch .git/drover-set-up');
  shell(1, 'mkdir -p .git/info; echo built | tee built > .git/info/exclude');
  const old = shell(1, 'touch -t 200101010000 touched; touch one; git add one; git commit -qm one; git rev-parse @');
  shell(2, 'echo new | tee edited built > touched; git add -A; git commit -qm new');
  await handIn(lab, 'b');
  await park('a');
  await task('x', { status: 'open' });
  await begin();
  const { accepted } = await getTeam(lab.db, 't');
  expect(shell(1, 'cat edited touched built .git/hooked')).toBe(`new\nnew\nnew\n${old} ${accepted} 1`);
  expect(lab.git('branch', '--list', 't-agent-1-unfinished-*').trim()).toBe('t-agent-1-unfinished-1');
});

test.each([
  ['a file', 'echo late > late', 'cat late'],
  ['a commit on another branch', `git switch -qc side; ${COMMIT}; git switch -q -`, 'git show side:late'],
])('%s that comes after the last check keeps a clone from being deleted', async (_name, script, read) => {
  const lab = await openLab();
  const { ctx, worktree, shell } = await stepTeam(lab, [], { workers: 1 });
  const [team, since] = [await getTeam(lab.db, 't'), Date.now()];
  expect(await findUnmerged(ctx, team, worktree(1), [team.accepted])).toBeNull();
  shell(1, script);
  expect(await deleteFolder(ctx, team, worktree(1), since)).toBe('it changed while it was being checked');
  expect(shell(1, read)).toBe('late');
});
