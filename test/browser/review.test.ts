import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startDashboard } from '../../src/drill/demo/demo.ts';
import { updateTask } from '../../src/store/tasks.ts';
import { changeSettings, getTeam, updateTeam } from '../../src/store/teams.ts';
import { sealPlan } from '../../src/swarm/team/plan-approval.ts';
import { noticeOf } from '../../src/watchdog/duties/notify/notice.ts';
import { openMorning } from '../support/morning.ts';
import { HOSTILE } from '../support/night.ts';
import { openNight } from '../support/review.ts';
import { openPage, PHONE, shoot } from './browser.ts';

const TAINT = process.env.SHOTS ? '' : HOSTILE;

async function openReview(options = {}, open = () => openNight(TAINT)) {
  const night = await open();
  const { page, errors } = await openPage(options);
  const press = (name: string | RegExp) => page.getByRole('dialog').getByRole('button', { name }).click();
  /** Waits for that text, and checks that nothing runs off the side. */
  const sees = async (text: string | RegExp, screenshot?: string) => {
    await page.getByText(text).locator('visible=true').first().waitFor();
    const isWide = () =>
      [...document.querySelectorAll('html, article, .decide')].some((each) => each.scrollWidth > each.clientWidth);
    expect(await page.evaluate(isWide)).toBe(false);
    if (screenshot) await shoot(page, `review-${screenshot}`);
  };
  return { ...night, page, errors, press, sees };
}

test('on a phone, a team that was shut down is reviewed and merged as one commit', async () => {
  const { lab, page, errors, press, sees, statuses } = await openReview(PHONE);
  await lab.ok('swarm', 'shutdown', 't');
  const base = lab.git('rev-parse', 'main');
  await page.goto(await startDashboard(lab));
  await sees('Team t was shut down with 1 task unfinished', '1-overview');
  await page.getByRole('link', { name: 'Team t is awaiting approval' }).click();
  await sees('Review 4 tasks', '2-list');
  await page.getByRole('link', { name: 'Review 4 tasks' }).click();
  await sees('+test -e rows', '3-approval');
  await press('Approve');
  await sees('Which test key');
  await press('Skip');
  await press('Skip');
  await sees('+export function taxOn', '4-task');
  await press('Next');
  await sees('Invoices are sent monthly');
  await press('Drop');
  await sees('reverted for good', '5-drop');
  await press(/^Drop \w{7}/);
  await page.getByText('ready for review').first().waitFor();
  await page.getByText('Dropping docs').waitFor({ state: 'detached' });
  await sees('2 of 4 tasks done');
  await press('Squash');
  await sees('lands as one commit', '6-merge');
  await press(/^Squash \w{7}/);
  await sees('Merged 1 commit into main', '7-merged');

  expect(await statuses()).toEqual({ docs: 'skipped', tax: 'done', rename: 'done', stripe: 'skipped' });
  expect(lab.git('rev-parse', 'main^')).toBe(base);
  expect(lab.git('diff', '--name-only', base, 'main').split('\n')).toEqual([
    'base.test.sh',
    'lines',
    'rows',
    'tax.js',
    'tax.test.sh',
  ]);
  expect(await page.evaluate('window.pwned')).toBeUndefined();
  expect(errors).toEqual([]);
});

test('at a desk, a task that changed is refused, a slow action is shown to its end, and a task is added', async () => {
  const { lab, page, press, sees, get } = await openReview();
  await page.goto(await startDashboard(lab));
  await sees('Task stripe is blocked', '1-overview');
  await page.getByRole('link', { name: 'Retry or skip' }).click();
  await press('Retry');
  await page.getByLabel('Your answer').fill('Use the one in the wiki');
  await updateTask(lab.db, 't', 'stripe', { reason: 'May I use the live key?' });
  await sees('This task has changed');
  await press('Retry');
  await sees('task stripe has changed since it was shown, so nothing was done', '2-refused');
  expect(await get('stripe')).toMatchObject({ status: 'blocked' });
  await press('Show it again');
  await sees('May I use the live key?');
  await press('Retry');
  await press('Retry');
  await sees('Task stripe is open again');
  expect(await get('stripe')).toMatchObject({ status: 'open', note: 'Use the one in the wiki' });

  const held = lab.write(join(lab.dir, 'held'), '');
  await changeSettings(lab.db, 't', { verifyCommand: `while test -e ${held}; do sleep 0.05; done` });
  await page.getByRole('link', { name: 'Work out tax by region' }).click();
  await sees('+export function taxOn', '3-task');
  await press('Reject');
  await page.getByLabel('What must change?').fill('Round down');
  await sees('does it again with your note', '4-reject');
  await press(/^Reject \w{7}/);
  await sees('Rejecting tax');
  await page.reload();
  await sees('Rejecting tax', '5-slow');
  rmSync(held);
  await sees('Task tax is rejected');
  expect(await get('tax')).toMatchObject({ status: 'open', note: 'Round down' });

  await press('All tasks');
  await press('Add a task');
  await page.getByLabel('Title').fill('Email each invoice');
  await press('Add it');
  await page.getByRole('link', { name: 'Email each invoice' }).waitFor();
  await sees('Task 5 is added', '6-list');

  // Where a push follows, even an approval asks first.
  await changeSettings(lab.db, 't', { autoPr: true });
  await page.reload();
  await page.getByRole('link', { name: 'Call lines "rows"' }).click();
  await press('Approve');
  await sees('drover pushes it to the branch t-result', '7-push');
  expect((await get('rename')).approval.approvedAt).toBeNull();
});

test('a plan is read whole, sent back, and approved only as it was shown', async () => {
  const opened = await openReview(PHONE, () => openMorning({ autoPr: true }));
  const { lab, ctx, task, page, press, sees } = opened;
  const source = { kind: 'goal', goal: 'Add a --config flag that reads a YAML file', approval: 'planning' } as const;
  await updateTeam(lab.db, 't', { source, sealed: false });
  const description = `Read the file, and merge it over the defaults.\nDone when: an unknown key is an error.${TAINT}`;
  await task('parser', { title: 'Parse the config file', description, terms: { verify: 'npm test -- parser' } });
  await task('flag', { title: 'Add the flag, and describe it in the help', after: ['parser'] });
  await sealPlan(ctx, 't');
  const stage = async () => (await getTeam(lab.db, 't')).source.approval;
  const address = await startDashboard(lab);
  await page.goto(address);
  await sees('The plan of team t is awaiting approval', 'plan-1-card');
  await page.getByLabel('Needs you').getByRole('link', { name: 'Review' }).tap();
  await sees('npm test -- parser', 'plan-2-whole');
  await press('Send back');
  await page.getByLabel('What must change?').fill('Give the flag a check');
  await press('Send back');
  await sees('The plan is sent back', 'plan-3-sent-back');
  expect(await stage()).toBe('planning');
  expect((await lab.journalled('plan-returned')).text).toContain('Give the flag a check');

  await sealPlan(ctx, 't');
  await page.goto('about:blank');
  await page.goto(noticeOf(await lab.journalled('plan-awaits-approval'), new URL(address).origin).link);
  await press('Approve the plan');
  await sees('drover pushes it to the branch t-result', 'plan-4-approve');
  await updateTask(lab.db, 't', 'parser', { terms: { verify: 'true \u202e# npm test' } });
  await press('Approve the plan');
  await sees('the plan of team t has changed since it was shown, so nothing was done');
  expect(await stage()).toBe('awaited');
  await press('Show it again');
  await sees('true <U+202E># npm test');
  await press('Approve the plan');
  await press('Approve the plan');
  await sees('The plan is approved', 'plan-5-approved');
  expect([await stage(), await page.evaluate('window.pwned')]).toEqual(['given', undefined]);
});
