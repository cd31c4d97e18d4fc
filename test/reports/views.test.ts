import { fromMarkdown } from 'mdast-util-from-markdown';
import stringWidth from 'string-width';
import { expect, test } from 'vitest';
import { HOSTILE, seedAgent, seedNight } from '../support/night.ts';
import { openQuickLab } from '../support/quick-lab.ts';

test('the report tells the night: what waits, what was finished, what drover did and when nothing watched', async () => {
  const lab = await openQuickLab();
  await seedNight(lab);
  const [night, recent, text] = await Promise.all([
    lab.json('report'),
    lab.json('report', '--since', '3h'),
    lab.apart.ok('report'),
  ]);

  expect(night.needs).toMatchObject([
    { title: 'Task stripe is blocked', detail: 'Which test key should the sandbox use?' },
  ]);
  const commit = { id: lab.git('rev-parse', 'HEAD~2'), subject: 'Add the invoice tables' };
  expect(night.tasks).toMatchObject([
    { id: 'schema', seconds: 48 * 60, commits: [commit], tokens: null },
    { id: 'api' },
    { id: 'tax' },
  ]);
  expect(night.interventions.map(({ action, outcome }) => `${action} ${outcome}`)).toEqual([
    'revive worked',
    'nudge failed',
    'help handed-over',
    'interrupt worked',
    'nudge worked',
  ]);
  const secondsOf = ({ agents }, name: string) => agents.find(({ agent }) => agent === name).seconds;
  expect(secondsOf(night, 'billing-agent-2')).toMatchObject({
    idle: 88 * 60,
    blocked: 23 * 60,
    capped: 0,
    unwatched: 22 * 60,
  });
  expect(night.unwatched).toHaveLength(1);

  expect(recent.tasks.map(({ id }) => id)).toEqual(['api', 'tax']);
  expect(secondsOf(recent, 'docs')).toMatchObject({ working: 0, idle: (180 - 22) * 60 });
  expect(text).toContain('1 thing waiting for you, 3 tasks finished, 5 interventions (3 worked)');
  expect(text).toMatch(
    new RegExp(`${commit.id.slice(0, 7)} Add the invoice tables.*did not work.*Nothing was watching for 22m`, 's'),
  );
});

test('status puts what needs a person first, fits 80 columns, and uses colour only when it may', async () => {
  const lab = await openQuickLab();
  expect(await lab.ok('status', '--line')).toBe('');
  await seedNight(lab, ` ${'請求書を作成する 🧾 '.repeat(9)}`);
  await seedAgent(lab.db, 'x'.repeat(64), { state: 'idle' });
  const [status, swarm, line, coloured, plain] = await Promise.all([
    lab.apart.ok('status'),
    lab.ok('swarm', 'status', 'billing'),
    lab.apart.ok('status', '--line'),
    lab.drover(['status'], { env: { FORCE_COLOR: '1' } }),
    lab.drover(['status'], { env: { FORCE_COLOR: '1', NO_COLOR: '1' } }),
  ]);
  for (const table of [status, swarm]) {
    expect(table).toMatch(/^! Task stripe is blocked \(2h 5\dm\)\n.*\n {2}drover task retry stripe --team billing/);
    expect(table).toContain('3 of 10 done, 3 in progress, 1 blocked');
    expect(table).toMatch(/billing-agent-1 +claude +working .* pdf: Render/);
    expect(table.split('\n').filter((row) => stringWidth(row) > 80)).toEqual([]);
  }
  expect(swarm).toMatch(/email +waiting/);
  expect(line).toBe('! 1 needs you · 2 working · 3 idle · 1 capped · 3/10 tasks\n');
  expect(coloured.stdout).toContain('\x1b[95mcapped');
  expect(plain.stdout).not.toContain('\x1b');
});

test('markup and escapes in titles, summaries and reasons stay text in every format', async () => {
  const lab = await openQuickLab();
  await seedNight(lab, `${HOSTILE} [a](http://x.test) \`\`\` | *b* #(touch pwned)`);
  const views = [
    ['status'],
    ['status', '--line'],
    ['swarm', 'status'],
    ...['text', 'json', 'markdown', 'html'].map((format) => ['report', '--format', format]),
  ];
  const outputs = await Promise.all(views.map((args) => lab.ok(...args)));
  for (const output of outputs) expect(output).not.toMatch(/[^\P{Cc}\n]/u);
  const [status, line, , , , markdown, html] = outputs;
  expect(status).toContain('<script>');
  expect(line).not.toContain('#');
  expect(html).toContain('&lt;script&gt;window.pwned');
  expect(html).not.toMatch(/<script|<img|<link/);
  const tree = JSON.stringify(fromMarkdown(markdown));
  expect(tree).toContain('<script>window.pwned=1</script>');
  expect(tree).not.toMatch(/"type":"(html|link|image|emphasis|code)"/);
});
