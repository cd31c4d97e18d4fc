import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startDashboard } from '../../src/drill/demo/demo.ts';
import { ENTRY } from '../../src/system/shim.ts';
import { eventually, openLab } from '../support/lab.ts';
import { HOSTILE, seedCrowd, seedNight } from '../support/night.ts';
import { openPage, shoot } from './browser.ts';

const COMMAND = /drover (swarm|task|spawn|watchdog|answer|restart|attach) /;

test('the page follows an agent with no reload, sends it a message and answers its dialog', async () => {
  const lab = await openLab();
  const address = await startDashboard(lab);
  const { page, errors, requests } = await openPage();
  await page.goto(address);
  await page.getByText('No agents yet').waitFor();
  expect(page.url()).not.toContain('token');

  await lab.spawn('api');
  const row = page.locator('[data-agent=api]');
  await row.getByText('idle', { exact: true }).click();
  await page.getByLabel('Message api').fill('RUN:touch approved');
  await page.getByRole('button', { name: 'Send' }).click();
  await page.locator('.mail').getByText('delivered').waitFor();
  await page.locator('.screen').getByText('Run this command?').waitFor();
  await page.getByRole('button', { name: 'Close' }).click();
  await row.getByText('blocked', { exact: true }).waitFor();
  await eventually(async () => expect(await page.title()).toBe('(1) drover'));

  const needs = page.getByLabel('Needs you');
  await needs.getByText('touch approved').waitFor();
  await needs.getByRole('button', { name: 'Yes' }).click();
  await page.getByText('Nothing needs you.').waitFor();
  await eventually(() => expect(existsSync(join(lab.repo, 'approved'))).toBe(true));

  await lab.ok('send', 'api', 'SAY:The tests pass. Should I also update the changelog?');
  await needs.getByText('Should I also update the changelog?').waitFor();
  await shoot(page, 'question');
  await needs.getByRole('link', { name: 'Reply' }).click();
  await page.locator('.callout').getByText('Should I also update the changelog?').waitFor();
  await shoot(page, 'question-opened');
  await page.getByLabel('Message api').fill('SAY:Done.');
  await page.keyboard.press('Enter');
  await page.getByText('Nothing needs you.').waitFor();
  await page.keyboard.press('Escape');

  await lab.kill('api');
  await page
    .getByLabel('Interventions')
    .getByRole('listitem')
    .filter({ hasText: 'revive' })
    .getByText('worked')
    .waitFor();
  expect(errors).toEqual([]);
  expect(requests.filter((url) => url.includes('token'))).toEqual([address]);
  expect(requests.filter((url) => !url.startsWith(new URL(address).origin))).toEqual([]);
});

test('a click on a dialog that has since been replaced is refused', async () => {
  const lab = await openLab();
  await lab.spawn('api');
  await lab.ok('send', 'api', 'RUN:touch first');
  const address = await startDashboard(lab);
  const { page } = await openPage();
  await page.goto(address);
  const yes = page.getByRole('button', { name: 'Yes' });
  await yes.waitFor();
  // This stands for a slow network: the page hears no more.
  await new Promise((resolve) => page.route('**/api/news?*', resolve));

  await lab.ok('answer', 'api', 'No');
  await lab.ok('send', 'api', 'RUN:touch second');
  await eventually(async () => expect(await lab.screen('api')).toMatch(/Run this command\?\n.*touch second/));
  await yes.click();
  await page.getByRole('alert').getByText('is no longer at that dialog').waitFor();
  expect(await lab.screen('api')).toMatch(/Run this command\?\n.*touch second/);
  expect(lab.git('status', '--short')).toBe('');
});

test('a dialog that asks for text has a field for it', async () => {
  const lab = await openLab();
  const program = lab.write('asks', '#!/bin/bash\nread -rp "Username: " name; echo "$name" > got; sleep 600\n', 0o755);
  await lab.ok('spawn', 'api', '--provider', 'generic', '--detach', '--', program);
  const { page } = await openPage();
  await page.goto(await startDashboard(lab));
  await page.getByLabel('Your answer').fill('deploy bot');
  await page.getByRole('button', { name: 'Answer', exact: true }).click();
  await eventually(() => expect(lab.read('got')).toBe('deploy bot\n'));
});

test('hostile titles, messages and screens stay text, and a crowd fits a phone', async () => {
  const lab = await openLab();
  await seedNight(lab, HOSTILE);
  await seedCrowd(lab.db, 200);
  const script = 'printf "\\033[38;2;250;120;10morange\\033[0m %s" "$0"; cat';
  await lab.ok(
    'spawn',
    'raw',
    '--provider',
    'generic',
    '--detach',
    '--',
    'sh',
    '-c',
    script,
    HOSTILE.split('\x1b[2J')[0],
  );
  await lab.ok('hold');
  await lab.ok('send', 'raw', HOSTILE);
  // With the policy off, only the page's own care stands between the text and the browser.
  const { page, errors } = await openPage({ bypassCSP: true, viewport: { width: 360, height: 740 }, hasTouch: true });
  const isInert = async () => {
    expect(await page.locator('main script, main img, dialog script, dialog img').count()).toBe(0);
    expect(await page.evaluate('[window.pwned, document.documentElement.scrollWidth]')).toEqual([undefined, 360]);
  };
  await page.goto(await startDashboard(lab));
  await page.getByRole('button', { name: /^Add the invoice tables<script>/ }).click();
  await page.getByRole('heading', { name: /^schema: Add the invoice tables<script>/ }).waitFor();
  await isInert();
  await page.goBack();
  await page.getByLabel('Filter agents').fill('generic');
  await page.locator('[data-agent]').click();
  await page.locator('.mail').getByText('<script>window.pwned=1</script>').waitFor();
  await page.locator('.screen').getByText('<script>window.pwned=1</script>').waitFor();
  await isInert();
  await page.goBack();
  await page.getByRole('link', { name: 'Report' }).click();
  await page.getByText('schema: Add the invoice tables<script>').waitFor();
  await isInert();
  expect(errors).toEqual([]);

  const strict = await openPage();
  await strict.page.goto(`${await startDashboard(lab)}#agent=raw`);
  const orange = strict.page.locator('.screen').getByText('orange');
  expect(await orange.evaluate((element) => getComputedStyle(element).color)).toBe('rgb(250, 120, 10)');
  expect(strict.errors).toEqual([]);
});

test('demo --web shows the swarm to its report, and says so when it is gone', { timeout: 300_000 }, async () => {
  const lab = await openLab();
  const demo = spawn(process.execPath, [ENTRY, 'demo', '--web'], { env: lab.env });
  const ended = once(demo, 'exit');
  onTestFinished(async () => {
    demo.kill();
    await ended;
  });
  let output = '';
  demo.stdout.on('data', (text) => {
    output += text;
  });
  const { page, errors } = await openPage();
  await eventually(() => expect(output).toMatch(/http:\S+\n/));
  await page.goto(/http:\S+/.exec(output)[0]);
  await page.getByLabel('Team demo').getByText('ready for review').waitFor({ timeout: 240_000 });
  await page.getByLabel('Team demo').getByText('Commits:').waitFor();
  expect(await page.locator('body').innerText()).not.toMatch(COMMAND);
  await shoot(page, 'demo');
  await page.getByRole('link', { name: 'Report' }).click();
  await page.getByText('Team demo is ready for review').first().waitFor();
  expect(await page.locator('body').innerText()).not.toMatch(COMMAND);
  expect(errors).toEqual([]);

  await eventually(() => expect(output).toContain('stays until Ctrl-C'));
  demo.kill('SIGINT');
  expect(await ended).toEqual([0, null]);
  expect(output).not.toMatch(COMMAND);
  await page.getByRole('alert').getByText('out of date').waitFor();
});
