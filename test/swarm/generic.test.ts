import { expect, test } from 'vitest';
import { openQuickLab } from '../support/quick-lab.ts';
import { ending } from '../support/workers.ts';

// It knows only what it has just been sent, and dies the first time that it is given the task "crash".
const WORKER = `
const { execSync } = require('node:child_process');
const { existsSync, writeFileSync } = require('node:fs');
console.log('ready');
require('node:readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const id = /Task (\\w+): /.exec(line)?.[1];
  if (!id) return;
  const mark = process.env.HOME + '/crashed';
  if (id === 'crash' && !existsSync(mark)) {
    writeFileSync(mark, '');
    process.exit(9);
  }
  execSync('drover task sync && touch $T && git add $T && git commit -qm $T && drover task done', {
    env: { ...process.env, T: id },
  });
});
`;

test('a generic worker that crashes is sent its task again, and finishes the plan', { tags: 'long' }, async () => {
  const lab = await openQuickLab({ timings: { remind: '1m' } });
  const program = [process.execPath, lab.write('../worker.cjs', WORKER)];
  const flags = ['--no-leader', '--agents', '1', '--provider', 'generic', '--verify-cmd', 'true'];
  await lab.swarm('- [ ] crash: First\n- [ ] next: Second (after: crash)', ...flags, '--', ...program);
  const { status, report } = await ending(lab);
  expect([status, lab.git('ls-tree', '--name-only', report.result_commit)]).toEqual([0, 'crash\nnext']);
  expect(report.watchdog.map(({ event }) => event)).toContain('revive');
});
