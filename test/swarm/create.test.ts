import { existsSync, readFileSync } from 'node:fs';
import { totalmem } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listAgents } from '../../src/store/agents.ts';
import { updateHost } from '../../src/store/hosts.ts';
import { listTasks } from '../../src/store/tasks.ts';
import { getTeam, listTeams } from '../../src/store/teams.ts';
import { findProgram } from '../../src/system/environment.ts';
import { shellLine } from '../../src/system/shell.ts';
import { ENTRY } from '../../src/system/shim.ts';
import { eventually, type Lab } from '../support/lab.ts';
import { failToCreate } from '../support/new-team.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { ending, gate, workers } from '../support/workers.ts';

const create = (lab: Lab, ...flags: string[]) =>
  lab.run(
    'swarm',
    'create',
    '--plan',
    lab.write('../plan.md', '- [ ] a: One\n- [x] Two (after: a)'),
    '--name',
    't',
    '--provider',
    'scripted',
    '--isolation',
    'worktree',
    ...flags,
  );

async function expectNothingMade(lab: Lab) {
  expect([await listTeams(lab.db), await listAgents(lab.db)]).toEqual([[], []]);
  expect(existsSync(join(lab.home.dir, 'swarm/t'))).toBe(false);
  expect(lab.git('for-each-ref', '--format=%(refname)')).toBe('refs/heads/main');
  expect(lab.git('worktree', 'list').split('\n')).toHaveLength(1);
}

test('a dry run prints what would be made and makes nothing, and so does a refusal', async () => {
  const lab = await openQuickLab();
  lab.write('package.json', '{"scripts":{"test":"vitest"}}');
  lab.write('pnpm-lock.yaml', '');
  const dir = join(lab.home.dir, 'swarm/t');
  expect(JSON.parse((await create(lab, '--dry-run', '--json', '--agents', '1')).stdout)).toMatchObject({
    dir,
    tasks: [
      { id: 'a', title: 'One', after: [], done: false },
      { id: '2', title: 'Two', after: ['a'], done: true },
    ],
    inboxes: [`${dir}/inbox/leader.jsonl`, `${dir}/inbox/agent-1.jsonl`],
    worktrees: [{ path: `${dir}/worktrees/agent-1`, branch: 't-agent-1' }],
    sessions: ['t-leader', 't-agent-1', 't-watchdog'],
    commands: { setup: 'pnpm install --frozen-lockfile', verify: 'pnpm test' },
  });
  const large = await create(lab, '--dry-run', '--agents', '64');
  expect(large.stdout).toContain('t-agent-64');
  if (totalmem() < 24 * 2 ** 30) expect(large.stderr).toContain('65 members may need 26000 MB');

  const refusals = {
    '--use-loop': 'needs a Claude leader',
    '--failover=scripted': 'must name another provider',
    '--tick-min=61': 'from 1 to 60',
    '--until=soon': '--until takes a time',
    '--goal=x': 'cannot be used with',
  };
  for (const [flag, message] of Object.entries(refusals)) {
    expect(await create(lab, flag)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  }
  const bare = await lab.run('swarm', 'create', '--goal', 'x', '--provider', 'scripted');
  expect(bare).toMatchObject({ status: 2, stderr: expect.stringContaining('--isolation') });
  await expectNothingMade(lab);
});

test('create and a dry run show how the plan was read, and --order overrides that', async () => {
  const lab = await openQuickLab();
  await updateHost(lab.db, lab.home.host, { mode: 'stopped' });
  const plan = lab.write(
    '../tasks.md',
    '- [ ] T001 One\n- [ ] T002 [P] Two\n- [ ] T003 [P] Three\n- [SKIP] T004 Four\n',
  );
  const run = (...flags: string[]) => create(lab, '--plan', plan, '--no-leader', ...flags);
  const shown =
    /Format +spec-kit\n +Order +as written\n +Side by side +at most 2 tasks\n.*\n +line 4 {2}- \[SKIP\] T004 Four\n/s;
  const dry = await run('--dry-run', '--agents', '3');
  expect(dry.stdout).toMatch(shown);
  expect(dry.stderr).toContain('more workers than the plan can use: of 3, at most 2');
  const parallel = await run('--dry-run', '--agents', '3', '--order', 'parallel', '--json');
  expect(JSON.parse(parallel.stdout)).toMatchObject({
    order: 'parallel',
    sideBySide: 3,
    leftOut: [{ where: 'line 4' }],
  });
  expect(parallel.stderr).not.toContain('more workers');
  const headed = lab.write('../headed.md', '## Now\n- [ ] a\n- [ ] b\n## Bugs\n- c\n');
  expect((await create(lab, '--plan', headed, '--dry-run')).stdout).toMatch(
    /Tasks from +Now \(2\)\n +None from +Bugs\n/,
  );
  expect((await run('--agents', '1')).stdout).toMatch(shown);
  expect((await listTasks(lab.db, 't')).map(({ after }) => after)).toEqual([[], ['T001'], ['T001']]);
});

test('uncommitted files are named, but the plan is neither warned of nor blamed for a failure', async () => {
  const lab = await openQuickLab();
  await updateHost(lab.db, lab.home.host, { mode: 'stopped' });
  lab.write('notes.txt', '');
  lab.write('.worktreeinclude', '');
  const { stderr } = await create(
    lab,
    '--plan',
    lab.write('plan.md', '- [ ] a'),
    '--setup-cmd',
    'false',
    '--agents',
    '1',
  );
  expect(stderr).toContain('has 1 uncommitted file: notes.txt. ');
  expect(stderr).toContain('your uncommitted changes to: notes.txt.\n');
});

test('a worktree that cannot be made or set up fails the whole team, and nobody falls back to the checkout', async () => {
  const lab = await openQuickLab();
  const setup = await failToCreate(lab, { workers: 2, setupCommand: 'echo no registry; test $DROVER_SLOT = 1' });
  expect(setup).toMatchObject({ status: 1, stderr: expect.stringMatching(/t-agent-2[\s\S]*\| no registry/) });
  await expectNothingMade(lab);
  lab.write('.git/hooks/post-checkout', '#!/bin/sh\necho the hook refuses >&2; exit 1\n', 0o755);
  expect(await failToCreate(lab)).toMatchObject({ status: 1, stderr: expect.stringContaining('the hook refuses') });
  await expectNothingMade(lab);
});

test('on a terminal it asks for what is missing, and the verify command can be changed', { tags: 'rare' }, async () => {
  const lab = await openQuickLab({ script: () => ({ kind: 'hang' }) });
  lab.write('Makefile', 'test:\n\ttrue\n');
  const line = shellLine([
    process.execPath,
    ENTRY,
    'swarm',
    'create',
    '--name',
    't',
    '--agents',
    '1',
    '--no-leader',
    '--plan',
    lab.write('../plan.md', '- [ ] a'),
  ]);
  // With only git and tmux on PATH, no real agent program can be offered.
  const bin = join(lab.dir, 'bin');
  for (const tool of ['git', 'tmux', 'date', 'tail', 'sleep', 'sh', 'touch'])
    lab.write(join(bin, tool), `#!/bin/sh\nexec ${findProgram(tool)} "$@"\n`, 0o755);
  lab.tmux('new-session', '-d', '-s', 'person', '-x', '150', '-y', '50', `PATH=${bin} ${line}; read end`);
  const shows = (text) => eventually(() => expect(lab.tmux('capture-pane', '-p', '-t', '=person:')).toContain(text));
  const press = (...keys) => lab.tmux('send-keys', '-t', '=person:', ...keys);
  await shows('the scripted agent');
  press('Enter');
  await shows('Where should the workers work?');
  press('Enter');
  await shows('make test');
  press(' -j2', 'Enter');
  await shows('drover swarm shutdown t');
  const { settings } = await getTeam(lab.db, 't');
  expect(settings).toMatchObject({ providers: ['scripted'], isolation: 'worktree', verifyCommand: 'make test -j2' });
});

test('the leader plans a goal, work waits for the seal, and each task has a ready worktree and a new conversation', {
  tags: 'rare',
}, async () => {
  const planned = gate();
  const { script, briefs } = workers({}, async ({ text }) => {
    if (text.includes('Plan the work')) return 'drover task add a && drover task add b --after 1';
    if (!text.includes('Seal it')) return undefined;
    await planned.opened;
    return 'drover task seal';
  });
  const lab = await openQuickLab({ script });
  lab.write('.gitignore', '.env\nslot\nprivate\n');
  lab.write('.worktreeinclude', '.env\n');
  lab.git('add', '--all');
  lab.git('commit', '-m', 'Ignore');
  lab.write('.env', 'A=1');
  lab.write('private', '');
  const checks = ['--setup-cmd', 'echo $DROVER_SLOT > slot', '--verify-cmd', 'test -f .env -a -f slot'];
  const team = [
    '--name',
    't',
    '--agents',
    '1',
    '--provider',
    'scripted',
    '--isolation',
    'worktree',
    '--permissions',
    'all',
  ];
  await lab.ok('swarm', 'create', '--goal', 'Write a, then b', '--fresh-context', ...team, ...checks);
  const worktree = join(lab.home.dir, 'swarm/t/worktrees/agent-1');
  expect(readFileSync(join(worktree, 'slot'), 'utf8')).toBe('1\n');
  expect(['.env', 'private'].map((file) => existsSync(join(worktree, file)))).toEqual([true, false]);

  // Any sooner, and the two messages would share a paste.
  await lab.journalled('delivered', 't-leader');
  await lab.ok('send', 't-leader', 'Seal it', '--wait', '60s');
  expect((await lab.json('task', 'list')).tasks.map(({ status }) => status)).toEqual(['open', 'open']);
  planned.open();
  expect(await ending(lab)).toMatchObject({ status: 0, report: { verify_status: 'pass' } });
  expect(briefs).toEqual(['a', 'b']);
  const second = lab.model.requests.find(({ input }) => input.includes('Task 2: b'));
  expect(second.history).toEqual([]);
  expect(second.input).toContain('- 1 (a): Did it');
});
