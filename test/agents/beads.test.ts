import { expect, test } from 'vitest';
import { openTracker, REAL_BD } from '../support/beads.ts';
import { openLab } from '../support/lab.ts';
import { ending, workers } from '../support/workers.ts';

test.runIf(REAL_BD)(
  'a 60-task epic on real bd is done once over, in order, and finalized only at its end',
  async () => {
    const { script, briefs } = workers();
    const lab = await openLab({ script });
    const { add, bd, swarm, epic } = await openTracker(lab);
    // Six chains that cross. With more than 50 beads, a list that bd cuts short would look finished too soon.
    const ids: string[] = [];
    const after = (n) => [n - 6, ...(n % 6 > 0 ? [n - 7] : [])].filter((earlier) => earlier >= 0);
    for (let n = 0; n < 60; n++)
      ids.push(await add(`f${n}`, ...(n < 6 ? [] : [`--deps=${after(n).map((each) => ids[each])}`])));
    await swarm('--agents', '4', '--verify', 'end', '--verify-cmd', 'test $(ls f* | wc -l) = 60');

    expect(await ending(lab, '14m')).toMatchObject({
      status: 0,
      report: { verify_status: 'pass', total_commits: '60' },
    });
    expect(briefs.toSorted()).toEqual(ids.map((_, n) => `f${n}`).toSorted());
    const journal = await lab.journal();
    const at = (event, n) => journal.findIndex((entry) => entry.event === event && entry.detail?.task === ids[n]);
    for (const n of ids.keys())
      for (const earlier of after(n)) expect(at('task-started', n)).toBeGreaterThan(at('task-done', earlier));
    expect(journal.filter(({ event }) => event === 'finalized')).toHaveLength(1);
    expect(await bd('swarm', 'status', epic)).toMatchObject({ total_issues: 60, progress_percent: 100 });
  },
  900_000,
);
