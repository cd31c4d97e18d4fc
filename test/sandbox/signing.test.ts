import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { handIn } from '../support/hand-in.ts';
import { type Lab, openLab } from '../support/lab.ts';
import { asOwner, COMMIT_ALL } from '../support/projects.ts';
import { addRemote } from '../support/scripted-gh.ts';
import { stepTeam } from '../support/stored-team.ts';

function signWithSsh(lab: Lab) {
  asOwner(
    lab,
    `ssh-keygen -qt ed25519 -N '' -f ~/key; echo "* $(cat ~/key.pub)" > ~/signers
    git config --global gpg.format ssh; git config --global gpg.ssh.allowedSignersFile ~/signers
    git config --global user.signingKey ~/key; git config --global commit.gpgsign true`,
  );
}

/** `G` for each good signature, with the commit's subject. */
const signatures = (lab: Lab, range: string) => lab.git('log', '--format=%G? %s', range).split('\n').sort();

test('all that is proposed and merged is signed, has the verified files, and counts as merged, also in two steps', async () => {
  const lab = await openLab();
  const start = lab.git('rev-parse', 'main');
  const github = addRemote(lab);
  signWithSsh(lab);
  const team = await stepTeam(lab, ['a', 'b', 'c'], { autoPr: true }, github.env);
  await team.begin();
  const write = (slot: number, file: string, text: string) =>
    team.shell(
      slot,
      `echo ${text} > ${file}; git add -A; git commit -qm ${text} --author 'Ann <a@b>'; git log -1 --format=%G?`,
    );
  expect([write(1, 'a', 'first'), write(2, 'b', 'second')]).toEqual(['N', 'N']);
  for (const id of ['a', 'b']) await handIn(lab, id);

  asOwner(lab, 'mv ~/key ~/locked');
  expect(await lab.run('swarm', 'merge-worktrees', 't')).toMatchObject({
    status: 3,
    stderr: expect.stringContaining('could not sign'),
  });
  expect(lab.git('rev-parse', 'main')).toBe(start);
  asOwner(lab, 'mv ~/locked ~/key');
  expect(await lab.json('swarm', 'merge-worktrees', 't')).toMatchObject({ commits: 2 });

  await lab.ok('task', 'sync', 'c');
  write(3, 'a', 'third');
  await handIn(lab, 'c');
  await team.stop();
  const report = await lab.json('swarm', 'finalize', 't');
  const proposed = github.tip('t-result');
  expect(report).toMatchObject({ ok: true, attention: [] });
  expect(await lab.json('swarm', 'merge-worktrees', 't')).toMatchObject({
    commit: proposed,
    commits: 1,
    kept: [],
    warnings: [],
  });
  expect(lab.git('rev-parse', 'main^{tree}')).toBe(lab.git('rev-parse', `${report.result_commit}^{tree}`));
  expect(signatures(lab, `${start}..main`)).toEqual([
    'G Merge main into the work of t',
    'G Merge task b from t-agent-2',
    'G Merge the work of t',
    'G first',
    'G second',
    'G third',
  ]);
  expect(lab.git('log', '--no-merges', '-1', '--format=%an, %cn%n%B.')).toMatch(/^Ann, drover sandbox\n\w+\n\.$/);

  expect(await lab.json('swarm', 'merge-worktrees', 't')).toMatchObject({ commit: proposed, commits: 0 });
  expect(await lab.json('swarm', 'finalize', 't')).toMatchObject({ ok: true, result_commit: proposed, unfinished: [] });
});

test('the merge that resolves a conflict by hand brings in only commits that gpg has signed', async () => {
  const lab = await openLab();
  const start = lab.git('rev-parse', 'main');
  onTestFinished(() => void asOwner(lab, 'gpgconf --kill gpg-agent'));
  asOwner(
    lab,
    "gpg -q --batch --passphrase '' --quick-gen-key 'drover sandbox <sandbox@localhost>' ed25519; git config commit.gpgsign true",
  );
  const { begin, shell, stop } = await stepTeam(lab, ['a']);
  await begin();
  shell(1, `echo theirs > a; ${COMMIT_ALL}`);
  await handIn(lab, 'a');
  await stop();
  asOwner(lab, `echo mine > a; ${COMMIT_ALL}`);
  expect((await lab.json('swarm', 'finalize', 't')).next.join('\n')).not.toMatch(/git .* merge/);
  const [byHand] = /git -C .* merge \w+/.exec((await lab.run('swarm', 'merge-worktrees', 't')).stderr) ?? [];
  asOwner(lab, `${byHand} -X ours -m Resolved`);
  expect(await lab.json('swarm', 'merge-worktrees', 't')).toMatchObject({ commits: 0, kept: [] });
  expect(signatures(lab, `${start}..main`)).toEqual(['G Change', 'G Change', 'G Resolved']);
});

test('create refuses a key that cannot sign if the night needs it, and otherwise warns', async () => {
  const lab = await openLab();
  const { env } = addRemote(lab);
  signWithSsh(lab);
  const plan = lab.write(join(lab.dir, 'plan.md'), '- [ ] a');
  const create = async (...flags: string[]) => {
    const { status, stderr } = await lab.drover(
      ['swarm', 'create', '--plan', plan, '--provider', 'scripted', '--dry-run', '--isolation', ...flags],
      { env },
    );
    return [status, /could not sign|will be unsigned/.exec(stderr)?.[0]];
  };
  expect(await create('worktree', '--auto-pr')).toEqual([0, undefined]);
  expect(await create('shared', '--permissions', 'sandbox')).toEqual([0, 'will be unsigned']);
  asOwner(lab, 'rm ~/key');
  expect(await create('worktree')).toEqual([0, 'could not sign']);
  expect(await create('worktree', '--auto-pr')).toEqual([3, 'could not sign']);
  expect(await create('shared')).toEqual([3, 'could not sign']);
});
