import { join } from 'node:path';
import { listAttempts } from '../src/store/tasks.ts';
import { writeWhole } from '../src/system/files.ts';
import { commitSteps, workerScript } from '../src/testkit/model/worker.ts';
import type { Result } from './measure.ts';
import { withRig } from './rig.ts';

const [TASKS, WORKERS, WIDTH] = [60, 8, 6];

interface Step {
  seconds: number;
  after: number[];
}

/** Ten layers of six tasks, which take 1 to 4 seconds. Each comes after two of the layer before. */
const PLAN = Array.from({ length: TASKS }, (_, id): Step => {
  const layerBefore = id - (id % WIDTH) - WIDTH;
  const after = layerBefore < 0 ? [] : [id - WIDTH, layerBefore + ((id + 1) % WIDTH)];
  return { seconds: 1 + ((id * 7) % 11) * 0.3, after };
});

/** How long a plan takes with workers to spare, against the least that its dependencies allow. */
export function criticalPath(): Promise<Result[]> {
  const script = workerScript((id) => [
    `sleep ${PLAN[Number(id.slice(1))]?.seconds}`,
    ...commitSteps(`Do ${id}`, { [id]: id }),
  ]);
  return withRig(async (rig) => {
    const plan = join(rig.dir, 'plan.md');
    const line = ({ after }: Step, id: number): string =>
      `- [ ] t${id}: Step ${id}${after.length > 0 ? ` (after: ${after.map((each) => `t${each}`).join(', ')})` : ''}`;
    writeWhole(plan, PLAN.map(line).join('\n'));
    const flags = ['--provider', 'scripted', '--isolation', 'worktree', '--verify-cmd', 'true'];
    await rig.ok('swarm', 'create', '--plan', plan, '--name', 't', '--agents', `${WORKERS}`, ...flags);
    await rig.ok('swarm', 'wait', 't');

    const attempts = await listAttempts(rig.db, 't');
    const took = (Math.max(...attempts.map(({ endedAt }) => endedAt ?? 0)) - (attempts[0]?.startedAt ?? 0)) / 1000;
    const ends: number[] = [];
    for (const { seconds, after } of PLAN) ends.push(seconds + Math.max(0, ...after.map((id) => ends[id] ?? 0)));
    const least = Math.max(...ends);
    const added = (took - least) / (TASKS / WIDTH);
    return [
      {
        measure: `A plan of ${TASKS} tasks with ${WORKERS} workers, against its critical path`,
        value: `${Math.round(took)} s against ${Math.round(least)} s: ${added.toFixed(1)} s more for each task on that path`,
      },
    ];
  }, script);
}
