import { randomBytes } from 'node:crypto';
import type { Context as Exchange } from 'hono';
import { html, raw } from 'hono/html';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { PERIODS } from '../reports/activity.ts';
import type { Night } from '../reports/night/gather.ts';
import { type Markup, nightAsMarkup, REPORT_CSS } from '../reports/night/html.ts';
import { THEME_CSS } from '../reports/theme.ts';

// The documents that the server writes. Whatever is put into an `html` template is escaped.

type Page = Response | Promise<Response>;

/** It holds no data, so it needs no token. Its script signs in, and fetches what the address names. */
export function emptyPage(c: Exchange, demo: boolean): Page {
  const body = html`<noscript>This page needs JavaScript. For a report that does not: <code>drover report --format html</code></noscript>`;
  return page(c, 200, { demo, body });
}

export function reportPage(c: Exchange, night: Night): Page {
  return framed(c, 200, nightAsMarkup(night));
}

export function errorPage(c: Exchange, status: ContentfulStatusCode, message: string): Page {
  const sentence = message.charAt(0).toUpperCase() + message.slice(1);
  return framed(c, status, html`<h1>This cannot be shown</h1><p class="muted" role="alert">${sentence}</p>`);
}

/** Whether a failure is for a person to read. Scripts get JSON. */
export function wantsPage({ req }: Exchange): boolean {
  return !req.path.startsWith('/api/') && (req.header('accept')?.includes('text/html') ?? false);
}

function framed(c: Exchange, status: ContentfulStatusCode, content: Markup): Page {
  const since = c.req.query('since') ?? '24h';
  const periods = PERIODS.map(
    (each) => html`<a href="/report?since=${each}" aria-current="${String(each === since)}">${each}</a>`,
  );
  const choice = c.req.path === '/report' && html`<span class="periods">${periods}</span>`;
  const body = html`<main class="report"><nav><a href="/">← Dashboard</a>${choice}</nav>${content}</main>`;
  return page(c, status, { title: choice ? 'drover report' : 'drover', body });
}

/** Each of the dashboard's files would be refused under that name too. */
export function wrongHostPage(c: Exchange, name: string): Page {
  const body = html`<main class="report"><h1>drover does not answer to this name</h1>
<p class="muted" role="alert">If <b>${name}</b> is a proxy or tunnel of your own, start the dashboard with:</p>
<p class="card padded"><code>drover web --allow-host ${/^[\w.:[\]-]+$/.test(name) ? name : 'NAME'}</code></p></main>`;
  return page(c, 403, { alone: true, body });
}

const ALONE_CSS =
  '.report { max-width: 520px; padding-top: 18vh; overflow-wrap: anywhere; } .report p { margin-top: 12px; }';

interface Parts {
  title?: string;
  /** It loads none of the dashboard's files. */
  alone?: boolean;
  demo?: boolean;
  body: Markup;
}

function page(c: Exchange, status: ContentfulStatusCode, { title = 'drover', alone, demo, body }: Parts): Page {
  const nonce = randomBytes(16).toString('base64');
  const sources = `script-src 'self'; style-src 'self' 'nonce-${nonce}'; img-src 'self'; connect-src 'self'`;
  c.header(
    'Content-Security-Policy',
    `default-src 'none'; ${sources}; base-uri 'none'; form-action 'none'; frame-ancestors 'none'`,
  );
  const files = html`<link rel="icon" href="/icon.svg"><link rel="stylesheet" href="/main.css"><script type="module" src="/main.js"></script>`;
  const document = html`<!doctype html>
<html lang="en" ${demo && 'data-demo'}>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1, interactive-widget=resizes-content">
<title>${title}</title>
<style nonce="${nonce}">${raw(THEME_CSS + REPORT_CSS + (alone ? ALONE_CSS : ''))}</style>
${!alone && files}
<body><div id="app"></div>${body}</body>
</html>`;
  return c.html(document, status);
}
