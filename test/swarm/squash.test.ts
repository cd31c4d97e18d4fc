import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { getTeam } from '../../src/store/teams.ts';
import { isOnBase } from '../../src/swarm/workspace/signing.ts';
import { openMorning } from '../support/morning.ts';

test('--squash lands what stands as one commit, and drover then knows that it is merged', {
  tags: 'long',
}, async () => {
  const team = await openMorning({ verifyCommand: null });
  const { lab } = team;
  for (const id of ['a', 'gone', 'b']) await team.work(id, `echo ${id} > ${id}`);
  await team.drop('gone');
  const own = team.commit(0, { own: 'own' });
  const said = await lab.ok('swarm', 'merge-worktrees', 't', '--squash', '--no-delete');
  expect(said).toContain('squashed into one commit');
  expect(lab.git('rev-parse', 'HEAD^@')).toBe(own);
  const message = lab.git('log', '-1', '--format=%B');
  expect(message).toMatch(/^Do a, and 1 more task\n\n.*\n\n- Do a \(task a\)\n- Do b \(task b\)\n\n[^\n]+$/);
  expect([await team.files('HEAD'), lab.git('status', '--short')]).toEqual([{ own: 'own', a: 'a', b: 'b' }, '']);

  lab.git('commit', '--quiet', '--amend', '-m', message.replace('Do a, and 1 more task', 'In my words'));
  const squashed = lab.git('rev-parse', 'HEAD');
  expect(await team.merge({ delete: false })).toMatchObject({ commit: squashed, commits: 0 });
  await team.work('c', 'echo changed > a');
  await team.drop('b');
  const stored = await getTeam(lab.db, 't');
  expect(await isOnBase(stored, squashed, stored.accepted)).toBe(false);
  await team.stop();
  expect(await team.merge()).toMatchObject({ squashed: true, kept: [], deleted: { branches: ['t-agent-1'] } });
  expect(lab.git('rev-parse', 'HEAD^@')).toBe(squashed);
  expect(lab.git('log', '-1', '--format=%B')).toContain('\n- Do c (task c)\n- Revert "Do b" (task b)\n');
  expect(await team.files('HEAD')).toEqual({ own: 'own', a: 'changed' });
  expect(await isOnBase(stored, lab.git('rev-parse', 'HEAD'), stored.accepted)).toBe(true);
});

test.for(['worktree', 'shared'])('what reaches the base is signed, with %s', { tags: 'rare' }, async (isolation) => {
  const team = await openMorning({ isolation });
  const { lab } = team;
  for (const id of ['a', 'b']) await team.work(id, `echo ${id} > ${id}; echo 'test -e ${id}' > ${id}.test.sh`);
  const key = join(lab.repo, '.git/key');
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
  const signing = { 'gpg.format': 'ssh', 'user.signingkey': key, 'commit.gpgsign': 'true' };
  for (const setting of Object.entries(signing)) lab.git('config', ...setting);
  await team.stop();
  await team.merge({ squash: true });
  await team.drop('a');
  expect(await team.finalize()).toMatchObject({ ok: true, total_commits: '1' });
  await team.merge({ squash: true });
  expect(lab.git('cat-file', 'commit', 'HEAD')).toContain('gpgsig');
  expect(Object.keys(await team.files('HEAD'))).toEqual(['b', 'b.test.sh']);
});
