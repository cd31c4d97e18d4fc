import { expect, test } from 'vitest';
import { getTeam } from '../../../src/store/teams.ts';
import { openTracker } from '../../support/beads.ts';
import { eventually } from '../../support/lab.ts';
import { openQuickLab } from '../../support/quick-lab.ts';
import { commit, DONE, ending, finish, gate, SYNC, taskBecomes, workers } from '../../support/workers.ts';

const timings = { beadsPoll: '1s' };

test('a swarm follows what a person and its own workers do in bd', { tags: 'rare' }, async () => {
  const first = gate();
  const { script, briefs } = workers({
    first: () => first.opened.then(() => finish('first')),
    // It only ever closes its bead, and the first time it has done nothing.
    closer: ({ id, turn }) => `${turn === 1 ? ':' : `${SYNC}; ${commit('closer')}`}; bd close ${id} --reason=Finished`,
  });
  const lab = await openQuickLab({ script, timings: { ...timings, remind: '1m' } });
  const { bd, add, show, swarm, epic } = await openTracker(lab);
  const ids = { first: await add('first'), old: await add('old'), group: await add('group', '--type=epic') };
  const later = (title, ...flags) => add(title, `--deps=${ids.first}`, ...flags);
  const [closer, dropped, taken] = [
    await later('closer', `--parent=${ids.group}`),
    await later('dropped'),
    await later('taken'),
  ];
  await bd('close', ids.old);
  await swarm('--agents', '1', '--verify-cmd', 'true');
  await eventually(async () =>
    expect(await show(ids.first)).toMatchObject({ status: 'in_progress', assignee: 't-agent-1' }),
  );
  const rival = await lab.run('swarm', 'create', '--epic', epic, '--provider', 'scripted', '--isolation', 'shared');
  expect(rival).toMatchObject({ status: 3, stderr: expect.stringContaining('team t already works on') });

  await bd('close', dropped, '--force', '--reason=Not needed');
  await bd('update', taken, '--claim', '--actor=sam');
  const added = await later('added');
  await bd('update', ids.old, '--status=open');
  await lab.journalled('bead-reopened');
  const own = (await lab.ok('task', 'add', 'own', '--after', added)).trim();
  first.open();

  const stopped = await ending(lab);
  expect(stopped.status).toBe(1);
  expect(stopped.report.attention.join('\n')).toContain(`Task ${taken} is blocked: it is assigned to sam in bd`);
  expect(stopped.report.attention.join('\n')).toMatch(new RegExp(`no commit: .*${dropped}`));
  await lab.journalled('bead-refused');
  await taskBecomes(lab, closer, { status: 'done', summary: 'Finished', commits: [expect.any(String)] });

  await bd('update', taken, '--status=open', '--assignee=', '--actor=sam');
  await taskBecomes(lab, taken, { status: 'done' });
  // An agent could have closed it.
  expect(await ending(lab)).toMatchObject({ status: 1, report: { awaiting_approval: true } });
  await lab.ok('task', 'approve', dropped);
  expect(await ending(lab)).toMatchObject({ status: 0, report: { epic_id: epic, verify_status: 'pass' } });
  expect(briefs.toSorted()).toEqual(['added', 'closer', 'first', 'own', 'taken']);
  for (const id of [ids.first, ids.group, closer, added, own, taken]) expect((await show(id)).status).toBe('closed');
});

test('work goes on while bd is down, but the epic is not called done until bd agrees', { tags: 'rare' }, async () => {
  const first = gate();
  const { script, briefs } = workers({ first: () => first.opened.then(() => finish('first')) });
  const lab = await openQuickLab({ script, timings });
  const { add, show, swarm, setDown } = await openTracker(lab);
  const second = await add('second', `--deps=${await add('first')}`);
  await swarm('--agents', '1', '--tick', '3s', '--isolation', 'shared');
  await eventually(() => expect(briefs).toEqual(['first']));
  setDown(true);
  const unseen = await add('unseen');
  first.open();

  const { status, report } = await ending(lab);
  expect(status).toBe(1);
  expect(report.summary).toMatch(/^2 of 2 tasks done.*bd cannot confirm.*the server is down/);
  expect((await lab.journal()).filter(({ event }) => event === 'beads-failed')).toHaveLength(1);

  setDown(false);
  await eventually(async () => expect((await getTeam(lab.db, 't')).verdict?.ok).toBe(true));
  for (const id of [second, unseen]) expect((await show(id)).status).toBe('closed');
  expect(briefs).toEqual(['first', 'second', 'unseen']);
});

test('a bead that someone claims first is left to them, and a shutdown gives back the beads in hand', {
  tags: 'rare',
}, async () => {
  const { script, briefs } = workers({ mine: () => ({ kind: 'hang' }) });
  // With no listing due, only the claim can find out.
  const lab = await openQuickLab({ script, timings: { beadsPoll: '1h', checkpoint: '0s' } });
  const { bd, add, show, swarm } = await openTracker(lab);
  const [theirs, closed, mine] = [await add('theirs'), await add('closed'), await add('mine')];
  await lab.ok('hold');
  await swarm('--agents', '1');
  await lab.ok('task', 'block', mine, '--reason', 'Not yet');
  await taskBecomes(lab, mine, { mirror: 'parked' });
  expect((await show(mine)).status).toBe('blocked');
  await bd('update', theirs, '--claim', '--actor=sam');
  await bd('close', closed);
  await lab.ok('release');
  await taskBecomes(lab, theirs, { status: 'blocked', reason: 'it is assigned to sam in bd' });
  await lab.ok('task', 'retry', mine);
  await eventually(() => expect(briefs).toEqual(['mine']));
  expect(await show(mine)).toMatchObject({ status: 'in_progress', assignee: 't-agent-1' });

  await lab.ok('swarm', 'shutdown', 't');
  const beads = [await show(theirs), await show(closed), await show(mine)];
  expect(beads.map(({ status, assignee }) => [status, assignee || null])).toEqual([
    ['in_progress', 'sam'],
    ['closed', null],
    ['open', null],
  ]);
});

test('an id that is no epic with children is refused', async () => {
  const lab = await openQuickLab();
  const { add, epic } = await openTracker(lab);
  const refusal = async (id) => {
    const { status, stderr } = await lab.run(
      'swarm',
      'create',
      `--epic=${id}`,
      '--provider',
      'scripted',
      '--isolation',
      'shared',
    );
    return `${status} ${stderr}`;
  };
  expect(await refusal(epic)).toMatch(/^2 .*has no children/);
  expect(await refusal(await add('a task'))).toMatch(/^2 .*is a task, not an epic/);
  expect(await refusal('t-nope')).toMatch(/^2 .*no bead "t-nope"/);
  expect(await refusal('--all')).toMatch(/^2 .*not the id of a bead/);
});

test('a rejected task has its bead opened again, and is redone before what built on it', { tags: 'rare' }, async () => {
  const { script, briefs } = workers({
    first: ({ text }) =>
      text.includes('Say more') ? `${SYNC}; test -e first && ${commit('more')} && ${DONE}` : finish('first'),
    second: ({ turn }) => (turn === 1 ? finish('second') : `${SYNC}; ${DONE}`),
  });
  const lab = await openQuickLab({ script, timings });
  const { add, show, swarm } = await openTracker(lab);
  const [first, second, third] = [await add('first'), await add('second'), await add('third')];
  await swarm('--agents', '1', '--verify-cmd', 'test -e first || test ! -e second');
  await ending(lab);
  await lab.ok('task', 'drop', third);
  await lab.ok('task', 'reject', first, '--note', 'Say more');
  expect(await ending(lab)).toMatchObject({ status: 0 });
  expect(briefs).toEqual(['first', 'second', 'third', 'first', 'second']);
  await taskBecomes(lab, second, { after: [first] });
  expect(await Promise.all([first, second, third].map(show))).toMatchObject(
    ['closed', 'closed', 'open'].map((status) => ({ status })),
  );
  await lab.ok('swarm', 'merge-worktrees', 't', '--squash');
  expect(lab.git('diff', '--name-only', 'HEAD^', 'HEAD').split('\n')).toEqual(['first', 'more', 'second']);
});
