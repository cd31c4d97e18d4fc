import { createHash } from 'node:crypto';
import { html, raw } from 'hono/html';
import { ACTIVITIES, clockTime } from '../activity.ts';
import { axisTicks, LANE_UNITS, lanePaths, occupied, percent } from '../lane-shape.ts';
import { THEME_CSS } from '../theme.ts';
import type { Night } from './gather.ts';
import { type Item, outline, type Section } from './outline.ts';

// Whatever is put into an `html` template is escaped.
export type Markup = ReturnType<typeof html>;

export const REPORT_CSS = `
.report { max-width: 880px; margin: 0 auto; padding: 40px 16px 64px; }
.report h1 { color: var(--ink); font-size: 24px; line-height: 1.25; letter-spacing: -0.02em; }
.report h2 { margin: 32px 0 10px; font-size: 15px; }
.figures { display: grid; grid-template-columns: repeat(auto-fit, minmax(160px, 1fr)); gap: 12px; margin-top: 24px; }
.figures li { padding: 12px 16px; color: var(--muted); }
.figures b { display: block; color: var(--ink); font-size: 28px; line-height: 1.2; }
.report .spent { margin-top: 12px; color: var(--muted); }
.items li { display: flex; gap: 16px; padding: 12px 16px; overflow-wrap: anywhere; break-inside: avoid; }
.items li + li, tbody tr { border-top: 1px solid var(--line); }
.items time { flex: 0 0 7em; color: var(--muted); }
.items div { flex: 1; min-width: 0; }
.items b { font-weight: 550; }
.items code { display: block; margin-top: 4px; }
.items pre { margin-top: 8px; padding: 8px 12px; border-radius: 6px; background: var(--sunken); overflow-x: auto; }
.report summary { margin-top: 24px; color: var(--muted); cursor: pointer; }
.items time:empty { display: none; }
.items .pill { align-self: start; }
.padded { padding: 12px 16px; }
.scrolls { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; white-space: nowrap; }
th, td { padding: 8px 16px; text-align: right; }
th { color: var(--muted); font-size: 12px; font-weight: 500; }
tr > :first-child { text-align: left; }
.lanes { display: grid; grid-template-columns: fit-content(30%) 1fr; gap: 2px 16px; align-items: center; margin-bottom: 12px; }
.lanes span { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
@media (max-width: 600px) {
  .items li { flex-direction: column; gap: 2px; }
  .items time { flex: none; }
  .axis text:nth-child(even) { display: none; }
}
`;

const CSS = THEME_CSS + REPORT_CSS;

/** The page runs no script and loads nothing. */
const REPORT_POLICY = `default-src 'none'; style-src 'sha256-${createHash('sha256').update(CSS).digest('base64')}'`;

export function nightAsHtml(night: Night, full = false): string {
  const page = html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${REPORT_POLICY}">
<title>drover report</title>
<style>${raw(CSS)}</style>
<main class="report">${nightAsMarkup(night, full)}</main>
</html>`;
  return String(page);
}

/** The report itself, which the dashboard puts in a page of its own. */
export function nightAsMarkup(night: Night, full = false): Markup {
  const { verdict, period, spent, figures, sections, details } = outline(night, full);
  const lanes = night.agents.length > 0 && timeline(night);
  return html`<h1 class="tone-${verdict.tone}">${verdict.text}</h1>
<p class="muted">drover report · ${period}</p>
<ul class="figures">${figures.map(({ count, label, tone }) => html`<li class="card tone-${tone}"><b>${count}</b> ${label}</li>`)}</ul>
${spent && html`<p class="spent">${spent}</p>`}
${sections.map(section)}
${details.length > 0 ? html`<details><summary>Commits, times and tokens</summary>${lanes}${details.map(section)}</details>` : lanes}`;
}

function section(content: Section): Markup {
  const title = html`<h2>${content.title}</h2>`;
  if ('rows' in content) {
    const rows = content.rows.map((row) => html`<tr>${row.map((cell) => html`<td>${cell}</td>`)}</tr>\n`);
    const head = content.head.map((cell) => html`<th>${cell}</th>`);
    return html`${title}<div class="card scrolls"><table><thead><tr>${head}</tr></thead><tbody>${rows}</tbody></table></div>\n`;
  }
  return html`${title}<ul class="card items">${content.items.map(listItem)}</ul>\n`;
}

function listItem({ time, title, tag, notes, code, output }: Item): Markup {
  const lines = [
    notes.map((note) => html`<p class="muted">${note}</p>`),
    code.map((line) => html`<code>${line}</code>`),
    output && html`<pre>${output.join('\n')}</pre>`,
  ];
  const pill = tag && html`<span class="pill tone-${tag.tone}">${tag.word}</span>`;
  return html`<li><time>${time}</time><div><b>${title}</b>${lines}</div>${pill}</li>\n`;
}

function timeline({ from, to, agents, interventions }: Night): Markup {
  const range = occupied({ from: Date.parse(from), to: Date.parse(to) }, agents);
  const lanes = agents.map(({ agent, stretches }) => {
    const paths = lanePaths(stretches, range).map(
      ([activity, path]) => html`<path class="tone-${activity}" d="${path}"/>`,
    );
    const marks = interventions
      .filter((each) => each.agent === agent)
      .map(
        ({ at, text }) =>
          html`<circle cx="${percent(at, range)}" cy="12" r="4"><title>${clockTime(at, range.to)} ${text}</title></circle>`,
      );
    return html`<span>${agent}</span><svg class="lane"><svg y="5" height="14" viewBox="0 0 ${LANE_UNITS} 1" preserveAspectRatio="none">${paths}</svg>${marks}</svg>\n`;
  });
  const ticks = axisTicks(range, 8).map(
    ({ at, label }) => html`<text x="${percent(at, range)}" y="12">${label}</text>`,
  );
  const keys = ACTIVITIES.map(
    (activity) =>
      html`<li class="tone-${activity}"><svg width="14" height="10"><rect width="14" ${raw(activity === 'idle' ? 'y="3" height="4"' : 'height="10"')} rx="2"/></svg>${activity}</li>`,
  );
  return html`<h2>Timeline</h2><div class="card padded">
<svg class="defs"><pattern id="hatch" width="6" height="1" patternUnits="userSpaceOnUse"><rect width="2" height="1"/></pattern></svg>
<div class="lanes"><span></span><svg class="axis">${ticks}</svg>${lanes}</div>
<ul class="legend">${keys}<li><svg width="10" height="10"><circle cx="5" cy="5" r="4"/></svg>intervention</li></ul></div>\n`;
}
