import { type BrowserContextOptions, chromium } from 'playwright-core';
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
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, ...options });
  page.setDefaultTimeout(60_000);
  const errors: string[] = [];
  const requests: string[] = [];
  page.on('pageerror', (error) => errors.push(error.message));
  page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
  page.on('request', (request) => requests.push(request.url()));
  return { page, errors, requests };
}
