import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { getTask, listTasks } from '../../../src/store/tasks.ts';
import { getTeam } from '../../../src/store/teams.ts';
import { finalizeIfEnded } from '../../../src/swarm/finish/finalize.ts';
import { followPullRequest } from '../../../src/swarm/finish/pull-request/follow.ts';
import { verifyBase } from '../../../src/swarm/gates/baseline.ts';
import { handIn } from '../hand-in.ts';
import { openQuickLab } from '../quick-lab.ts';
import { whileWatched } from '../rounds.ts';
import { stepTeam } from '../stored-team.ts';
import { openGitHub } from './index.ts';
import { servePulls } from './pulls.ts';

/** A stored team with the finished task "a", and a stand-in GitHub. The test fails if drover oversteps there. */
export async function openPullTeam({ settings = {}, config = {}, fork = false } = {}) {
  const lab = await openQuickLab(config);
  const github = await openGitHub(lab);
  const origin = fork ? github.fork() : github.repository;
  const served = servePulls(lab, github);
  onTestFinished(() => expect(served.overreach()).toEqual([]));
  const team = await stepTeam(lab, ['a'], { workers: 1, verify: 'each', ...settings });
  const { ctx } = team;
  const stored = () => getTeam(lab.db, 't');
  const baseline = async () => (await stored()).baseline ?? verifyBase(ctx, await stored());
  /** The worker does the next task, through the gates. */
  const work = async (id: string, script: string) => {
    await baseline();
    await team.begin();
    await lab.drover(['task', 'sync', id, '--team', 't']);
    team.shell(1, `${script}\ngit add -A; git commit -qm 'Do ${id}'`);
    expect(await handIn(lab, id)).toMatchObject({ status: 'done' });
    await team.stop();
  };
  await work('a', 'echo a > a');
  return {
    ...team,
    ...served,
    github,
    origin,
    stored,
    work,
    poll: async () => followPullRequest(ctx, await stored()),
    /** The watchdog's report, if one is owed. */
    settle: async () => {
      await baseline();
      await whileWatched(ctx, () => finalizeIfEnded(ctx, 't'));
      return (await stored()).verdict;
    },
    taskOf: (id: string) => getTask(lab.db, 't', id),
    newTasks: async () => (await listTasks(lab.db, 't')).slice(1),
    alerts: async () => (await lab.journal()).filter(({ alert, event }) => alert && event !== 'finalized'),
    /** Someone else runs this in a clone of the branch, and pushes. Returns the new tip. */
    pushTo(branch: string, script: string, repository = origin): string {
      const dir = join(lab.dir, `other-${github.calls.length}-${branch}`);
      lab.git('clone', '--quiet', '--branch', branch, repository.dir, dir);
      const commit = 'git add -A; git -c user.name=Other -c user.email=other@example.invalid commit -qm Theirs';
      return team.shell(1, `cd '${dir}'; ${script}\n${commit}; git push -qf; git rev-parse HEAD`);
    },
  };
}
