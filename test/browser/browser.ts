import { type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import { onTestFinished } from 'vitest';
import { findProgram } from '../../src/system/environment.ts';

/** A page in real Chromium, with every error and policy violation that it reports and every address that it asks for. */
export async function openPage(options: BrowserContextOptions = {}) {
  const executablePath =
    process.env.CHROMIUM ??
    ['chromium', 'chromium-browser', 'google-chrome'].map((name) => findProgram(name)).find(Boolean);
  if (!executablePath) throw new Error('these tests need Chromium: put it on PATH, or name it in CHROMIUM');
  const browser = await chromium.launch({
    executablePath,
    args: ['--disable-gpu', '--disable-quic', '--disable-sync'],
  });
  onTestFinished(() => browser.close());
  const context = await browser.newContext({ viewport: { width: 1280, height: 900 }, ...options });
  const page = await context.newPage();
  context.setDefaultTimeout(60_000);
  const errors: string[] = [];
  const requests: string[] = [];
  page.on('pageerror', (error) => errors.push(error.message));
  page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
  page.on('request', (request) => requests.push(request.url()));
  return { page, errors, requests };
}

export const PHONE = { viewport: { width: 390, height: 780 }, hasTouch: true, isMobile: true };

/** With `SHOTS` set to a folder, saves the page there in light and in dark, to be looked at. */
export async function shoot(page: Page, name: string) {
  if (!process.env.SHOTS) return;
  // Buttons are grey for a moment after they change.
  await page.waitForTimeout(800);
  for (const colorScheme of ['dark', 'light'] as const) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: `${process.env.SHOTS}/${name}-${page.viewportSize()?.width}-${colorScheme}.png` });
  }
}
