// @module-tag rare
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { changeSettings } from '../../src/store/teams.ts';
import { findProgram } from '../../src/system/environment.ts';
import { openLab } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { addRemote, PR_URL } from '../support/scripted-gh.ts';
import { storeTeam } from '../support/stored-team.ts';

test('one draft is opened even when its answer is lost, and it is updated only while drover alone has touched it', async () => {
  const lab = await openLab();
  const github = addRemote(lab);
  const team = await storeTeam(lab, { workers: 1, autoPr: true }, github.env);
  const start = lab.git('rev-parse', 'main');
  await team.accept('a', 1, { a: 'a\n' });
  team.commit(0, { newer: 'main\n' });

  github.dropReply();
  const lost = await team.finalize();
  expect(lost.pr_url).toBeNull();
  expect(lost.attention).toEqual(['No pull request was opened: gh pr create failed: connection reset']);
  const found = await team.finalize();
  expect(found).toMatchObject({ pr_url: PR_URL, result_commit: lost.result_commit, attention: [] });

  await team.accept('b', 1, { b: 'b\n' });
  const updated = await team.finalize();
  expect(github.tip('t-result')).toBe(updated.result_commit);
  expect(updated.result_commit).not.toBe(found.result_commit);

  const theirs = lab.git('commit-tree', '-p', updated.result_commit, '-m', 'Review fix', 'HEAD^{tree}');
  lab.git('push', '--quiet', 'origin', `${theirs}:refs/heads/t-result`);
  await team.accept('c', 1, { c: 'c\n' });
  expect((await team.finalize()).attention[0]).toContain('commits that drover did not push');
  expect(github.tip('t-result')).toBe(theirs);

  lab.git('push', '--quiet', '--force', 'origin', `${updated.result_commit}:refs/heads/t-result`);
  github.markReady();
  expect((await team.finalize()).attention[0]).toContain('no longer an open draft');
  expect(github.tip('t-result')).toBe(updated.result_commit);

  expect(github.creations()).toEqual([expect.stringMatching(/^pr create --draft --head t-result --base main /)]);
  expect(github.tip('main')).toBe(start);
  expect(team.read('shared/pull-request.md')).not.toContain(lab.dir);
});

test('nothing is pushed when verify fails, nothing was verified, nobody asked, or the work conflicts', async () => {
  const lab = await openLab();
  const github = addRemote(lab);
  const team = await storeTeam(lab, { workers: 1 }, github.env);
  await team.accept('a', 1, { a: 'a\n' });
  const pushesNothing = async (settings, report) => {
    await changeSettings(lab.db, 't', { autoPr: true, verifyCommand: 'true', ...settings });
    expect(await team.finalize()).toMatchObject({ pr_url: null, ...report });
    expect([github.branches(), github.creations()]).toEqual([['main'], []]);
  };
  await pushesNothing({ verifyCommand: 'false' }, { verify_status: 'fail' });
  await pushesNothing({ verifyCommand: null }, { verify_status: 'not_run' });
  await pushesNothing({ autoPr: false }, { ok: true });
  team.commit(0, { a: 'main\n' });
  await pushesNothing({}, { conflicts: [{ files: ['a'] }] });
});

test('a missing gh or remote is refused at create', async () => {
  const lab = await openQuickLab();
  const plan = lab.write('../plan.md', '- [ ] one\n');
  const create = (PATH: string) =>
    lab.drover(['swarm', 'create', '--plan', plan, '--provider', 'scripted', '--isolation', 'worktree', '--auto-pr'], {
      env: { PATH },
    });
  const bare = join(lab.dir, 'bare-path');
  mkdirSync(bare);
  for (const tool of ['git', 'tmux']) symlinkSync(findProgram(tool) ?? '', join(bare, tool));
  const github = addRemote(lab);
  expect(await create(bare)).toMatchObject({ status: 2, stderr: expect.stringContaining('gh is not on PATH') });
  lab.git('remote', 'remove', 'origin');
  expect(await create(github.env.PATH)).toMatchObject({ status: 2, stderr: expect.stringContaining('a remote') });
  expect(await lab.db.selectFrom('teams').selectAll().execute()).toEqual([]);
});

test('on a shared branch the draft comes from a new branch too, and there is nothing to merge', async () => {
  const lab = await openLab();
  const github = addRemote(lab);
  const start = lab.git('rev-parse', 'main');
  const team = await storeTeam(lab, { autoPr: true, isolation: 'shared', verifyCommand: 'cat a' }, github.env);
  const commit = team.commit(0, { a: 'a\n' });
  await team.task('a', { status: 'done', assignee: 't-agent-1', commit, commits: [commit] });
  const report = await team.finalize();
  expect(report).toMatchObject({ ok: true, pr_url: PR_URL, total_commits: '1' });
  expect(report.next.join('\n')).not.toContain('merge');
  expect([github.tip('t-result'), github.tip('main')]).toEqual([commit, start]);
  expect(await team.merge()).toMatchObject({
    commit,
    commits: 0,
    deleted: { branches: [] },
  });
});
