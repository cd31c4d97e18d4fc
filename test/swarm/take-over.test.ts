import { appendFileSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { inboxDuty, parseInbox, readAllMail } from '../../src/compat/ainb/inboxes.ts';
import { listAgents, updateAgent } from '../../src/store/agents.ts';
import { pendingMessages } from '../../src/store/messages.ts';
import { getTeam } from '../../src/store/teams.ts';
import { writeFolder } from '../../src/swarm/team/folder.ts';
import { ENTRY } from '../../src/system/shim.ts';
import { readWorld } from '../../src/watchdog/world.ts';
import { openTracker } from '../support/beads.ts';
import { eventually, type Lab } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { storeTeam } from '../support/stored-team.ts';

const pretty = (message: object) => `${JSON.stringify({ ts: '2026-07-01T10:00:00+02:00', ...message }, null, 2)}\n`;

/** A version 1 team as ainb leaves it: a folder in the project, and an agent under a shell in each session. */
async function runAinbTeam(lab: Lab, epic: string, extra: object = {}) {
  const dir = join(lab.repo, '.claude/swarm/t');
  const worktree = (name: string) => join(dir, 'worktrees', name);
  const members = ['agent-1', 'agent-2'].map((name) => {
    lab.git('worktree', 'add', '--quiet', '-b', `t-${name}`, worktree(name));
    const noisy = `HEAD is now at 1234567 Start\n${worktree(name)}`;
    return { name, session: `t-${name}`, status: 'active', current_task: null, worktree: noisy, branch: `t-${name}` };
  });
  const file = {
    team_id: 't',
    created_at: new Date().toISOString(),
    epic_id: epic,
    beads_swarm_id: null,
    leader: { session: 't-leader', status: 'active', role: 'orchestrator' },
    members,
    config: { max_members: 4, inbox_poll_seconds: 5, isolation_mode: 'worktree', base_branch: 'main' },
    ...extra,
  };
  lab.write(join(dir, 'team.json'), `${'watchdog' in extra ? '\ufeff' : ''}${JSON.stringify(file, null, 2)}`);
  lab.write(join(dir, 'inbox/leader.jsonl'), pretty({ from: 'agent-1', type: 'help', payload: { message: 'old' } }));
  // agent-2's session has gone, and its branch still counts.
  for (const session of ['t-leader', 't-agent-1']) {
    const agent = [process.execPath, join(dirname(ENTRY), 'scripted-agent.js')];
    lab.tmux('new-session', '-d', '-s', session, '-c', lab.repo, 'sh', '-c', '"$@"; exec sh', 'sh', ...agent);
    await eventually(() => expect(lab.tmux('capture-pane', '-p', '-t', `=${session}:`)).toContain('❯'));
  }
  const commit = (name: string, path: string, subject: string) => {
    lab.write(join(worktree(name), path), `${name}\n`);
    lab.git('-C', worktree(name), 'add', path);
    lab.git('-C', worktree(name), 'commit', '--quiet', '-m', `[${name}] ${subject}`);
  };
  return { dir, file, commit, read: (path: string) => readFileSync(join(dir, path), 'utf8') };
}

const pids = (lab: Lab) =>
  lab.tmux('list-panes', '-a', '-f', '#{m/r:^t-(leader|agent),#{session_name}}', '-F', '#{pane_pid}');

test('a running team is taken over with nobody restarted, woken for its mail, and finalized on all its branches', {
  tags: 'rare',
}, async () => {
  const lab = await openQuickLab({ timings: { beadsPoll: '300ms' } });
  const tracker = await openTracker(lab);
  const [one, two] = [await tracker.add('One'), await tracker.add('Two')];
  const ainb = await runAinbTeam(lab, tracker.epic);
  ainb.commit('agent-1', 'one', `${one}: one`);
  await tracker.bd('update', one, '--assignee', 'agent-1', '--status', 'in_progress');
  const before = pids(lab);

  const attached = await lab.run('swarm', 'attach-watchdog', 't', '--verify-cmd', 'cat one two', '--json');
  expect(attached.stderr).toContain('t-agent-2 is left out');
  expect(JSON.parse(attached.stdout)).toMatchObject({ adopted: ['t-leader', 't-agent-1'], dir: ainb.dir });
  expect(JSON.parse(ainb.read('team.json'))).toMatchObject({
    ...ainb.file,
    provider: 'scripted',
    commands: { verify: 'cat one two' },
    watchdog: { enabled: true, session: 't-watchdog' },
    finalize: { policy: 'notify-only' },
    worktree_path: lab.repo,
  });
  expect((await lab.json('swarm', 'status', 't')).tasks).toMatchObject([
    { id: one, status: 'in_progress', assignee: 't-agent-1' },
    { id: two, status: 'open' },
  ]);

  appendFileSync(
    join(ainb.dir, 'inbox/leader.jsonl'),
    pretty({ from: 'agent-1', type: 'status', payload: { progress: 50 } }),
  );
  appendFileSync(
    join(ainb.dir, 'inbox/agent-1.jsonl'),
    pretty({ from: 'leader', type: 'task', payload: { task_id: two } }),
  );
  await eventually(() => expect(lab.timesHeard('inbox/agent-1.jsonl')).toBe(1));
  expect(lab.model.requests).toHaveLength(1);
  await eventually(async () =>
    expect((await lab.json('swarm', 'inbox', 't', '--to', 'leader')).map(({ text }) => text)).toEqual([
      'old',
      '{"progress":50}',
    ]),
  );
  expect(await tracker.show(two)).toMatchObject({ status: 'open' });

  ainb.commit('agent-2', 'two', 'names no bead');
  for (const id of [one, two]) await tracker.bd('close', id, '--actor', 'agent-1');
  await lab.ok('swarm', 'wait', 't', '--timeout', '60s');
  const report = JSON.parse(ainb.read('shared/finalize-report.json'));
  expect(report).toMatchObject({ epic_id: tracker.epic, verify_status: 'pass', total_commits: '2' });
  expect(report.attention).toEqual([`These tasks were closed with no commit that names them: ${two}`]);
  await eventually(() =>
    expect(parseInbox(ainb.read('inbox/leader.jsonl')).map(({ type }) => type)).toEqual([
      'help',
      'status',
      'finalize_done',
    ]),
  );
  expect([pids(lab), (await listAgents(lab.db)).map(({ generation }) => generation)]).toEqual([before, [1, 1]]);

  // Two branches that conflict only with each other.
  ainb.commit('agent-2', 'one', 'also one');
  const conflicts = [{ branches: ['t-agent-1', 't-agent-2'], files: ['one'] }];
  expect(await lab.json('swarm', 'finalize', 't')).toMatchObject({ ok: false, conflicts });
  expect((await lab.run('swarm', 'merge-worktrees', 't')).status).toBe(3);
});

test("ainb's own watchdog is replaced, and an epic that cannot be read never counts as done", {
  tags: 'rare',
}, async () => {
  const lab = await openQuickLab({ timings: { remind: '1ms' } });
  const version2 = {
    provider: 'generic',
    commands: { verify: 'true' },
    ci: { auto_pr: true },
    watchdog: { tick_min: 3 },
  };
  const ainb = await runAinbTeam(lab, 'gone-1', version2);
  const old = lab.tmux('new-session', '-d', '-s', 't-watchdog', '-P', '-F', '#{pane_pid}', 'sleep', '1000');
  const attach = () => lab.drover(['swarm', 'attach-watchdog', 't']);
  const shown = () => lab.tmux('list-panes', '-t', '=t-watchdog:', '-F', '#{pane_start_command}');

  lab.tmux('new-session', '-d', '-s', 't-agent-2', 'sleep', '1000');
  lab.write(join(ainb.dir, 'watchdog.pid'), `${old}\n`);
  const { status, stderr } = await attach();
  expect([status, shown()]).toEqual([0, expect.stringMatching(/^tail /)]);
  expect(stderr).toMatch(/automatic pull request is now off.*not finalized until its epic can be read/s);
  expect(JSON.parse(ainb.read('team.json'))).toMatchObject({
    ...version2,
    provider: 'scripted',
    ci: { auto_pr: false },
  });
  expect((await lab.run('swarm', 'wait', 't', '--timeout', '1ms')).status).toBe(4);

  expect((await listAgents(lab.db, { team: 't' })).map(({ provider }) => provider)).toEqual([
    'scripted',
    'scripted',
    'generic',
  ]);
  expect((await lab.run('task', 'add', 'More', '--team', 't')).status).toBe(3);
  for (const { name } of await listAgents(lab.db))
    await updateAgent(lab.db, await lab.reaches(name, 'idle'), { since: 0 });
  expect((await lab.journalled('finalized')).text).toContain('all its members have been idle');
  expect([(await getTeam(lab.db, 't')).verdict?.ok, lab.model.requests]).toEqual([false, []]);

  lab.tmux('kill-session', '-t', '=t-watchdog');
  lab.tmux('new-session', '-d', '-s', 't-watchdog', 'sleep', '1000');
  expect([(await attach()).stderr, shown()]).toEqual([expect.stringContaining('was left alone'), 'sleep 1000']);

  const { dir } = await lab.json('swarm', 'archive', 't');
  expect(dirname(dir)).toBe(join(lab.repo, '.claude/swarm/.archive'));
  expect(shown()).toBe('sleep 1000');
});

test('a team file that is broken, or whose members are all gone, is refused and left as it was', async () => {
  const lab = await openQuickLab();
  for (const [content, status, why] of [
    ['{"team_id": "t", "mem', 2, 'is not a team file'],
    ['{"team_id": "t", "members": [{}]}', 2, 'members.0.name'],
    ['{"team_id": "t", "members": [{"name": "a", "session": "editor"}]}', 1, "not named as a member's session"],
  ] as const) {
    const path = lab.write('.claude/swarm/t/team.json', content);
    expect(await lab.run('swarm', 'attach-watchdog', 't')).toMatchObject({
      status,
      stderr: expect.stringContaining(why),
    });
    expect(readFileSync(path, 'utf8')).toBe(content);
  }
  expect(await lab.db.selectFrom('teams').selectAll().execute()).toEqual([]);
});

test("ainb's own keys in team.json are kept, and mail that its scripts file is announced once and can be read", async () => {
  const lab = await openQuickLab();
  const dir = join(lab.home.dir, 'swarm/t');
  const { ctx, read } = await storeTeam(lab, { isolation: 'shared', takenOver: { dir, branches: [] } });
  const theirs = { team_id: 't', members: [], commands: { lint: 'make lint' }, ci: { pr_template_path: 'pr.md' } };
  lab.write(join(dir, 'team.json'), JSON.stringify({ ...theirs, watchdog: { pid: '1', last_tick: 'then' } }));
  await writeFolder(ctx, 't');
  const json = JSON.parse(read('team.json'));
  expect(json).toMatchObject({ ...theirs, commands: { lint: 'make lint', verify: 'true' } });
  expect([json.watchdog.pid, json.watchdog.last_tick, json.ci.auto_pr]).toEqual([undefined, 'then', false]);

  await lab.db.updateTable('agents').set({ wanted: 'running' }).execute();
  const notices = async () => {
    await inboxDuty(ctx).run(await readWorld(lab.db, lab.home.host));
    return (await pendingMessages(lab.db)).map(({ recipient }) => recipient);
  };
  const file = (message: string) =>
    appendFileSync(join(dir, 'inbox/agent-1.jsonl'), pretty({ from: 'leader', type: 'task', payload: { message } }));
  file('old');
  expect(await notices()).toEqual([]);
  file('new');
  const texts = async (last?: number) => (await readAllMail(ctx, 't', { last })).map(({ text }) => text);
  expect([await texts(), await texts(1)]).toEqual([['old', 'new'], ['new']]);
  expect([await notices(), await notices()]).toEqual([['t-agent-1'], ['t-agent-1']]);
});
