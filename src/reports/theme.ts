/** The colours and type that the web page and the HTML report share. A `tone-*` class sets `--tone` and `--ink`. */
export const THEME_CSS = `
:root {
  color-scheme: light dark;
  --page: #f6f5f1; --card: #fff; --raised: #fff; --sunken: #f1f0ea; --line: #e3e1d9; --text: #1c1d1f; --muted: #666a70;
  --working: #3b7be0; --working-ink: #1f5cbd; --done: #2f9e63; --done-ink: #1b7344;
  --capped: #9a76e0; --capped-ink: #6f45c0; --blocked: #f0a91e; --blocked-ink: #8a5700;
  --trouble: #e0503f; --trouble-ink: #b52f20; --idle: #b9bbbd; --unwatched: #55595f;
  --sans: Inter, system-ui, -apple-system, "Segoe UI", sans-serif;
  --mono: ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #111214; --card: #1a1b1e; --raised: #3a3d44; --sunken: #232529; --line: #2d3035; --text: #ececea; --muted: #9a9ea6;
    --working: #4c8bee; --working-ink: #8ab4f8; --done: #3cab71; --done-ink: #6fd39d;
    --capped: #a07fe6; --capped-ink: #c0a6f5; --blocked: #eeae33; --blocked-ink: #f3c266;
    --trouble: #e8604f; --trouble-ink: #f59386; --idle: #5a5e66; --unwatched: #c4c7cc;
  }
}
${['working', 'done', 'capped', 'blocked', 'trouble'].map((tone) => `.tone-${tone} { --tone: var(--${tone}); --ink: var(--${tone}-ink); }`).join('\n')}
.tone-idle, .tone-off { --tone: var(--idle); --ink: var(--muted); }
.tone-unwatched { --tone: url(#hatch); --ink: var(--muted); }
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--text); font: 14px/1.5 var(--sans); }
h1, h2, h3, p, ul, ol, pre { margin: 0; padding: 0; }
ul, ol { list-style: none; }
code, pre { font: 12.5px/1.5 var(--mono); }
time, td { font-variant-numeric: tabular-nums; }
.muted { color: var(--muted); }
.card { background: var(--card); border: 1px solid var(--line); border-radius: 10px; }
.pill {
  display: inline-block; padding: 1px 8px; border-radius: 99px; font-size: 12px; font-weight: 550; white-space: nowrap;
  color: var(--ink); background: color-mix(in srgb, var(--tone) 16%, transparent);
}
.legend { display: flex; flex-wrap: wrap; gap: 4px 16px; font-size: 12px; color: var(--muted); }
.legend li { display: flex; align-items: center; gap: 6px; }
.lane { display: block; width: 100%; height: 24px; overflow: visible; }
.lane path, .legend rect { fill: var(--tone); }
.lane circle, .legend circle { fill: var(--card); stroke: var(--text); stroke-width: 1.75; }
.axis { display: block; width: 100%; height: 18px; overflow: visible; }
.axis text { fill: var(--muted); font-size: 11px; text-anchor: middle; font-variant-numeric: tabular-nums; }
.defs { position: absolute; width: 0; height: 0; }
#hatch rect { fill: var(--unwatched); opacity: 0.45; }
`;
