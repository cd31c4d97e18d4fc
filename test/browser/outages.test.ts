import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test } from 'vitest';
import { ENTRY } from '../../src/system/shim.ts';
import { eventually } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { openPage, shoot } from './browser.ts';

/** The agent "api" at a dialog, and a page that shows it. */
async function openAtDialog() {
  const lab = await openQuickLab();
  const web = spawn(process.execPath, [ENTRY, 'web', '--port', '0'], { env: lab.env });
  onTestFinished(() => void web.kill('SIGKILL'));
  const [[address], { page }] = await Promise.all([
    once(createInterface(web.stdout), 'line'),
    openPage(),
    lab.spawn('api'),
  ]);
  await lab.ok('send', 'api', 'RUN:touch first');
  await page.clock.install();
  await page.goto(address);
  const alert = (text: string) => page.getByRole('alert').filter({ hasText: text });
  const mail = async () => (await lab.json('inbox', 'api')).map(({ text }) => text);
  return { lab, web, address, page, alert, mail, yes: page.getByRole('button', { name: 'Yes' }) };
}

test('an action works with many tabs open, runs once, and says when it is refused', async () => {
  const { lab, address, page, alert, mail, yes } = await openAtDialog();
  expect((await lab.journalled('blocked')).detail).toMatchObject({ choices: ['Yes', 'No'] });
  const tabs = [];
  while (tabs.length < 6) {
    const tab = await page.context().newPage();
    await tab.goto(address);
    await tab.getByText('touch first').first().waitFor();
    tabs.push(tab);
  }
  await yes.click();
  await eventually(() => expect(lab.read('first')).toBe(''));
  for (const tab of tabs) await tab.close();

  // Someone else answers first, so the card has gone by the time of the refusal.
  await lab.ok('send', 'api', 'RUN:touch second');
  await page.getByLabel('Needs you').getByText('touch second').waitFor();
  await page.route('**/answer', async (route) => {
    await lab.ok('answer', 'api', 'No');
    await page.getByText('Nothing needs you.').waitFor();
    await route.continue();
  });
  await yes.click();
  await alert('is not at a dialog, so nothing was pressed').waitFor();
  await shoot(page, 'refused');
  await page.getByRole('button', { name: 'Dismiss' }).click();

  // The message arrives, and its reply is lost.
  await page.route('**/messages', (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await page.locator('[data-agent=api]').click();
  const screen = page.locator('.screen');
  await screen.getByText('refused').dblclick({ position: { x: 40, y: 6 } });
  const selected = await page.evaluate('getSelection().toString()');
  expect(selected).toMatch(/^\w+$/);
  await lab.ok('send', 'api', 'SAY:moved on');
  await page.locator('.mail summary', { hasText: 'moved on' }).getByText('delivered').waitFor();
  expect(await page.evaluate('getSelection().toString()')).toBe(selected);
  await shoot(page, 'selected');
  await page.getByLabel('Message api').click();
  await screen.getByText('moved on').first().waitFor();
  await page.keyboard.type('SAY:once\n');
  await eventually(async () => expect(await page.getByLabel('Message api').inputValue()).toBe(''));
  expect((await mail()).filter((text) => text === 'SAY:once')).toHaveLength(1);
  expect(await page.getByRole('alert').count()).toBe(0);
});

test('every screen says when it is stale, and what was held up never runs', async () => {
  const { lab, web, page, alert, mail, yes } = await openAtDialog();
  const spawnedAt = Date.now();
  await lab.spawn('doomed');
  await page.locator('[data-agent=api]').click();
  const panel = page.getByRole('dialog');
  const { pid } = (await lab.json('status')).watchdog;
  process.kill(pid, 'SIGSTOP');
  const doubted = panel.getByRole('alert').getByText('The watchdog is not responding');
  await doubted.waitFor({ timeout: 20_000 }).finally(() => process.kill(pid, 'SIGCONT'));
  await doubted.waitFor({ state: 'detached' });
  await lab.ok('watchdog', 'stop');
  await panel.getByRole('alert').getByText('The watchdog is not running').waitFor();
  expect(await panel.locator('.state').innerText()).toBe('blocked');
  await lab.kill('doomed');
  const killedAt = Date.now();

  // The answer is at the server's door when that is suspended. The message does not get so far.
  await page.route('**/answer', (route) => web.kill('SIGSTOP') && route.continue());
  await Promise.all([panel.getByRole('button', { name: 'Yes' }).click(), page.waitForRequest('**/answer')]);
  await page.getByLabel('Message api').fill('SAY:late');
  await page.getByRole('button', { name: 'Send' }).click();
  await panel.getByText('this page is out of date').waitFor({ timeout: 10_000 });
  await alert('Answer to api: drover has not replied yet').waitFor();
  await alert('Message to api: drover cannot be reached, so this was not sent').waitFor();
  await shoot(page, 'stale-panel');
  web.kill('SIGCONT');
  await alert('Answer to api: it reached drover too late, so nothing was done').waitFor();
  expect(await page.getByLabel('Message api').inputValue()).toBe('SAY:late');
  await page.keyboard.press('Escape');

  await page.getByLabel('Needs you').getByText('doomed is down').waitFor();
  const age = page.locator('[data-agent=doomed] time');
  await eventually(async () => expect(Number.parseInt(await age.innerText(), 10)).toBeGreaterThanOrEqual(5));
  const { since } = (await lab.json('status')).agents.find(({ name }) => name === 'doomed');
  // Where tmux misses a death, its time is the last at which the agent was seen alive.
  expect(Date.parse(since)).toBeGreaterThan(spawnedAt);
  expect(Date.parse(since)).toBeLessThanOrEqual(killedAt + 2000);
  await yes.waitFor();
  expect([await mail(), lab.git('status', '--short')]).toEqual([['RUN:touch first'], '']);
  while (await page.getByRole('button', { name: 'Dismiss' }).count())
    await page.getByRole('button', { name: 'Dismiss' }).first().click();
  await shoot(page, 'no-watchdog');

  web.kill();
  await alert('this page is out of date').waitFor();
  const frozen = await age.innerText();
  await page.clock.fastForward('10:00');
  await eventually(async () => expect(await page.title()).toBe('(stale) drover'));
  expect(await age.innerText()).toBe(frozen);
  await shoot(page, 'stale');
});
