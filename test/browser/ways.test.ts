import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { startDashboard } from '../../src/drill/demo/demo.ts';
import { getAgent } from '../../src/store/agents.ts';
import { updateHost } from '../../src/store/hosts.ts';
import { addMessage } from '../../src/store/messages.ts';
import { addTasks, updateTask } from '../../src/store/tasks.ts';
import { pathTo } from '../../src/system/links.ts';
import { eventually, openLab } from '../support/lab.ts';
import { seedNight } from '../support/night.ts';
import { openPage, PHONE, shoot } from './browser.ts';

const QUESTION = `${'The sandbox has two accounts, and the plan names neither of them. '.repeat(6)}\nWhich test key should it use?`;
const ODD_ID = 'a.b/c #1&x';

/** 66 tasks, one of them blocked, and 60 messages for "docs". */
async function openNight(options = {}) {
  const lab = await openLab();
  await seedNight(lab);
  const title = (index) => `Move export job ${index} of the old ledger to the new queue, and keep its retries`;
  const ids = Array.from({ length: 56 }, (_, index) => (index === 0 ? ODD_ID : `job-${index}`));
  const tasks = ids.map((id, index) => ({ id, title: title(index), description: '', after: [], status: 'open' }));
  await addTasks(lab.db, 'billing', tasks);
  await updateTask(lab.db, 'billing', 'stripe', { reason: QUESTION });
  const docs = await getAgent(lab.db, 'docs');
  for (let index = 0; index < 60; index++)
    await addMessage(lab.db, docs, {
      sender: 'user',
      type: 'message',
      text: `Mail ${index}: ${QUESTION} End ${index}.`,
    });
  const [address, opened] = await Promise.all([startDashboard(lab), openPage(options)]);
  return { lab, address, ...opened };
}

test('on a phone, a card leads to its task in one tap, and tasks, mail and the report are in reach', async () => {
  const { lab, address, page, errors } = await openNight(PHONE);
  await page.goto(address);
  const card = page.getByRole('listitem').filter({ hasText: 'Task stripe is blocked' });
  expect(await card.innerText()).toContain(QUESTION);
  await shoot(page, 'overview');
  await card.tap();
  const question = await page.getByRole('dialog').getByText('Which test key').boundingBox();
  expect(question.y + question.height).toBeLessThan(PHONE.viewport.height);
  await shoot(page, 'task');
  await page.goBack();
  await page.getByLabel('Filter tasks').fill('BLOCKED card');
  expect(await page.locator('.task').allInnerTexts()).toEqual([expect.stringContaining('Take card payments')]);
  await eventually(async () =>
    expect((await page.locator('.task').boundingBox()).y).toBeLessThan(PHONE.viewport.height),
  );
  await shoot(page, 'filter');

  await page.locator('[data-agent=docs]').tap();
  const older = page.getByRole('button', { name: 'Show older mail' });
  await older.tap();
  await page.getByText('Mail 10:').waitFor();
  await older.tap();
  await page.getByText('Mail 0:').tap();
  await page.getByText('End 0.').waitFor();
  expect(await older.count()).toBe(0);
  await page.getByLabel('Message docs').pressSequentially('one\ntwo');
  await shoot(page, 'mail');
  await updateHost(lab.db, lab.home.host, { mode: 'stopped' });
  await page.getByRole('button', { name: 'Send' }).tap();
  await eventually(async () => expect((await lab.json('inbox', 'docs')).at(-1).text).toBe('one\ntwo'));
  await page.getByRole('button', { name: 'Close' }).tap();

  await page.getByRole('link', { name: 'Report' }).tap();
  await page.getByRole('link', { name: '7d' }).tap();
  await page.locator('[aria-current=true]', { hasText: '7d' }).waitFor();
  await page.getByRole('link', { name: 'drover', exact: true }).waitFor();
  await shoot(page, 'report');
  expect([errors, await page.evaluate('document.documentElement.scrollWidth')]).toEqual([[], PHONE.viewport.width]);
  for (const [path, text] of [
    ['/nothing', 'no such page'],
    ['/report?since=<b>', 'not "<b>"'],
  ]) {
    await page.goto(new URL(path, address).href);
    await page.getByRole('alert').getByText(text).waitFor();
  }
  await shoot(page, 'report-error');
  await page.getByRole('link', { name: 'Dashboard' }).tap();
  await card.waitFor();
});

test('a link survives signing in, a draft survives closing, and Back and focus behave', async () => {
  const { address, page } = await openNight();
  const { origin } = new URL(address);
  const link = origin + pathTo({ team: 'billing', task: ODD_ID });
  const panel = page.getByRole('dialog');
  const opensTask = () => panel.getByRole('heading', { name: `${ODD_ID}: Move` }).waitFor();
  const signIn = async (text: string) => {
    await page.getByLabel('Address or token').fill(text);
    await page.keyboard.press('Enter');
  };
  await page.goto(link);
  await signIn('wrong');
  await page.getByText('That is not the token').waitFor();
  await shoot(page, 'sign-in');
  await signIn(address);
  await opensTask();
  await shoot(page, 'task');

  // The printed address is opened in its place.
  await page.evaluate('localStorage.clear()');
  await page.reload();
  await page.getByLabel('Address or token').waitFor();
  await page.goto(address);
  await opensTask();

  // An old address signs nobody out.
  await page.goto(`${origin}/?token=${'x'.repeat(32)}`);
  await page.getByLabel('Team billing').waitFor();

  // Another server on this host, such as a worker's, is sent nothing and can read nothing.
  const received = [];
  const other = createServer(({ headers }, reply) => {
    received.push(JSON.stringify(headers));
    reply.setHeader('content-type', 'text/html').end(`<a href="${link}">Open</a>`);
  });
  await once(other.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void other.close().closeAllConnections());
  await page.evaluate((to) => location.assign(to), `http://127.0.0.1:${other.address().port}/`);
  await page.getByText('Open', { exact: true }).waitFor();
  expect([await page.context().cookies(), await page.evaluate('localStorage.length')]).toEqual([[], 0]);
  expect(received.join()).not.toContain(new URL(address).searchParams.get('token'));

  // A link from elsewhere, as in a notification, opens its item.
  await page.goto('about:blank');
  await page.setContent(`<a href="${link}">Open</a>`);
  await page.getByText('Open').click();
  await opensTask();
  expect(page.url()).toBe(link);
  await page.keyboard.press('Escape');
  await page.waitForURL(`${origin}/`);
  await shoot(page, 'overview');

  const row = page.locator('[data-agent=docs]');
  const box = page.getByLabel('Message docs');
  const focused = () => page.evaluate('document.activeElement.dataset.agent ?? document.activeElement.tagName');
  await row.press('Enter');
  await box.waitFor();
  expect(await focused()).toBe('H2');
  await box.fill('half a thought');
  await box.hover();
  await page.mouse.down();
  await page.mouse.move(20, 400);
  await page.mouse.up();
  expect(await panel.evaluate((dialog) => dialog.open)).toBe(true);
  const closers = [() => page.keyboard.press('Escape'), () => page.mouse.click(20, 400), () => page.goBack()];
  for (const close of closers) {
    await close();
    await page.locator('dialog').waitFor({ state: 'detached' });
    expect([page.url(), await focused()]).toEqual([`${origin}/`, 'docs']);
    await page.keyboard.press('Enter');
    expect(await box.inputValue()).toBe('half a thought');
  }
  await page.reload();
  expect(await box.inputValue()).toBe('half a thought');
  await page.getByRole('button', { name: 'Close' }).click();
  await page.waitForURL(`${origin}/`);
  await page.getByRole('link', { name: 'Report' }).click();
  await page.getByText('drover report ·').waitFor();
  await shoot(page, 'report');
  await page.goBack();
  // However often a panel was opened, one more step leaves the dashboard.
  await page.goBack();
  expect(page.url()).toBe('about:blank');

  await page.goto(origin + pathTo({ team: 'billing' }));
  await eventually(async () => expect((await page.getByLabel('Team billing').boundingBox()).y).toBeLessThan(300));
  await shoot(page, 'team');
  await page.goto(origin + pathTo({ agent: 'nobody' }));
  await panel.getByText('There is no agent of this name').waitFor();

  // Chromium takes every name under localhost for this machine.
  expect((await page.goto(origin.replace('127.0.0.1', 'box.localhost'))).status()).toBe(403);
  await page.getByText('drover web --allow-host box.localhost').waitFor();
  await shoot(page, 'wrong-host');
});
