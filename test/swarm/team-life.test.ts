import { spawn } from 'node:child_process';
import { existsSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { getAgent } from '../../src/store/agents.ts';
import { isAlive } from '../../src/system/processes.ts';
import { ENTRY } from '../../src/system/shim.ts';
import { eventually, type Lab, openLab } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { addRemote, PR_URL } from '../support/scripted-gh.ts';

const task = (id: string, after = '') =>
  `- [ ] ${id}: Write ${id}${after && ` (after: ${after})`}\n  RUN:drover task sync && echo ${id} > ${id} && git add ${id} && git commit -qm ${id} && drover task done\n`;

function folder(lab: Lab) {
  const path = (file: string) => join(lab.home.dir, 'swarm/t', file);
  const read = (file: string) => readFileSync(path(file), 'utf8');
  const lines = (file: string) => read(file).split('\n').filter(Boolean);
  return {
    path,
    read,
    json: (file: string) => JSON.parse(read(file)),
    mail: (name: string) => lines(`inbox/${name}.jsonl`).map((line) => JSON.parse(line)),
  };
}

const sessions = (lab: Lab) =>
  lab
    .tmux('list-sessions', '-F', '#{session_name}')
    .split('\n')
    .filter((name) => /^t\b/.test(name));

test('a night: the folder follows the team, one draft is opened, and the person merges', async () => {
  const lab = await openLab();
  const github = addRemote(lab);
  Object.assign(lab.env, github.env);
  const start = lab.git('rev-parse', 'main');
  await lab.swarm(task('a') + task('b', 'a'), '--agents', '1', '--verify-cmd', 'cat a b', '--auto-pr');
  const { path, read, json, mail } = folder(lab);
  expect(json('team.json')).toMatchObject({
    team_id: 't',
    provider: 'scripted',
    leader: { session: 't-leader', role: 'orchestrator' },
    members: [{ name: 'agent-1', session: 't-agent-1', branch: 't-agent-1', worktree: path('worktrees/agent-1') }],
    config: { isolation_mode: 'worktree', base_branch: 'main' },
    commands: { verify: 'cat a b' },
    ci: { auto_pr: true },
    watchdog: { enabled: true, tick_min: 5, session: 't-watchdog', log_file: path('watchdog.log') },
    finalize: { policy: 'notify-only' },
    worktree_path: lab.repo,
  });
  expect(sessions(lab)).toEqual(['t-agent-1', 't-leader', 't-watchdog']);

  expect(await lab.ok('swarm', 'wait', 't', '--timeout', '100s')).toContain(PR_URL);
  expect(github.tip('t-result')).toBe(json('shared/finalize-report.json').result_commit);
  expect([lab.git('rev-parse', 'main'), github.tip('main')]).toEqual([start, start]);
  expect(Number(read('watchdog.pid'))).toBe(await lab.watchdog());
  await lab.ok('watchdog', 'stop');
  await eventually(() => expect(existsSync(path('watchdog.pid'))).toBe(false));
  await lab.ok('watchdog', 'start');
  expect(mail('agent-1').map(({ type, payload }) => [type, payload.task_id])).toEqual([
    ['task', 'a'],
    ['task', 'b'],
  ]);
  await eventually(() =>
    expect(mail('leader').at(-1)).toMatchObject({ type: 'finalize_done', verify: 'pass', pr_url: PR_URL }),
  );
  await eventually(() => expect(lab.tmux('capture-pane', '-p', '-t', '=t-watchdog:')).toContain('finalized: team t'));

  rmSync(path('.finalized'));
  await eventually(() => expect(read('watchdog.log').match(/ finalized: /g)).toHaveLength(2));
  expect(github.creations()).toHaveLength(1);

  const merged = await lab.json('swarm', 'merge-worktrees', 't');
  expect(merged).toMatchObject({ commits: 2, kept: [], warnings: [], deleted: { agents: ['t-agent-1'] } });
  expect(readFileSync(join(lab.repo, 'b'), 'utf8')).toBe('b\n');
  expect((await lab.run('swarm', 'wait', 't')).status).toBe(0);
  await lab.ok('swarm', 'shutdown', 't');
  expect(await lab.journal().then((all) => all.filter(({ event }) => event === 'finalized'))).toHaveLength(2);
  expect([json('team.json').status, existsSync(path('watchdog.pid'))]).toEqual(['shutdown', false]);
});

test('a team without its watchdog gains a worker, gets mail and finishes, and is finalized once it is attached again', {
  tags: 'rare',
}, async () => {
  const lab = await openQuickLab();
  await lab.swarm(`- [ ] stuck: Never ends\n  HANG\n${task('a')}`, '--agents', '1', '--no-leader');
  const { path, json, mail } = folder(lab);
  await lab.reaches('t-agent-1', 'working');
  await lab.apart.ok('swarm', 'kill-watchdog', 't');
  expect([sessions(lab), json('team.json').watchdog.enabled, existsSync(path('watchdog.pid'))]).toEqual([
    ['t-agent-1'],
    false,
    false,
  ]);

  expect((await lab.run('swarm', 'join', 't', '--as', 'agent-1')).status).toBe(3);
  expect((await lab.run('swarm', 'join', 't', '--as', 'watchdog')).status).toBe(2);
  const hook = lab.write('.git/hooks/post-checkout', '#!/bin/sh\nexit 1\n', 0o755);
  expect((await lab.run('swarm', 'join', 't', '--as', 'docs')).status).toBe(1);
  rmSync(hook);
  expect(await lab.apart.json('swarm', 'join', 't', '--as', 'docs')).toMatchObject({
    agent: 't-docs',
    cwd: path('worktrees/docs'),
  });
  await lab.journalled('task-done', 't-docs');
  await lab.apart.ok('swarm', 'inbox', 't', '--to', 'docs', '--msg', 'One line\nand "another"');
  await eventually(() => expect(lab.timesHeard('and "another"')).toBe(1));
  expect(mail('docs').at(-1)).toMatchObject({
    from: 'user',
    to: 'docs',
    type: 'status',
    payload: { message: 'One line\nand "another"' },
  });
  expect(await lab.json('swarm', 'inbox', 't', '--broadcast', '--msg', 'To all')).toHaveLength(2);
  expect(await lab.json('swarm', 'inbox', 't', '--last', '2')).toMatchObject([
    { to: 't-agent-1', type: 'broadcast' },
    { to: 't-docs' },
  ]);

  await lab.ok('task', 'skip', 'stuck', '--team', 't');
  await lab.ok('swarm', 'wait', 't', '--timeout', '60s');
  expect(existsSync(path('.finalized'))).toBe(false);
  await lab.apart.ok('swarm', 'attach-watchdog', 't', '--verify-cmd', 'cat a', '--tick-min', '7');
  await lab.ok('swarm', 'wait', 't', '--timeout', '60s');
  expect([json('shared/finalize-report.json').verify_status, json('team.json').watchdog.tick_min]).toEqual(['pass', 7]);
  expect(sessions(lab)).toContain('t-watchdog');
});

test('shutdown lets a worker checkpoint, saves what is left, and touches nothing but the team', {
  tags: 'rare',
}, async () => {
  const lab = await openQuickLab({
    timings: { remind: '1h', checkpoint: '60s' },
    script: ({ newest }) => {
      if (newest.includes('shutting down'))
        return { kind: 'run', command: 'git add half && git commit -qm Checkpoint' };
      return newest.includes('Task a')
        ? { kind: 'run', command: 'echo 1 > half; echo 2 > loose' }
        : { kind: 'say', text: 'Done.' };
    },
  });
  await lab.swarm('- [ ] a: Write a\n', '--agents', '1', '--no-leader');
  const { path, json } = folder(lab);
  lab.tmux('new-session', '-d', '-s', 't-agent-10', 'sleep', '1000');
  await eventually(() => statSync(path('worktrees/agent-1/loose')));
  const { placement } = await lab.reaches('t-agent-1', 'idle');

  await lab.ok('swarm', 'shutdown', 't');
  expect([isAlive(placement?.process ?? null), sessions(lab)]).toEqual([false, ['t-agent-10']]);
  expect(lab.git('log', '-1', '--format=%s', 't-agent-1')).toBe('Checkpoint');
  expect(lab.git('ls-tree', '--name-only', 't-agent-1-unfinished-1')).toBe('half\nloose');
  expect(existsSync(path('worktrees/agent-1/loose'))).toBe(true);
  expect(json('team.json')).toMatchObject({ status: 'shutdown', members: [{ status: 'stopped', current_task: null }] });
  expect((await lab.run('swarm', 'wait', 't')).status).toBe(1);
  expect(await getAgent(lab.db, 't-agent-1')).toMatchObject({ wanted: 'stopped', generation: 1 });
});

test('the watchdog finishes a shutdown whose command was killed', { tags: 'rare' }, async () => {
  const lab = await openLab({ timings: { checkpoint: '2s' } });
  await lab.swarm('- [ ] a: Never ends\n  HANG\n', '--agents', '1', '--no-leader');
  const { path, json } = folder(lab);
  lab.tmux('new-session', '-d', '-s', 't-other', 'sleep', '1000');
  await lab.reaches('t-agent-1', 'working');
  lab.write(path('worktrees/agent-1/loose'), 'only here');

  const command = spawn(process.execPath, [ENTRY, 'swarm', 'shutdown', 't'], { env: lab.env, stdio: 'ignore' });
  await lab.journalled('shutdown');
  command.kill('SIGKILL');
  await lab.journalled('work-saved');
  await eventually(() =>
    expect([sessions(lab), json('team.json').members[0].status]).toEqual([['t-other'], 'stopped']),
  );
  expect(lab.git('show', 't-agent-1-unfinished-1:loose')).toBe('only here');
});
