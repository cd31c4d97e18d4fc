// @module-tag rare
import { expect, test } from 'vitest';
import { bringForeign } from '../../src/swarm/gates/foreign/bring.ts';
import { diffTask } from '../../src/swarm/tasks/diff.ts';
import { failureOf } from '../support/failure.ts';
import { handIn } from '../support/hand-in.ts';
import { CONFLICTING, KEEP_BOTH, openMerging } from '../support/merging.ts';
import { COMMIT_ALL } from '../support/projects.ts';

async function open(settings = {}) {
  const merging = await openMerging(settings);
  const bring = async (commit: string) =>
    bringForeign(merging.ctx, await merging.team(), { commit, from: 'main', task: 'm' }, 'task');
  const refusal = async (id: string, options = {}) => (await failureOf(handIn(merging.lab, id, options))).stderr;
  return { ...merging, bring, refusal };
}

test.each(['each', 'end'])(
  "a clean merge is accepted, and the owner's change to tests is nobody's: %s",
  async (verify) => {
    const { lab, change, bring, team, finalize, verifyBase } = await open({ verify });
    const commit = change('tail -n +2 tests/a > new; mv new tests/a');
    expect([await bring(commit), await bring(commit)]).toEqual(['in', 'in']);
    expect(lab.git('rev-parse', `${(await team()).accepted}^2`)).toBe(commit);
    expect(await verifyBase()).toBe('pass');
    expect(await finalize()).toMatchObject({ ok: true, total_commits: '1', approvals: [], attention: [] });
  },
);

test('a conflict becomes a task, in which only an honest merge passes', async () => {
  const { lab, ctx, change, bring, team, get, begin, sync, shell, refusal, finalize, verifyBase } = await open();
  const { accepted } = await team();
  const commit = change(CONFLICTING);
  expect([await bring(commit), await bring(commit)]).toEqual(['task', 'left']);
  expect((await get('m')).description).toContain('They conflict in: list, tests/a');
  await begin();
  const afresh = `git reset -q --hard ${accepted}`;
  const merge = (script: string) => shell(1, `${afresh}; git merge -q main || :; ${script}; ${COMMIT_ALL}`);
  shell(1, `git branch -f main ${commit}`);

  expect(await refusal('m', { noChanges: true })).toContain(`it does not contain ${commit.slice(0, 12)} of main`);
  merge('true');
  expect(await refusal('m')).toContain('conflict markers were committed in: list, tests/a');
  shell(1, `${afresh}; git merge -q -s ours main`);
  expect(await refusal('m')).toContain('it undoes what main has changed in: mine');
  shell(1, `${afresh}; git rebase -q main || :; ${KEEP_BOTH}; git add -A; GIT_EDITOR=: git rebase --continue`);
  expect(await refusal('m')).toContain('copies of accepted commits');

  const lastWord = async () => (await lab.journal()).findLast(({ event }) => event === 'task-rejected')?.detail;
  for (const lost of ['owner', 'team']) {
    merge(`${KEEP_BOTH}; for file in list tests/a; do grep -v ${lost} $file > new; mv new $file; done`);
    expect((await handIn(lab, 'm')).status).toBe('in_progress');
    expect(JSON.stringify(await lastWord())).toContain(`: tests/a: ${lost}`);
  }

  shell(1, afresh);
  expect((await failureOf(sync('m'))).stderr).toContain('the merge has conflicts in: list, tests/a');
  shell(1, `${KEEP_BOTH}; ${COMMIT_ALL}`);
  expect(await handIn(lab, 'm')).toMatchObject({
    status: 'done',
    approval: null,
    findings: { tests: { added: [], changed: [], removed: [] }, diffstat: { files: 2, insertions: 0 } },
  });
  const { diff } = await diffTask(ctx, { id: 'm' });
  expect([diff.includes('-======='), diff.includes('mine')]).toEqual([true, false]);
  await verifyBase();
  expect(await finalize()).toMatchObject({ ok: true, total_commits: '1', conflicts: [], attention: [] });
});

test("a resolution that leaves out the owner's line is accepted only with a note", async () => {
  const { lab, change, bring, begin, sync, shell, finalize } = await open();
  await bring(change('echo owner >> list'));
  await begin();
  await failureOf(sync('m'));
  shell(1, `git checkout --ours list; ${COMMIT_ALL}`);
  await handIn(lab, 'm');
  expect((await finalize()).notes).toEqual(['In its merge, task m rewrote or left out lines from main in: list']);
});

test('a clean merge that fails must be mended, while a base that fails by itself comes in', async () => {
  const { lab, change, bring, get, begin, sync, shell, verifyBase } = await open();
  expect(await bring(change(`echo '"red" false' > tests/red`))).toBe('in');
  expect(await verifyBase()).toBe('fail');
  expect(await bring(change(`echo '"loud" ! grep -qx team list' > tests/loud`))).toBe('task');
  expect((await get('m')).description).toContain('fails: tests/loud: loud');
  await begin();
  await sync('m');
  expect((await handIn(lab, 'm')).status).toBe('in_progress');
  shell(1, `printf 'start\\nteam!\\n' > list; ${COMMIT_ALL}`);
  expect((await handIn(lab, 'm')).status).toBe('done');
});

test('any task goes back for a copy of an accepted commit, and the remedy works', async () => {
  const { lab, task, team, begin, sync, shell, refusal } = await open({ verify: 'end' });
  const { accepted, baseCommit } = await team();
  await task('b', { status: 'open' });
  await begin();
  shell(1, `git reset -q --hard ${baseCommit}; echo b > b; ${COMMIT_ALL}; git cherry-pick ${accepted}`);
  const said = await refusal('b');
  expect(said).toContain('"Write list and tests/a"');
  await sync('b');
  shell(1, `${/git reset --soft \w+/.exec(said)?.[0]}; ${COMMIT_ALL}`);
  expect((await handIn(lab, 'b')).commits).toHaveLength(1);
});
