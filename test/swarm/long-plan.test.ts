import { expect, test } from 'vitest';
import { Context } from '../../src/agents/context.ts';
import { markHome } from '../../src/store/sharing.ts';
import { addTasks, getTask } from '../../src/store/tasks.ts';
import { getTeam, updateTeam } from '../../src/store/teams.ts';
import { verifyAttempt } from '../../src/swarm/gates/accept.ts';
import { finishTask } from '../../src/swarm/gates/done.ts';
import { readTeam } from '../../src/swarm/tasks/snapshot.ts';
import { decideTeam } from '../../src/swarm/team/decide/decide.ts';
import { readSituation } from '../../src/swarm/team/decide/situation.ts';
import { claimTasks, startAttempt } from '../../src/swarm/team/dispatch.ts';
import { workspaceOf } from '../../src/swarm/workspace/index.ts';
import { dropPassedRefs } from '../../src/swarm/workspace/passed-refs.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { stepTeam, storeTeam } from '../support/stored-team.ts';

test('a hand-over in the middle of 2,000 tasks reads fewer than 200 rows', async () => {
  const lab = await openQuickLab();
  const team = await stepTeam(lab, [], { workers: 1 });
  const base = lab.git('rev-parse', 'HEAD');
  const chain = Array.from({ length: 2000 }, (_, id) => ({ id: `${id}`, after: id > 0 ? [`${id - 1}`] : [] }));
  await addTasks(
    lab.db,
    't',
    chain.map((task, id) => ({ ...task, title: 'Step', description: '', status: id < 1000 ? 'done' : 'open' })),
  );
  await lab.db.updateTable('tasks').set({ commit: base }).where('status', '=', 'done').execute();
  const ended = { team: 't', agent: 't-agent-1', phase: 'ended', outcome: 'done', startCommit: base, rejections: 0 };
  const past = chain.slice(0, 1000).map(({ id }) => ({ ...ended, task: id, excusedMs: 0, startedAt: 1, endedAt: 2 }));
  await lab.db.insertInto('attempts').values(past).execute();
  await team.setWorkers({ wanted: 'running', state: 'idle' });

  let rows = 0;
  const counting = () => {
    const db = lab.db.withPlugin({
      transformQuery: ({ node }) => node,
      async transformResult({ result }) {
        rows += result.rows.length;
        return result;
      },
    });
    return new Context(lab.home, markHome(db, lab.home), team.ctx.config, null);
  };
  const watchdog = counting();
  const decide = async () => decideTeam(await readSituation(watchdog, await readTeam(watchdog.db, 't')), Date.now());
  await decide();
  expect(rows).toBeGreaterThan(3000);

  rows = 0;
  await claimTasks(watchdog, 't', 1, () => true);
  await startAttempt(watchdog, await getTeam(lab.db, 't'), (await team.attempts())[0]);
  await decide();
  team.commit(1, { file: 'text' });
  // Like a command, it has kept nothing.
  await finishTask(counting(), { team: 't', id: '1000' }, {});
  await verifyAttempt(watchdog, (await team.attempts())[0]);
  await decide();
  expect((await getTask(lab.db, 't', '1000')).status).toBe('done');
  expect(rows).toBeLessThan(200);
});

test('the refs of commits that the accepted work has passed are dropped, and no others', async () => {
  const lab = await openQuickLab();
  const { ctx, commit } = await storeTeam(lab, { workers: 1 });
  const publish = async () => workspaceOf(await getTeam(lab.db, 't')).publish(ctx, await getTeam(lab.db, 't'));
  const hold = (name: string, id: string) => lab.git('update-ref', `refs/drover/t/${name}`, id);
  const refs = () =>
    lab.git('for-each-ref', '--format=%(refname:lstrip=3)', 'refs/drover/t/[ak]*', 'refs/drover/t/kept');
  const child = (parent: string, message: string) => lab.git('commit-tree', '-p', parent, '-m', message, 'HEAD^{tree}');
  const first = commit(1, { file: 'one' });
  await publish();
  const second = child(first, 'Second');
  const [accepted, rejected] = [child(second, 'Accepted'), child(second, 'Rejected')];
  for (let id = 1; id <= 20; id++) hold(`attempt-${id}`, second);
  for (const id of [second, rejected]) hold(`kept/${id}`, id);
  hold('kept/stash', second);
  hold('attempt-21', rejected);
  await updateTeam(lab.db, 't', { accepted });

  const all = refs();
  await dropPassedRefs(await getTeam(lab.db, 't'));
  expect(refs(), 'nothing holds the accepted work yet').toBe(all);
  hold('attempt-22', accepted);
  await dropPassedRefs(await getTeam(lab.db, 't'));
  const left = ['attempt-21', 'attempt-22', `kept/${first}`, `kept/${rejected}`, 'kept/stash'];
  expect(refs().split('\n')).toEqual(left.toSorted());

  // A branch that came to a commit just as its ref was dropped is still drover's to move.
  lab.git('update-ref', 'refs/heads/t-agent-1', second);
  const next = commit(1, { file: 'two' });
  await publish();
  expect(lab.git('rev-parse', 't-agent-1')).toBe(next);
});
