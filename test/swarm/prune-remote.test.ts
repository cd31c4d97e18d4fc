import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { changePullRequest, changeSettings, getTeam } from '../../src/store/teams.ts';
import { storeNewTeam } from '../../src/swarm/team/create.ts';
import { workspaceOf } from '../../src/swarm/workspace/index.ts';
import { findProgram } from '../../src/system/environment.ts';
import { drawTeam } from '../support/new-team.ts';
import { teamToPrune } from '../support/pruning.ts';
import { addRemote, PR_URL } from '../support/scripted-gh.ts';

const rare = { tags: 'rare' };

/** An archived team of two tasks with its pull request, and a clone in which the test plays GitHub. */
async function proposed() {
  const team = await teamToPrune({ workers: 2 });
  const { lab, base } = team;
  const { remote, env } = addRemote(lab);
  Object.assign(lab.env, env);
  await team.accept('a', 1, { a: 'a\n' });
  await team.accept('b', 2, { b: 'b\n' });
  const { accepted } = await getTeam(lab.db, 't');
  lab.git('push', '--quiet', 'origin', `${accepted}:refs/heads/t-result`);
  await changePullRequest(lab.db, 't', { url: PR_URL, remote: 'origin', commit: accepted, head: accepted });
  await team.archive();
  const dir = join(lab.dir, 'forge');
  lab.git('clone', '--quiet', '--branch', base, remote, dir);
  const forge = (...args: string[]) => lab.git('-C', dir, ...args);
  const edit = (file: string) => {
    lab.write(join(dir, file), 'theirs\n');
    forge('add', file);
    forge('commit', '--quiet', '-m', `Edit ${file}`);
  };
  const say = (state: string, headRefOid = accepted) =>
    lab.write(join(lab.dir, 'gh/listed'), JSON.stringify([{ url: PR_URL, state, isDraft: false, headRefOid }]));
  const MERGES = {
    merge: () => forge('merge', '--no-ff', '-m', 'Merge', 'origin/t-result'),
    squash: () => [forge('merge', '--squash', 'origin/t-result'), forge('commit', '-m', 'Squash')],
    rebase: () => forge('cherry-pick', '--no-merges', 'HEAD..origin/t-result'),
  };
  /** The base moves on before it, and later edits what the team wrote. */
  const land = (how: keyof typeof MERGES) => {
    edit('before');
    MERGES[how]();
    edit('a');
    forge('push', '--quiet', 'origin', base);
    say('MERGED', forge('rev-parse', 'origin/t-result'));
  };
  /** Someone else pushes to the pull request's branch. */
  const addTo = (file: string) => {
    forge('switch', '--quiet', 't-result');
    edit(file);
    forge('push', '--quiet', 'origin', 't-result');
    forge('switch', '--quiet', base);
  };
  const own = () => team.names().filter((ref) => /\/t[-/]/.test(ref));
  return { ...team, remote, forge, say, land, addTo, own };
}

test.for(['merge', 'squash', 'rebase'] as const)(
  'a pull request that GitHub took by %s is pruned while the base here is behind',
  rare,
  async (how) => {
    const { lab, base, remote, ...team } = await proposed();
    team.land(how);
    expect((await team.prune()).kept).toEqual([]);
    expect([team.own(), team.names(remote), team.has('worktrees/agent-1')]).toEqual([
      [],
      [`refs/heads/${base}`],
      false,
    ]);
    expect(await lab.drover(['swarm', 'merge-worktrees', 't'])).toMatchObject({
      status: 3,
      stderr: expect.stringMatching(/origin\/.* pull/s),
    });
    lab.git('pull', '--quiet', 'origin', base);
    expect(await lab.ok('swarm', 'merge-worktrees', 't')).toContain('already has');
  },
);

test('so is one that a reviewer changed before a squash, and whose branch GitHub deleted', {
  tags: 'long',
}, async () => {
  const team = await proposed();
  team.addTo('b');
  team.land('squash');
  team.lab.git('-C', team.remote, 'update-ref', 'refs/pull/7/head', 't-result');
  team.forge('push', '--quiet', 'origin', ':t-result');
  expect([(await team.prune()).kept, team.own()]).toEqual([[], []]);
});

test(
  'the branch stays while its pull request is open, its remote is down, or it has commits of others',
  rare,
  async () => {
    const { lab, remote, ...team } = await proposed();
    const why = async () => (await team.prune()).kept.find(({ kind }) => kind === 'remote-branch').why;
    await lab.ok('swarm', 'merge-worktrees', 't', '--no-delete');
    team.say('OPEN');
    expect([await why(), team.has('worktrees/agent-1')]).toEqual([`its pull request is open: ${PR_URL}`, false]);
    lab.write(join(lab.dir, 'gh/listed'), 'Bad gateway');
    expect(await why()).toContain('its pull request may be open');
    team.say('CLOSED');
    renameSync(remote, `${remote}.down`);
    expect(await why()).toContain('the remote did not answer');
    renameSync(`${remote}.down`, remote);

    // Someone pushes after drover has listed the remote: while it asks gh.
    const commit = team.forge('commit-tree', '-m', 'Theirs', '-p', 'origin/t-result', 'HEAD^{tree}');
    const push = `git -C '${lab.dir}/forge' push --quiet origin ${commit}:refs/heads/t-result`;
    lab.write(join(lab.dir, 'gh/gh'), `${lab.read(join(lab.dir, 'gh/gh'))}${push}\n`, 0o755);
    expect(await lab.drover(['prune'])).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/t-result on origin: .*stale info/),
    });
    expect(await why()).toBe('it has commits that are not merged');
    expect(lab.git('-C', remote, 'rev-parse', 't-result')).toBe(commit);
  },
);

test.for(['none', 'here', 'in another home'])(
  'what --hosts pushed goes, but for unfinished work and what a namesake needs (namesake: %s)',
  rare,
  async (namesake) => {
    const { lab, ctx, base, ...team } = await teamToPrune({ workers: 2 });
    const { remote } = addRemote(lab);
    const spread = { clones: { [lab.home.host]: lab.repo }, preferred: lab.home.host };
    const stored = await changeSettings(lab.db, 't', { spread });
    const [draft, unfinished] = [team.commit(2, { b: 'draft\n' }), team.commit(2, { b: 'b\n' })];
    lab.git('-C', team.worktree(2), 'reset', '--quiet', '--hard', stored.baseCommit);
    const accepted = await team.accept('a', 1, { a: 'a\n' });
    for (const commit of [stored.baseCommit, draft, accepted]) await workspaceOf(stored).share(ctx, stored, commit);
    await team.archive();
    const saved = 'refs/drover/t/saved/t-agent-2-unfinished-3';
    const push = (commit: string, ref: string) => lab.git('push', '--quiet', 'origin', `${commit}:${ref}`);
    push(accepted, 'refs/drover/t/saved/t-agent-1-unfinished-2');
    push(accepted, `refs/drover/t-2/commits/${accepted}`);
    const all = team.names(remote);
    await team.prune();
    expect(team.names(remote)).toEqual(all);

    await lab.ok('swarm', 'merge-worktrees', 't');
    push(unfinished, saved);
    const theirs = lab.git('commit-tree', '-m', 'Theirs', '-p', 'HEAD', 'HEAD^{tree}');
    const needed = namesake === 'none' ? [] : [accepted, theirs];
    if (namesake === 'in another home') needed.push(stored.baseCommit);
    for (const commit of needed) push(commit, `refs/drover/t/commits/${commit}`);
    if (namesake === 'here') {
      await storeNewTeam(ctx, await drawTeam(lab, ctx, { workers: 1 }));
      await changeSettings(lab.db, 't', { spread });
    }
    await team.prune();
    const left = [`refs/drover/t-2/commits/${accepted}`, saved, `refs/heads/${base}`];
    expect(team.names(remote)).toEqual([...left, ...needed.map((each) => `refs/drover/t/commits/${each}`)].sort());
  },
);

test('a prune that is killed after each change to a ref is finished by the next', rare, async () => {
  const { lab, base, remote, ...team } = await proposed();
  team.land('squash');
  const git = findProgram('git');
  const script = `#!/bin/sh\ncase " $* " in *' update-ref '* | *' push '*) '${git}' "$@"; kill -9 $PPID ;; *) exec '${git}' "$@" ;; esac\n`;
  lab.write(join(lab.dir, 'gh/git'), script, 0o755);
  let kills = 0;
  while ((await lab.apart.run('prune')).status !== 0) expect(++kills).toBeLessThan(6);
  expect([kills, team.own(), team.names(remote)]).toEqual([4, [], [`refs/heads/${base}`]]);
});
