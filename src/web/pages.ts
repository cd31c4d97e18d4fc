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

export function overviewPage(c: Exchange, demo: boolean): Page {
  return page(c, 200, {
    demo,
    body: html`<noscript>This page needs JavaScript. <a href="/report">The report</a> does not.</noscript>`,
  });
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
  return page(c, status, { title: choice ? 'drover report' : 'drover', css: REPORT_CSS, body });
}

/**
 * A link from another site, such as a notification's, comes without the cookie. This page's own requests have it, so
 * it goes on by itself if the browser is signed in, or as soon as another tab signs in.
 */
const SIGN_IN_SCRIPT = `
const { pathname, search, hash } = location;
sessionStorage.setItem('wanted', hash);
const enter = (query) => location.replace(pathname + '?' + query + hash);
const query = new URLSearchParams(search);
query.delete('token');
const isSignedIn = () => fetch('/icon.svg').then(({ ok }) => ok, () => false);
const look = async () => {
  if (await isSignedIn()) return enter(query + '&at=' + Date.now());
  document.querySelector('main').hidden = false;
  setTimeout(look, 2000);
};
look();
document.querySelector('form').onsubmit = async (event) => {
  event.preventDefault();
  const token = /(?:token=|^)([\\w-]*)(?:[#&]|$)/.exec(document.querySelector('input').value.trim())?.[1] ?? '';
  await fetch('/?token=' + token);
  const isRight = await isSignedIn();
  document.querySelector('[role=alert]').textContent = isRight ? '' : 'That is not the token of this dashboard.';
  if (!isRight) return;
  localStorage.setItem('token', token);
  look();
};`;

const SIGN_IN_CSS = `
main { max-width: 420px; margin: 18vh auto 0; padding: 0 16px; }
form { display: flex; gap: 8px; margin: 16px 0 8px; }
input, button { padding: 8px 12px; border: 1px solid var(--idle); border-radius: 7px; font: inherit; font-size: 16px; }
input { flex: 1; min-width: 0; background: var(--card); color: inherit; }
button { border-color: transparent; background: var(--text); color: var(--card); }
[role=alert] { color: var(--trouble-ink); }`;

/** It needs no file, since each of those needs the token. */
export function signInPage(c: Exchange): Page {
  const body = html`<main hidden>
<h1>Sign in to drover</h1>
<p class="muted">The token is missing or wrong. Open the address that <code>drover web</code> printed, or paste it here.</p>
<form><input type="password" aria-label="Address or token" placeholder="Address or token" autofocus><button>Sign in</button></form>
<p role="alert"></p>
</main>
<noscript>Open the address that <code>drover web</code> printed.</noscript>`;
  return page(c, 401, { css: SIGN_IN_CSS, script: SIGN_IN_SCRIPT, body });
}

interface Parts {
  title?: string;
  css?: string;
  /** It takes the place of the dashboard's own files. */
  script?: string;
  demo?: boolean;
  body: Markup;
}

function page(
  c: Exchange,
  status: ContentfulStatusCode,
  { title = 'drover', css = '', script, demo, body }: Parts,
): Page {
  const nonce = randomBytes(16).toString('base64');
  const sources = `script-src 'self' 'nonce-${nonce}'; style-src 'self' 'nonce-${nonce}'; img-src 'self'; connect-src 'self'`;
  c.header(
    'Content-Security-Policy',
    `default-src 'none'; ${sources}; base-uri 'none'; form-action 'none'; frame-ancestors 'none'`,
  );
  const code = script
    ? html`<script type="module" nonce="${nonce}">${raw(script)}</script>`
    : html`<link rel="icon" href="/icon.svg"><link rel="stylesheet" href="/main.css"><script type="module" src="/main.js"></script>`;
  const document = html`<!doctype html>
<html lang="en" ${demo && 'data-demo'}>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1, interactive-widget=resizes-content">
<title>${title}</title>
<style nonce="${nonce}">${raw(THEME_CSS + css)}</style>
${code}
<body><div id="app"></div>${body}</body>
</html>`;
  return c.html(document, status);
}
