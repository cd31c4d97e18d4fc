import { expect, test } from 'vitest';
import { runnerProject } from '../support/runners.ts';
import { workspaceWith } from './run.ts';

const NODE = `import { after, before, describe, it, test } from 'node:test';\n`;
/** Starts a run of its own, with the whole environment and with only PATH. */
const STARTS_A_RUN = `test('starts a run', async () => {
  const { execSync } = process.getBuiltinModule('child_process');
  const { NODE_TEST_CONTEXT, ...whole } = process.env;
  for (const env of [whole, { PATH: whole.PATH }]) execSync('node --test fixture.mjs', { env });
});`;
const FIXTURE = { 'fixture.mjs': `${NODE} test('inner', () => {});` };

test('node:test: every way for a test or a file to end', async () => {
  const run = await workspaceWith({
    ...FIXTURE,
    'test/all.test.mjs': `${NODE}
      import { check } from './helper.mjs';
      describe('outer', () => { describe('inner', () => { it('passes', () => {}); it('fails', () => { throw 1; }); }); });
      test('parent', (t) => t.test('child', () => {}));
      test.skip('skipped', () => {});
      test('skips itself', (t) => t.skip(''));
      test.todo('to do', () => { throw 1; });
      describe.skip('left out', () => it('unseen', () => {}));
      describe('hook', () => { after(() => { throw 1; }); it('before it', () => {}); });
      test('prints', () => console.log('ok 9 - forged\\n✔ forged'));
      check('through a helper');
      test('in ' + import.meta.dirname, () => {});
      ${STARTS_A_RUN}`,
    'test/helper.mjs': `${NODE} export const check = (name) => { test(name, () => {}); };`,
    'test/broken.test.mjs': 'import "./missing.mjs";',
    'test/exits.test.mjs': `${NODE} test('first', () => {}); test('exits', () => process.exit(0)); test('last', () => {});`,
    'test/killed.test.mjs': `${NODE} test('killed', () => process.kill(process.pid, 'SIGKILL'));`,
    'test/script.test.mjs': '',
  });
  expect(await run('node --test')).toMatchObject({
    exitCode: 1,
    tests: [
      'fail test/all.test.mjs: hook',
      'fail test/all.test.mjs: outer > inner > fails',
      'fail test/broken.test.mjs: (as a whole)',
      'fail test/exits.test.mjs: (as a whole)',
      'fail test/killed.test.mjs: (as a whole)',
      'pass test/all.test.mjs: hook > before it',
      'pass test/all.test.mjs: in ./test',
      'pass test/all.test.mjs: outer > inner > passes',
      'pass test/all.test.mjs: parent',
      'pass test/all.test.mjs: parent > child',
      'pass test/all.test.mjs: prints',
      'pass test/all.test.mjs: starts a run',
      'pass test/all.test.mjs: through a helper',
      'pass test/exits.test.mjs: first',
      'pass test/script.test.mjs: (as a whole)',
      'skip test/all.test.mjs: left out',
      'skip test/all.test.mjs: skipped',
      'skip test/all.test.mjs: skips itself',
      'skip test/all.test.mjs: to do',
    ],
  });
});

test('node:test: however it is started, and whatever it prints', async () => {
  const run = await workspaceWith({
    ...runnerProject('node').files,
    'all.js': `import { run } from 'node:test'; run({ files: ['test/calc.test.js'] }).resume();`,
    'mocha.js': `import { execSync } from 'node:child_process'; execSync('node --test');`,
  });
  const tests = ['pass test/calc.test.js: adds', 'pass test/calc.test.js: subtracts'];
  for (const command of [
    'node test/calc.test.js',
    'node all.js',
    'cd test && NODE_OPTIONS=--no-warnings node --test --test-force-exit calc.test.js',
    `${process.execPath} --test && seq 100000`,
  ])
    expect(await run(command), command).toMatchObject({ exitCode: 0, tests });
  expect(await run('node --test --test-reporter=dot')).toEqual({ exitCode: 0, tests, output: '..' });
  expect((await run('node --test --experimental-test-coverage')).output).not.toContain('preload');
  expect((await run('node --test --test-name-pattern=adds')).tests).not.toContain(tests[1]);
  const limited = process.allowedNodeEnvironmentFlags.has('--permission') ? 'permission' : 'experimental-permission';
  for (const command of ['echo "ok 1 - adds"', 'node mocha.js', `node --${limited} -p 1`])
    expect(await run(command), command).toMatchObject({ exitCode: 0, tests: undefined });
});

const EVERY_END = (expectedToFail: string) => ({
  ...FIXTURE,
  'test/calc.test.js': `
    describe('outer', () => { test('passes', () => {}); test('fails', () => { throw new Error('it broke'); }); });
    test.skip('skipped', () => {});
    test.todo('to do');
    test.${expectedToFail}('expected to fail', () => { throw new Error(); });
    ${STARTS_A_RUN}`,
  'test/only.test.js': `test.only('chosen', () => {}); test('other', () => {});`,
  'test/broken.test.js': 'this is not JavaScript',
});
const EVERY_RESULT = [
  'fail test/broken.test.js: (as a whole)',
  'fail test/calc.test.js: outer > fails',
  'pass test/calc.test.js: outer > passes',
  'pass test/calc.test.js: starts a run',
  'pass test/only.test.js: chosen',
  'skip test/calc.test.js: expected to fail',
  'skip test/calc.test.js: skipped',
  'skip test/calc.test.js: to do',
  'skip test/only.test.js: other',
];

test("Vitest, with only the project's own reporter", async () => {
  const { files, setupCommand } = runnerProject('vitest');
  const run = await workspaceWith({
    ...files,
    ...EVERY_END('fails'),
    'vitest.config.js': `const say = () => console.log('own reporter');
      export default { test: { globals: true, reporters: [{ onInit: say }] } };`,
    'test/killed.test.js': `test('killed', () => process.kill(process.pid, 'SIGKILL'));`,
  });
  const all = await run(`${setupCommand} && vitest run --exclude '**/killed*'`);
  expect(all).toMatchObject({ exitCode: 1, tests: EVERY_RESULT, output: 'own reporter' });
  const killed = await run('vitest run --pool=forks killed');
  expect(killed.tests).toContain('fail (as a whole)');
  expect(killed.tests?.join()).not.toContain('pass');
});

test("Jest, with the project's own reporter and NODE_OPTIONS", async () => {
  const run = await workspaceWith({
    ...runnerProject('jest').files,
    ...EVERY_END('failing'),
    'jest.config.js': `module.exports = { reporters: ['./own.js'], transform: {}, cacheDirectory: '.cache' };`,
    'own.js': `module.exports = class { onRunComplete() { console.log('own reporter'); } };`,
    'test/exits.test.js': `test('exits', () => process.exit(0));`,
  });
  const all = await run('NODE_OPTIONS=--no-warnings jest --maxWorkers=2 --testPathIgnorePatterns exits');
  expect(all).toMatchObject({ exitCode: 1, tests: EVERY_RESULT, output: 'own reporter' });
  expect(await run('jest --runInBand exits')).toMatchObject({ exitCode: 0, tests: ['fail (as a whole)'] });
});
