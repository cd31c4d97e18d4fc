import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Hono } from 'hono';
import { THEME_CSS } from '../reports/theme.ts';
import { ENTRY } from '../system/shim.ts';

/** Where the build puts the page's bundle. */
const FOLDER = join(dirname(ENTRY), 'web');

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 20 20"><rect y="2" width="20" height="4" rx="2" fill="#3b7be0"/><rect y="8" width="13" height="4" rx="2" fill="#f0a91e"/><rect y="14" width="17" height="4" rx="2" fill="#2f9e63"/></svg>`;

export function serveAssets(app: Hono): void {
  app.on('GET', ['/icon.svg', '/favicon.ico'], (c) => c.body(ICON, 200, { 'Content-Type': 'image/svg+xml' }));
  app.get('/theme.css', (c) => c.body(THEME_CSS, 200, { 'Content-Type': 'text/css' }));
  // They are read now, since an upgrade removes them, or puts there a page that was written for another server.
  for (const name of readdirSync(FOLDER).filter((each) => /\.(js|css)$/.test(each))) {
    const content = readFileSync(join(FOLDER, name), 'utf8');
    const type = `text/${name.endsWith('.js') ? 'javascript' : 'css'}; charset=utf-8`;
    app.get(`/${name}`, (c) => c.body(content, 200, { 'Content-Type': type }));
  }
}
