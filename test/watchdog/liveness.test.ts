import { expect, test } from 'vitest';
import { chooseLiveness } from '../../src/agents/launch/spec.ts';
import { probe, programNames } from '../../src/agents/observe/liveness.ts';
import { eventually } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';

test.each([
  ['claude --resume', null, true],
  ['2.0.76', '/home/dev/.local/share/claude/versions/2.0.76 (deleted)', true],
  ['node --no-warnings -r hook.js /usr/lib/claude-code/cli.js', '/usr/bin/node', true],
  ['python3.12 -u -m claude_agent', '/usr/bin/python3.12', true],
  ['/bin/sh /usr/local/bin/claude', '/usr/bin/dash', true],
  ['tail -f claude.log', '/usr/bin/tail', false],
  ['node server.js claude.json', '/usr/bin/node', false],
  ['node -e require("claude")', '/usr/bin/node', false],
  ['bash -lc claude;bash', '/usr/bin/bash', false],
  ['bash --rcfile claude.rc', '/usr/bin/bash', false],
])('%s (%s) is claude: %s', (line, executable, expected) => {
  expect(programNames(line.split(' '), executable).some((name) => name.includes('claude'))).toBe(expected);
});

test.each([
  ['true', { alive: true, warning: null }],
  ['exit 1', { alive: false }],
  ['exit 255', { alive: false }],
  ['no-such-program', { alive: true, warning: expect.stringContaining('127') }],
  ['/dev/null', { alive: true, warning: expect.stringContaining('126') }],
  ['kill -9 $$', { alive: true, warning: expect.stringContaining('signal') }],
  ["sh -c 'kill -9 $$'; exit $?", { alive: true, warning: expect.stringContaining('signal') }],
])('the liveness command %s', async (command, life) => {
  expect(await probe({ command }, [], { timeoutMs: 60_000 })).toMatchObject(life);
});

test('a command that times out, or cannot start, means alive', async () => {
  expect(await probe({ command: 'sleep 60' }, [], { timeoutMs: 50 })).toMatchObject({
    warning: expect.stringContaining('timed out'),
  });
  expect(await probe({ command: 'false' }, [], { cwd: '/no/such/folder' })).toMatchObject({ alive: true });
});

test('both probes at once, an empty one and a broken pattern are usage errors', () => {
  expect(() => chooseLiveness('a', 'b')).toThrow('cannot be combined');
  expect(() => chooseLiveness(undefined, ' ')).toThrow('empty');
  expect(() => chooseLiveness('(', undefined)).toThrow('regular expression');
});

test('a dead verdict stalls a managed agent without ending it, and a broken probe only warns', {
  tags: 'long',
}, async () => {
  const lab = await openQuickLab({ timings: { probe: '100ms' } });
  await lab.spawn('api', '--liveness-cmd', 'test ! -e "sick-$DROVER_AGENT"');
  await lab.spawn('web', '--liveness-cmd', 'no-such-program');
  lab.write('sick-api', '');
  expect(await lab.reaches('api', 'stalled', 1)).toMatchObject({ reason: expect.stringContaining('status 1') });
  await lab.journalled('liveness-warning', 'web');
  await lab.reaches('web', 'idle', 1);
  lab.git('clean', '-f');
  await lab.reaches('api', 'idle', 1);
  await eventually(async () =>
    expect((await lab.journal()).filter(({ event }) => event === 'liveness-warning')).toHaveLength(1),
  );
});
