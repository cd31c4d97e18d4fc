// @module-tag rare
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { CompiledQuery } from 'kysely';
import { expect, test } from 'vitest';
import { saveEnvironment } from '../../src/agents/launch/environment.ts';
import { defaultSpec } from '../../src/agents/launch/spec.ts';
import { restartAgent } from '../../src/agents/lifecycle/lifecycle.ts';
import { waitUntilUp } from '../../src/agents/lifecycle/ready.ts';
import { spawnAgent } from '../../src/agents/lifecycle/spawn.ts';
import { addAgent } from '../../src/agents/state.ts';
import { teamTable } from '../../src/reports/tables.ts';
import { teamStatus } from '../../src/reports/teams.ts';
import { terminalOf } from '../../src/reports/terminal.ts';
import { getAgent } from '../../src/store/agents.ts';
import { getTask } from '../../src/store/tasks.ts';
import { changeSettings, getTeam } from '../../src/store/teams.ts';
import { finalizeTeam } from '../../src/swarm/finish/finalize.ts';
import { waitForSwarm } from '../../src/swarm/finish/wait.ts';
import { finishTask } from '../../src/swarm/gates/done.ts';
import { shutdownSwarm } from '../../src/swarm/team/shutdown.ts';
import { Outage } from '../../src/system/errors.ts';
import { setHold } from '../../src/watchdog/hold.ts';
import { withinBudget } from '../../src/watchdog/team/act.ts';
import { eventually, openLab } from '../support/lab.ts';
import { takeRound, whileWatched } from '../support/rounds.ts';
import { addRemote } from '../support/scripted-gh.ts';
import { stepTeam } from '../support/stored-team.ts';

/** A stored team whose steps are the watchdog's own, taken in this process one round at a time. */
async function openTeam(ids: string[], settings = {}, timings = {}) {
  const lab = await openLab({ timings });
  const github = settings.autoPr ? addRemote(lab) : undefined;
  const team = await stepTeam(lab, ids, { workers: 1, ...settings }, github?.env);
  const { ctx } = team;
  const round = () => takeRound(ctx);
  return {
    ...team,
    github,
    round,
    status: () => whileWatched(ctx, () => teamStatus(ctx, 't')),
    /** Takes rounds until `swarm wait` has its answer. */
    ending: () => eventually(() => round().then(() => waitForSwarm(ctx, 't', 0))),
    alerts: async () => (await lab.journal()).filter(({ alert }) => alert).map(({ event }) => event),
  };
}

test.each([
  ['the team', 't'],
  ['the machine', undefined],
])('with %s on hold nothing is pushed, and the release brings the pull request', async (_, name) => {
  const { ctx, github, accept, round, status, ending } = await openTeam([], { autoPr: true });
  await accept('a', 1, { a: 'a\n' });
  await setHold(ctx, name, true);
  await round();
  expect((await finalizeTeam(ctx, 't')).attention).toEqual([expect.stringMatching(/^No pull request .* on hold/)]);
  expect([github.branches(), github.creations()]).toEqual([['main'], []]);
  expect(await status()).toMatchObject({ finalized: false, waiting: expect.stringContaining('on hold') });

  await setHold(ctx, name, false);
  expect((await ending()).summary).toContain('Draft pull request');
  expect(github.creations()).toHaveLength(1);
});

test('a hold that comes during the final verify stops the push', async () => {
  const { ctx, lab, github, accept, round, status } = await openTeam([], { autoPr: true });
  const [began, go] = [join(lab.dir, 'began'), join(lab.dir, 'go')];
  await changeSettings(ctx.db, 't', { verifyCommand: `touch ${began}; until [ -e ${go} ]; do sleep 0.02; done` });
  await accept('a', 1, { a: 'a\n' });
  const finalizing = round();
  await eventually(() => expect(existsSync(began)).toBe(true));
  await ctx.db.updateTable('teams').set({ held: true }).execute();
  lab.write(go, '');
  await finalizing;
  expect([github.branches(), (await status()).finalized]).toEqual([['main'], false]);
});

test('a member of a team that is shut down is not launched again, and no screen is blamed for a stop', async () => {
  const { ctx, lab } = await openTeam([]);
  const name = 't-agent-1';
  saveEnvironment(ctx.home, name, lab.env);
  await shutdownSwarm(ctx, 't');
  const refusal = { kind: 'refused', message: expect.stringContaining('team t, which is shut down') };
  await expect(restartAgent(ctx, name)).rejects.toMatchObject(refusal);
  const request = { name, provider: undefined, changes: {}, env: lab.env };
  await expect(spawnAgent(ctx, request, lab.env.DROVER_TMUX_SOCKET)).rejects.toMatchObject(refusal);
  expect(await getAgent(ctx.db, name)).toMatchObject({ wanted: 'stopped', generation: 1 });
  await expect(waitUntilUp(ctx, name)).rejects.toMatchObject({ hints: [`See why: drover log ${name}`] });
});

test('status names the agent outside the team whose lost login keeps its workers idle', async () => {
  const { ctx, lab, setWorkers, round, attempts, status } = await openTeam(['a']);
  await setWorkers({ wanted: 'running', state: 'idle', launchedAt: 0 });
  const solo = { name: 'solo', host: ctx.home.host, provider: 'scripted', socket: '/none', conversation: null };
  await addAgent(
    ctx.db,
    { ...solo, spec: defaultSpec(lab.repo, {}), team: null, slot: null },
    { event: 'spawn', text: 'solo' },
    { state: 'errored', pending: null, history: { fault: { kind: 'account', at: Date.now(), tries: 1 } } },
  );
  await round();
  expect(await attempts()).toEqual([]);
  const shown = await status();
  expect(shown).toMatchObject({ waiting: expect.stringContaining('solo found scripted logged out'), stuck: null });
  expect(teamTable(shown, { needs: [], report: null }, terminalOf({}), Date.now())).toContain('Waiting: solo found');
});

test('a step that keeps failing ends in one alert and a stuck team, until a release renews its budget', async () => {
  const { ctx, setWorkers, ending, alerts, round, attempts } = await openTeam(['a'], {}, { tick: '1ms' });
  await setWorkers({ wanted: 'running', state: 'idle' });
  const run = (query: string) => ctx.db.executeQuery(CompiledQuery.raw(query));
  await run("create trigger broken before insert on attempts begin select raise(abort, 'boom'); end");
  expect(await ending()).toMatchObject({
    ok: false,
    summary: expect.stringMatching(/given up handing out tasks: boom/),
  });
  await run('drop trigger broken');
  await round();
  expect([await attempts(), await alerts()]).toEqual([[], ['step-failed', 'finalized']]);

  await setHold(ctx, 't', false);
  await round();
  expect(await attempts()).toHaveLength(1);
});

test('a full disk or an outage spends nothing, and a success renews the budget', async () => {
  const { ctx } = await openTeam([], { workers: 0 });
  const take = async (act) => withinBudget(ctx, await getTeam(ctx.db, 't'), { kind: 'finalize', host: 'h' }, act);
  const failures = async () => Object.keys((await getTeam(ctx.db, 't')).settings.failedSteps ?? {});
  for (const error of [new Outage('the store is down'), new Error('ENOSPC: no space left on device')])
    await expect(take(() => Promise.reject(error))).rejects.toBe(error);
  expect(await failures()).toEqual([]);
  await take(() => Promise.reject(new Error('boom')));
  expect(await failures()).toHaveLength(1);
  await take(async () => {});
  expect(await failures()).toEqual([]);
});

test('--task-timeout parks a task, and a worker whose worktree is gone costs no task an attempt', async () => {
  const { ctx, worktree, setWorkers, round, ending, alerts } = await openTeam(['slow'], {
    workers: 2,
    taskTimeout: 60_000,
  });
  rmSync(worktree(1), { recursive: true });
  await setWorkers({ wanted: 'running', state: 'idle' });
  const task = () => getTask(ctx.db, 't', 'slow');
  await eventually(() => round().then(async () => expect((await task()).status).toBe('in_progress')));
  await ctx.db.updateTable('attempts').set({ startedAt: 0 }).execute();
  expect((await ending()).ok).toBe(false);
  const reason = expect.stringContaining('time limit of 1m');
  expect(await task()).toMatchObject({ status: 'blocked', attempts: 1, assignee: 't-agent-2', reason });
  expect(await alerts()).toContain('worktree-broken');
});

test('after --until no task is handed out, the one in hand is finished, and the report is written', async () => {
  const { ctx, begin, commit, task, ending } = await openTeam(['a']);
  await begin();
  await task('b', { status: 'open' });
  await changeSettings(ctx.db, 't', { until: Date.now() });
  commit(1, { a: 'a\n' });
  await finishTask(ctx, { id: 'a' }, {});
  expect(await ending()).toMatchObject({ ok: false, summary: expect.stringMatching(/^1 of 2 tasks done.*--until/) });
  expect((await getTask(ctx.db, 't', 'b')).attempts).toBe(0);
});
