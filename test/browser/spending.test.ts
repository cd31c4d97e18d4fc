import { expect, test } from 'vitest';
import { startDashboard } from '../../src/drill/demo/demo.ts';
import { addUsage } from '../../src/store/usage.ts';
import { openLab } from '../support/lab.ts';
import { seedNight } from '../support/night.ts';
import { request, seedSpending } from '../support/spent.ts';
import { openPage, PHONE, shoot } from './browser.ts';

test('a phone shows what each agent and team has spent as it grows, what is unknown, and the quota', async () => {
  const lab = await openLab();
  await seedNight(lab);
  await seedSpending(lab.db);
  const { page, errors } = await openPage(PHONE);
  await page.goto(await startDashboard(lab));
  const look = async (name: string, text: string) => {
    await page.getByText(text).last().scrollIntoViewIfNeeded();
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(PHONE.viewport.width);
    await shoot(page, `spending-${name}`);
  };
  await page.locator('[data-agent=billing-agent-3]').getByText('tokens unknown').waitFor();
  await look('agents', '1M tokens, cost unknown');
  await addUsage(lab.db, [request('billing-leader', { team: 'billing' })]);
  await look('team', 'at least 5M tokens, at least $5.50 · at least 25% of 20M tokens allowed');
  await page.getByText('Partial: billing-agent-3 could not be counted').waitFor();
  await page.getByLabel('Quota').getByText('five-hour unknown').waitFor();
  await look('quota', 'five-hour 62%');
  await page.locator('[data-agent=billing-agent-1]').click();
  await page.getByRole('dialog').getByText('2M tokens, about $3.50').waitFor();
  await shoot(page, 'spending-drawer');
  await page.getByRole('button', { name: 'Close' }).click();
  await page.getByRole('link', { name: 'Review', exact: true }).click();
  await page.getByRole('dialog').getByText('at least 5M tokens').waitFor();
  await shoot(page, 'spending-review');
  expect(errors).toEqual([]);
});
