import { execFileSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { finalizeTeam } from '../../src/swarm/finish/finalize.ts';
import { secretsOf } from '../../src/system/secrets/known.ts';
import { leaksIn } from '../../src/system/secrets/source.ts';
import { handIn } from '../support/hand-in.ts';
import { openLab } from '../support/lab.ts';
import { stepTeam } from '../support/stored-team.ts';

// Put together here, so that this file holds no token itself.
const RANDOM = ['q7Lm2Xv9', 'Rt4Bn8Kd', '3Wz6Hs1P', 'c5Jf0Gy7', 'Ua2E'].join('');
const TOKEN = `ghp_${RANDOM}`;

async function begun(settings = {}, env = {}, files: Record<string, string> = {}) {
  const lab = await openLab();
  for (const [path, text] of Object.entries(files)) lab.write(path, text);
  lab.git('add', '-A');
  lab.git('commit', '--quiet', '--allow-empty', '-m', 'Start');
  const team = await stepTeam(lab, ['a'], settings, env);
  await team.begin();
  const refusal = (options = {}) =>
    handIn(lab, 'a', options).then(
      () => 'it was taken',
      ({ message, hints }) => [message, ...hints].join('\n'),
    );
  return { ...team, refusal };
}

test('empty commits, and commits that cancel out, are no change', async () => {
  const { lab, shell, refusal } = await begun();
  shell(1, 'git commit -q --allow-empty -m Done');
  expect(await refusal()).toContain('it changes nothing');
  shell(1, 'echo 1 > a; git add a; git commit -qm Add; git revert --no-edit HEAD');
  expect(await refusal()).toContain('it changes nothing');
  expect(await handIn(lab, 'a', { noChanges: true })).toMatchObject({ status: 'done', commit: null, commits: [] });
});

test('a secret in any commit goes back unquoted, and the advice gets the work accepted', async () => {
  const { lab, shell, commit, refusal } = await begun();
  commit(1, { 'api.js': `// The client\nconst gh = '${TOKEN}';\n` });
  commit(1, { 'api.js': 'const gh = process.env.GH;\n' });
  const told = await refusal();
  expect(told).toContain('what looks like a secret, in api.js:2');
  expect(told).not.toContain(RANDOM.slice(0, 8));
  shell(1, `${/`(git reset .*?)`/.exec(told)?.[1]}; git commit -qm 'Use ${TOKEN}'`);
  expect(await refusal()).toContain("in a commit's message");
  shell(1, 'git commit -q --amend -m Client');
  const { findings } = await handIn(lab, 'a');
  expect(findings?.diffstat).toEqual({ files: 1, insertions: 1, deletions: 0 });
});

test("a dummy can be declared and an old one moved, but the owner's real key is never a dummy", async () => {
  const real = 'Zx81-real-K3y0-77aa';
  const old = `ghp_${[...RANDOM].reverse().join('')}`;
  const { lab, shell, commit, refusal } = await begun({}, { PAYMENTS_API_KEY: real }, { 'old.txt': old });
  commit(1, { 'test/a.js': `use('${real}');\n` });
  expect(await refusal({ dummies: ['test/a.js'] })).toContain('test/a.js:1 (the value of PAYMENTS_API_KEY)');
  shell(1, 'git reset -q --hard HEAD^');
  commit(1, { 'test/a.js': `use('${TOKEN}');\n`, 'moved.js': `use('${old}');\n` });
  expect(await refusal()).toMatch(/in test\/a.js:1\.\n.*\n.*--dummy-secret test\/a.js\n/);
  expect((await handIn(lab, 'a', { dummies: ['./test/a.js'] })).findings?.dummies).toEqual(['test/a.js']);
});

test("on a shared branch only the task's own commits count", async () => {
  const { lab, ctx, refusal } = await begun({ isolation: 'shared' });
  const commitAs = (agent: string, script: string) =>
    execFileSync(
      'sh',
      ['-ec', `${script}; git add -A; GIT_REFLOG_ACTION=${agent} git commit -q --allow-empty -m Work`],
      { cwd: lab.repo, env: lab.env },
    );
  commitAs('t-agent-1', 'echo 1 > mine');
  commitAs('t-agent-2', `echo ${TOKEN} > theirs`);
  commitAs('t-agent-1', 'rm mine');
  expect(await refusal()).toContain('it changes nothing');
  commitAs('t-agent-1', `echo ghp_${RANDOM.toLowerCase()} > mine`);
  commitAs('t-agent-1', 'rm mine');
  expect(await refusal({ noChanges: true })).toMatch(/secret, in mine:1\.\n.*only a person may rewrite/);
  expect((await finalizeTeam(ctx, 't')).objection?.why).toMatch(/secret, in (mine:1, theirs:1|theirs:1, mine:1)$/);
});

test('with the gate off all passes, and changed settings are still listed', { tags: 'long' }, async () => {
  const manifest = (more: object) => JSON.stringify({ scripts: { lint: 'eslint .' }, ...more }, null, 2);
  const toml = '[project]\ndependencies = [\n  "a>=1",\n]\n\n[tool.coverage.report]\nfail_under = 90\n';
  const { lab, commit } = await begun(
    { gatesOff: ['change'] },
    {},
    {
      'a/package.json': manifest({}),
      'b/package.json': manifest({}),
      'a/pyproject.toml': toml,
      'b/pyproject.toml': toml,
    },
  );
  const whole = ['.eslintrc.json', '.github/workflows/ci.yml', '.husky/pre-commit', 'tsconfig.build.json'];
  commit(1, {
    ...Object.fromEntries(whole.map((path) => [path, '{}'])),
    'a/package.json': manifest({ scripts: { lint: 'true' } }),
    'a/pyproject.toml': toml.replace('90', '10'),
    'b/package.json': manifest({ version: '2.0.0', devDependencies: { eslint: '^9.0.0' } }),
    'b/pyproject.toml': toml.replace('"a>=1",', '"a>=1",\n  "mypy>=1",'),
    'src/lint.js': TOKEN,
  });
  const settings = [...whole, 'a/package.json', 'a/pyproject.toml'].sort();
  expect((await handIn(lab, 'a')).findings?.settings).toEqual(settings);
});

describe('what counts as a secret in a file', () => {
  const known = secretsOf(Object.entries({ JWT_SECRET: 'dev-secret-1', DB_PASSWORD: 'supersecret' }));
  test.each([
    ['src/a.js', `const apiKey = "${RANDOM}";`, true],
    ['config.yml', `client_secret: ${RANDOM}`, true],
    ['.env', `DATABASE_URL=postgres://app:${RANDOM}@db.internal/app`, true],
    ['test/a.js', `pay('sk_live_${RANDOM}')`, true],
    ['test/a.js', `const token = "${RANDOM}";`, false],
    ['src/a.js', `const cacheKey = "${RANDOM}", publicKey = "${RANDOM}";`, false],
    ['src/a.js', 'const token = readTokenFromEnvironment;\nconst password = "your-password-goes-here";', false],
    ['compose.yml', 'url: postgres://postgres:postgres@db/app\nJWT_SECRET: dev-secret-1\nPW: supersecret', false],
    ['README.md', `export GITHUB_TOKEN=ghp_${'x'.repeat(36)}`, false],
  ])('%s: %j', (path, text, isSecret) => {
    expect(leaksIn(path, text, known).length > 0).toBe(isSecret);
  });
});
