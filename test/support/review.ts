import { verifyAttempt } from '../../src/swarm/gates/accept.ts';
import { type DoneOptions, finishTask } from '../../src/swarm/gates/done.ts';
import { blockTask } from '../../src/swarm/team/planning.ts';
import { openMorning } from './morning.ts';

const TAX = `export function taxOn(cents, region) {
  const rate = RATES[region];
  if (rate === undefined) throw new RangeError("no tax rate is known for the region " + region);
  return Math.round(cents * rate);
}`;

/** A night's work as the real gates leave it: a plain task, one that was sent back, a changed test and a question. */
export async function openNight(taint = '') {
  const morning = await openMorning({ verify: 'each' });
  const { ctx, asWorker, task, begin, sync, edit, attempts } = morning;
  const start = async (id: string, title: string, description = '') => {
    await task(id, { title, description });
    await begin();
    await sync(id);
  };
  const handIn = async (id: string, script: string, options: DoneOptions = {}) => {
    await edit(id, script);
    await finishTask(asWorker, { id }, options);
    for (const attempt of await attempts()) await verifyAttempt(ctx, attempt);
  };
  await start('docs', 'Describe the billing cycle');
  await handIn('docs', 'echo "Invoices are sent monthly." > NOTES.md', { summary: 'Wrote it down.' });

  await start(
    'tax',
    'Work out tax by region',
    `Work out the tax on an invoice.\nAn unknown region is an error.${taint}`,
  );
  await handIn('tax', `echo 'echo "FAIL: 19% of 100 is not 18"; exit 1' > tax.test.sh`);
  const summary = `Added taxOn, with a test. All tests pass.${taint}`;
  await handIn('tax', `echo 'test -e tax.js' > tax.test.sh; cat > tax.js <<'END'\n${TAX}\nEND`, { summary });

  await start('rename', 'Call lines "rows"');
  const declared = { summary: 'Renamed the file, and the test with it.', changesTests: 'the file has a new name' };
  await handIn('rename', 'git rm -q lines; echo "id,total" > rows; echo "test -e rows" > base.test.sh', declared);

  await task('stripe', { title: 'Take card payments' });
  await blockTask(ctx, { id: 'stripe' }, 'Which test key should the sandbox use?');
  await morning.stop();
  return morning;
}
