import { expect, test } from 'vitest';
import { openLab } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';

test("the verbs print engsys's lines and exit with its codes, with no tmux and no watchdog", async () => {
  const lab = await openQuickLab();
  const run = async (line: string, env = {}, { drover } = lab) => {
    const args = ['subagent', ...line.split(' '), '--state-dir', 'logs/s1'];
    const { status, stdout } = await drover(args, { env: { PATH: '/nonexistent', ...env } });
    return `${status} ${stdout}`;
  };
  expect(await run('spawn --name a --task PR-7 --class fix')).toBe('0 spawned: a gen=1 deadline=+45m\n');
  expect(await run('update --name a --gen 1 --agent-id x --status running')).toBe(
    '0 updated: a gen=1 status=running\n',
  );
  expect(await run('extend --name a --gen 1 --minutes 0.5')).toBe('0 extended: a gen=1 by 0.5m\n');
  expect(await run('active')).toMatch(/^0 a\t1\trunning\tx\t-\tfix\tPR-7\t\d{10}\t\d{10}\t1\t-\n$/);
  expect(await run('check --name a --gen 1')).toBe('0 current: a gen=1\n');
  expect(await run('fence --name a')).toBe('0 fenced: a gen=1\n');
  expect(await run('spawn --name a --task PR-7 --deadline-min 0')).toBe('0 spawned: a gen=2 deadline=+0m\n');
  const watchers = await Promise.all([1, 2].map(() => run('watch --once', {}, lab.apart)));
  expect(watchers.sort()).toEqual(['0 ', '0 AGENT_OVERDUE a gen=2 task=PR-7\n']);
  expect(JSON.parse((await run('get --name a --json')).slice(2))).toMatchObject([
    { status: 'fenced' },
    { flag: 'overdue' },
  ]);

  const refusals = [run('check --name a --gen 1'), run('spawn --name b --task T --force', { DROVER_AGENT: 'api' })];
  expect(await Promise.all(refusals)).toEqual(['3 ', '3 ']);
  const mistakes = ['update --name a --gen 2', 'spawn --name a|b --task T', 'spawn --name b --task T\tU'];
  expect(await Promise.all(mistakes.map((line) => run(line)))).toEqual(['2 ', '2 ', '2 ']);
});

test('16 processes racing on a new registry lose no row, and exactly one wins each generation', {
  tags: 'long',
}, async () => {
  const lab = await openQuickLab();
  const spawn = (name: string) =>
    lab.apart.run('subagent', 'spawn', '--state-dir', 'race', '--name', name, '--task', 'T');
  const race = async (names: string[]) => (await Promise.all(names.map(spawn))).map(({ status }) => status);
  const own = Array.from({ length: 8 }, (_, index) => `own-${index}`);
  const oneWinner = (count: number) => [0, ...Array(count - 1).fill(3)];

  const first = await race([...own, ...Array(8).fill('shared')]);
  expect(first.slice(0, 8)).toEqual(Array(8).fill(0));
  expect(first.slice(8).sort()).toEqual(oneWinner(8));
  await lab.ok('subagent', 'fence', '--state-dir', 'race', '--name', 'shared');
  expect((await race(Array(8).fill('shared'))).sort()).toEqual(oneWinner(8));

  const active = await lab.json('subagent', 'active', '--state-dir', 'race');
  expect(active.map(({ name, gen }: { name: string; gen: number }) => `${name} ${gen}`).sort()).toEqual(
    [...own.map((name) => `${name} 1`), 'shared 2'].sort(),
  );
});

test('a hook that cannot do its work lets the stop through', async () => {
  const lab = await openLab();
  const input = JSON.stringify({
    session_id: 's',
    agent_id: 'a',
    last_assistant_message: 'The tests are still running.',
  });
  const hook = (options: object) => lab.drover(['hook', 'claude', 'SubagentStop'], { input, ...options });
  const broken = [
    { input: '{"session' },
    { env: { DROVER_HOME: lab.write('file', '') } },
    { env: { DROVER_AGENT: 'gone' } },
  ];
  for (const result of await Promise.all(broken.map(hook))) expect(result).toMatchObject({ status: 0, stdout: '' });
  expect(JSON.parse((await hook({})).stdout).decision).toBe('block');
});
