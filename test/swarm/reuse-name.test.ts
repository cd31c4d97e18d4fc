import { existsSync, readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { getAgent } from '../../src/store/agents.ts';
import { listTasks } from '../../src/store/tasks.ts';
import { getTeam, updateTeam } from '../../src/store/teams.ts';
import { archiveSwarm } from '../../src/swarm/finish/archive.ts';
import { finalizeTeam } from '../../src/swarm/finish/finalize.ts';
import { mergeWorktrees } from '../../src/swarm/finish/merge-worktrees.ts';
import { storeNewTeam } from '../../src/swarm/team/create.ts';
import { workspaceOf } from '../../src/swarm/workspace/index.ts';
import { resultBranch } from '../../src/swarm/workspace/layout.ts';
import { type Lab, openLab } from '../support/lab.ts';
import { drawTeam } from '../support/new-team.ts';
import { stepTeam, storeTeam } from '../support/stored-team.ts';

const refs = (lab: Lab, ...patterns: string[]) => lab.git('for-each-ref', '--format=%(refname)', ...patterns);

/** `swarm create`, up to where it would launch the members. */
async function create(lab: Lab, ctx, workers = 1) {
  const blueprint = await drawTeam(lab, ctx, { workers });
  const { team } = blueprint;
  await storeNewTeam(ctx, blueprint);
  for (const member of blueprint.members) await workspaceOf(team).make(ctx, team, member);
  return team;
}

test.for([false, true])(
  "an archived team's name is free, and its work can be merged later (linked: %s)",
  { tags: 'rare' },
  async (linked) => {
    const lab = await openLab();
    const { ctx, ...old } = await storeTeam(lab, { linked, workers: 2 });
    const accepted = await old.accept('a', 1, { a: 'a\n' });
    const unfinished = old.commit(2, { b: 'b\n' });
    lab.git('branch', 't-agent-2-unfinished-7', unfinished);
    await old.task('b', { status: 'blocked', saved: 't-agent-2-unfinished-7' });
    lab.git('branch', 't-owners-own');
    await finalizeTeam(ctx, 't');
    const result = lab.git('rev-parse', 'refs/drover/t/result');
    await expect(drawTeam(lab, ctx)).rejects.toThrow('a team named "t" already exists');
    const dir = await archiveSwarm(ctx, 't');
    const name = basename(dir);

    const before = refs(lab);
    expect((await drawTeam(lab, ctx)).warnings.join()).toContain(name);
    expect([refs(lab), (await getTeam(lab.db, 't')).status]).toEqual([before, 'archived']);

    const team = await create(lab, ctx);
    expect((await listTasks(lab.db, 't')).map(({ title }) => title)).toEqual(['Tonight']);
    expect(await workspaceOf(team).list(ctx, team)).toMatchObject({
      workers: [],
      saved: [],
      worktrees: [{ branch: 't-agent-1' }],
    });
    expect(lab.git('rev-parse', 't-agent-1', 't-owners-own')).toBe(`${team.baseCommit}\n${team.baseCommit}`);
    expect([refs(lab, 'refs/drover/t/result'), resultBranch(team)]).toEqual(['', 't-result-2']);

    const kept = [`${name}-agent-1`, `${name}-agent-2-unfinished-7`, `refs/drover/${name}/result`];
    expect(lab.git('rev-parse', ...kept).split('\n')).toEqual([accepted, unfinished, result]);
    expect(await listTasks(lab.db, name)).toMatchObject([{ assignee: kept[0] }, { saved: kept[1] }]);
    expect(lab.git('-C', join(dir, 'worktrees/agent-2'), 'branch', '--show-current')).toBe(`${name}-agent-2`);
    const report = readFileSync(join(dir, 'shared/finalize-report.md'), 'utf8');
    expect(report).toMatch(new RegExp(`^> .*${name}[^]*Do a`));

    const merged = await mergeWorktrees(ctx, name, { delete: true, tell() {} });
    expect(merged).toMatchObject({ commits: 1, deleted: { branches: [`${name}-agent-1`] } });
    expect([existsSync(join(lab.repo, 'a')), existsSync(old.worktree(1))]).toEqual([true, true]);
    expect(lab.git('rev-parse', 't-agent-1')).toBe(team.baseCommit);
  },
);

test('a name serves night after night, even after a renaming that git cut short', { tags: 'rare' }, async () => {
  const lab = await openLab();
  const { ctx, ...old } = await storeTeam(lab, { workers: 2 });
  const head = await old.accept('a', 2, { a: 'a\n' });
  const first = await archiveSwarm(ctx, 't');
  const lock = lab.write(join(lab.repo, '.git/refs/heads/t-agent-2.lock'), '');
  await expect(create(lab, ctx)).rejects.toThrow('t-agent-2');
  rmSync(lock);
  await create(lab, ctx);
  expect(lab.git('rev-parse', `${basename(first)}-agent-2`)).toBe(head);

  // No member was launched, so this stands in for one.
  await lab.db.updateTable('agents').set({ team: 't' }).where('name', '=', 't-agent-1').execute();
  await updateTeam(lab.db, 't', { status: 'running' });
  const second = await archiveSwarm(ctx, 't');
  expect(second).not.toBe(first);
  expect(resultBranch(await create(lab, ctx))).toBe('t-result-3');
  expect(await listTasks(lab.db, basename(second))).toMatchObject([{ title: 'Tonight' }]);
});

test("a branch that is the owner's, or that the new team would start from, is refused and not renamed", async () => {
  const lab = await openLab();
  const { ctx } = await storeTeam(lab);
  await archiveSwarm(ctx, 't');
  lab.git('switch', '--quiet', 't-agent-3');
  await expect(create(lab, ctx, 2)).rejects.toThrow('t-agent-3');
  lab.git('switch', '--quiet', 'main');
  await lab.db.deleteFrom('agents').where('name', '=', 't-agent-2').execute();
  await expect(create(lab, ctx, 2)).rejects.toThrow('the branch t-agent-2 already exists');
  expect(refs(lab, 'refs/heads/t-agent-2')).toBe('refs/heads/t-agent-2');
});

test("on several hosts, the new team gets none of the archived team's saved branches from the remote", {
  tags: 'rare',
}, async () => {
  const lab = await openLab();
  lab.git('clone', '--quiet', '--bare', '.', '../remote.git');
  lab.git('remote', 'add', 'origin', join(lab.dir, 'remote.git'));
  const spread = { clones: { [lab.home.host]: lab.repo }, preferred: lab.home.host };
  const { ctx, ...old } = await stepTeam(lab, ['a'], { workers: 1, spread });
  const first = await getTeam(lab.db, 't');
  await workspaceOf(first).share(ctx, first, first.baseCommit);
  await old.begin();
  const commit = old.commit(1, { a: 'a\n' });
  const [attempt] = await old.attempts();
  const worker = await getAgent(lab.db, attempt.agent);
  const { branch, stranded } = await workspaceOf(first).save(ctx, first, worker, attempt);
  expect([branch, stranded]).toEqual(['t-agent-1-unfinished-1', false]);
  await old.stop();
  const name = basename(await archiveSwarm(ctx, 't'));
  // As if another host had saved it.
  lab.git('branch', '-D', branch);

  const created = await create(lab, ctx);
  const second = { ...created, settings: { ...created.settings, spread } };
  await workspaceOf(second).list(ctx, second);
  expect(refs(lab, 'refs/heads/*-unfinished-*')).toBe('');
  const renamed = await getTeam(lab.db, name);
  const { saved } = await workspaceOf(renamed).list(ctx, renamed);
  expect(saved).toEqual([{ branch: `${name}-agent-1-unfinished-1`, commit }]);
});
