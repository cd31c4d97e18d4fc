import { generateKeyPairSync } from 'node:crypto';
import { expect, test } from 'vitest';
import { cutDiff } from '../../src/reports/review/diff.ts';
import { findRisks } from '../../src/reports/review/risks.ts';
import { listAgents, updateAgent } from '../../src/store/agents.ts';
import { updateTask } from '../../src/store/tasks.ts';
import { decide } from '../../src/swarm/finish/decisions.ts';
import { ENTRY } from '../../src/system/shim.ts';
import { STATE_FOLDER } from '../../src/testkit/scripted-agent/paths.ts';
import { eventually } from '../support/lab.ts';
import { openMorning } from '../support/morning.ts';
import { HOSTILE } from '../support/night.ts';
import { openNight } from '../support/review.ts';

const file = (path: string, before = '100644 a', after = '100644 b') => ({ path, before, after });
const tests = (more = {}) => ({ tests: { added: ['new'], changed: [], removed: [], ...more } });
const rejected = (evidence = {}) => [{ gate: 'merge', kind: 'reject', why: 'no', evidence }];

test.each([
  [[], {}],
  [['changes tests'], { findings: tests({ removed: ['old'] }) }],
  [['changes tests'], { findings: tests({ skipped: ['new'] }) }],
  [['changes tests'], { findings: { tests: null }, files: [file('a.js'), file('test/a.js')] }],
  [[], { findings: { tests: null }, files: [file('a.js'), file('a.test.js', '000000 0')] }],
  [['no test added'], { findings: tests({ added: [] }) }],
  [[], { findings: tests({ added: [] }), files: [file('README.md')] }],
  [['changes settings'], { findings: { ...tests(), settings: ['.github/workflows/ci.yml'] } }],
  [['changes settings'], { files: [file('jest.config.js')] }],
  [['dummy secret', 'flaky'], { findings: { ...tests(), flaky: ['slow'], dummies: ['key.pem'] } }],
  [['large'], { findings: { ...tests(), diffstat: { files: 1, insertions: 300, deletions: 200 } } }],
  [['deletes files'], { files: [file('a.js', '100644 a', '000000 0')] }],
  [['unverified'], { settings: { verifyCommand: null } }],
  [['unverified'], { settings: { gatesOff: ['tests'] } }],
  [['no commit'], { commit: null }],
  [['sent back'], { handIns: [rejected()] }],
  [['resolved a conflict', 'sent back'], { handIns: [rejected({ conflicts: ['a.js'] })] }],
  [['resolved a conflict'], { findings: { ...tests(), resolution: { conflicts: ['a.js'], lostOwn: [] } } }],
  [['redone'], { settings: { reverted: [{ task: 'a', as: 'rejected', note: 'No' }] } }],
  [[], { status: 'open' }],
  [['unfinished'], { status: 'open', teamStatus: 'shutdown' }],
])('the risks are %j', (kinds, { files = [file('a.js')], handIns = [], settings, teamStatus = 'running', ...more }) => {
  const task = { id: 'a', status: 'done', commit: 'c', assignee: 'w', approval: null, findings: tests(), ...more };
  const team = { status: teamStatus, verdict: null, settings: { verifyCommand: 'true', ...settings } };
  expect(findRisks({ team, task, files, handIns }).map(({ kind }) => kind)).toEqual(kinds);
});

test('what a file holds cannot forge or hide a part of its diff', () => {
  const line = '+a\rdiff --git a/b b/b\u2028diff --git a/c b/c\x1b]0;hidden()\x07\u202e\r';
  expect(cutDiff(`diff --git a/a b.js b/a b.js\n@@ -0,0 +1 @@\n${line}`, (text) => text).files).toMatchObject([
    {
      path: 'a b.js',
      patch: '@@ -0,0 +1 @@\n+a<U+000D>diff --git a/b b/b<U+2028>diff --git a/c b/c<U+001B>]0;hidden()<U+0007><U+202E>',
    },
  ]);
});

test('piped, it prints every task with the riskiest first, also once the team is archived', {
  tags: 'long',
}, async () => {
  const { lab } = await openNight(HOSTILE);
  const { tasks } = await lab.json('swarm', 'review', 't');
  expect(tasks.map(({ id, risks }) => [id, risks[0]?.kind])).toEqual([
    ['rename', 'awaits approval'],
    ['stripe', 'blocked'],
    ['tax', 'sent back'],
    ['docs', undefined],
  ]);
  expect(tasks[2]).toMatchObject({ claim: { by: 't-agent-1' }, tokens: null, seconds: expect.any(Number) });
  const text = await lab.apart.ok('swarm', 'review', 't');
  expect(text).toMatch(
    /An unknown region.*t-agent-1 claims\n {2}│ Added taxOn.*FAIL: 19%.*✓ `for each.*\+export function taxOn/s,
  );
  expect(text).toContain('tokens unknown');
  expect(text).not.toMatch(/[^\P{Cc}\n]/u);

  await lab.ok('swarm', 'archive', 't');
  const archived = await lab.json('swarm', 'review', 't');
  expect(archived.tasks.map(({ diff }) => diff)).toEqual(tasks.map(({ diff }) => diff));
  expect(archived.tasks.flatMap(({ actions }) => actions)).toEqual(['drop', 'drop', 'drop']);
});

test('huge and binary diffs are cut, secrets are hidden, and tokens outlast the merge', { tags: 'long' }, async () => {
  const secret = 'correct-horse-battery-7731';
  const { lab, ctx, work, stop } = await openMorning({ gatesOff: ['change'] }, () => ({ API_TOKEN: secret }));
  const key = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ type: 'pkcs1', format: 'pem' });
  const files = `seq 5000 > many; head -c 3000000 /dev/zero | tr '\\0' x > wide; printf 'a\\0b' > binary`;
  await work('a', `${files}; echo ${secret} > token; echo "${key}" > key`, {}, { summary: `Used ${secret}` });
  await stop();
  const { startedAt } = await lab.db.selectFrom('attempts').selectAll().executeTakeFirstOrThrow();
  const rows = [startedAt - 1, startedAt].map((at) => `${JSON.stringify({ at, used: { input: 1200, output: 34 } })}\n`);
  lab.write(`${lab.env.HOME}/${STATE_FOLDER}/one.jsonl`, rows.join(''));
  await updateAgent(lab.db, { name: 't-agent-1', generation: 1 }, { conversation: 'one' });
  const { commit } = await lab.json('swarm', 'review', 't');
  await decide(ctx, { verb: 'merge', team: 't', commit }, () => {});
  expect(await listAgents(lab.db)).toEqual([]);

  const text = await lab.ok('swarm', 'review', 't');
  expect(text).toMatch(
    /^Team t: merged\n.*1\.23K tokens, cost unknown.*binary.*4601 lines not shown.*\+\[API_TOKEN\].*drover task diff a --team t/s,
  );
  expect(text.length).toBeLessThan(10_000);
  for (const hidden of [secret, String(key).split('\n')[5]]) expect(text).not.toContain(hidden);
});

test('a decision is refused if what was shown changes, even just before it is stored', { tags: 'long' }, async () => {
  const { lab, ctx, get, accepted } = await openNight();
  const { tasks, commit } = await lab.json('swarm', 'review', 't');
  const [rename, stripe] = tasks.map(({ id, commit, version }) => ({ task: id, commit, version }));
  const cases = [
    [
      { verb: 'approve', ...rename },
      () => updateTask(lab.db, 't', 'rename', { findings: { waived: { tests: ['more'], files: [] } } }),
    ],
    [
      { verb: 'drop', ...rename, version: undefined },
      () => updateTask(lab.db, 't', 'rename', { commit: tasks[2].commit }),
    ],
    [{ verb: 'retry', ...stripe }, () => updateTask(lab.db, 't', 'stripe', { reason: 'May I delete the database?' })],
    [{ verb: 'merge', commit }, () => lab.db.updateTable('teams').set({ accepted: tasks[2].commit }).execute()],
  ];
  const provided = ctx.provided.bind(ctx);
  for (const [decision, change] of cases) {
    if (decision.verb === 'merge') await updateTask(lab.db, 't', 'rename', { status: 'skipped', approval: null });
    let changed: Promise<unknown> | undefined;
    // It is called after the first check, and the store takes its writes in order.
    ctx.provided = (check) => {
      changed = change();
      return provided(check);
    };
    await expect(decide(ctx, { team: 't', ...decision }, () => {})).rejects.toThrow('has changed since it was shown');
    await changed;
    if (decision.verb === 'drop')
      expect(await get('rename')).toMatchObject({ status: 'done', approval: { approvedAt: null } });
  }
  expect(await get('stripe')).toMatchObject({ status: 'blocked' });
  expect(lab.git('rev-list', '--count', `main..${await accepted()}`)).not.toBe('0');
});

test('at a terminal, keys approve, skip, reject, drop and merge', { tags: 'rare' }, async () => {
  const { lab, statuses, get } = await openNight();
  lab.tmux(
    'new-session',
    '-d',
    '-s',
    'me',
    '-x',
    '100',
    '-y',
    '40',
    `${process.execPath} ${ENTRY} swarm review t; echo "exit $?"; cat`,
  );
  const at = async (prompt: RegExp, ...keys: string[]) => {
    await eventually(() => expect(lab.tmux('capture-pane', '-p', '-t', 'me')).toMatch(prompt));
    for (const key of keys) lab.tmux('send-keys', '-t', 'me', key);
  };
  // The second key was not meant for whatever comes next.
  await at(/rename: .*\n\[a\] approve.*$/, 'as');
  await at(/stripe: .*\n\[t\] retry.*$/, 's');
  await at(/Why\?/, 'Escape');
  await at(/stripe: .*\n\[t\] retry.*$/, 'n');
  await at(/tax: .*\n\[r\] reject.*$/, 'r');
  await at(/What must change\?/, 'Round down', 'Enter');
  await at(/docs: .*\n\[r\] reject.*$/, 'd');
  await at(/reverted for good/, 'Enter');
  await at(/Merge \w+ into main\? Not finished: .*\n\[m\] merge.*$/, 'm');
  await at(/exit 0/);
  expect(await statuses()).toEqual({ docs: 'skipped', tax: 'open', rename: 'done', stripe: 'blocked' });
  expect(await get('tax')).toMatchObject({ note: 'Round down' });
  expect(
    lab
      .git('ls-files')
      .split('\n')
      .filter((path) => /rows|tax|NOTES/.test(path)),
  ).toEqual(['rows']);
});
