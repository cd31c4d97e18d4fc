import assert from 'node:assert/strict';
import { allowanceOf } from '../../src/agents/allowance/allowance.ts';
import { judgeBudget } from '../../src/agents/allowance/budgets.ts';
import { totalSpend } from '../../src/store/usage.ts';
import { decideTeam, keyOf } from '../../src/swarm/team/decide/decide.ts';
import { isExcused } from '../../src/swarm/team/decide/steps.ts';
import { pairUp } from '../../src/swarm/team/dispatch.ts';
import { hasCircledOn } from '../../src/swarm/team/pass-on.ts';
import { agentRow, MINUTE, START } from './situations.ts';
import { attemptRow, taskRow, teamSituation, workerRow } from './team-situations.ts';

export const TEAM_FAULTS = [
  ...['hold', 'hold-host', 'stop-watchdog', 'memory', 'shutdown', 'stop', 'crash', 'hang', 'bad-work', 'loop'],
  ...['cap', 'cap-for-good', 'logout', 'logout-for-good', 'step-fails', 'step-fails-for-good', 'disk-full'],
];
const BREAKABLE = ['dispatch', 'start', 'verify', 'release', 'save', 'failover', 'verify-base', 'finalize'];
/** Minutes. Faults begin in the first hour. */
const LONGEST_NIGHT = 3000;

/** One team's night, a minute a round. The real table decides; its steps, the workers and the faults are simulated. */
export function playTeamNight(script, seen: Set<string>) {
  const until = script.until === null ? null : START + script.until * MINUTE;
  const host = { name: 'here', mode: 'on', held: false };
  const world = teamSituation({
    team: { baseline: null },
    settings: { until, failover: script.failover ? 'codex' : null, taskTimeout: 30 * MINUTE, failedSteps: {} },
    tasks: script.tasks.map(({ after }, at) => taskRow(`${at}`, { after: after < at ? [`${after}`] : [] })),
    members: Array.from({ length: script.workers }, (_, at) => workerRow(at + 1)),
    hosts: [host],
    history: [],
  });
  const { team, tasks, members, history } = world;
  const taskOf = (attempt) => tasks[Number(attempt.task)];
  const workerOf = (attempt) => members.find(({ name }) => name === attempt.agent);
  const tries = new Map<string, number>();
  const [broken, hung, bad, looping] = [new Set(), new Set(), new Set(), new Set()];
  const endings: [number, () => unknown][] = [];
  let [now, diskFull] = [START, false];
  let { budget } = script;
  const spentOn = (which) => history.filter(which).reduce((sum, { minutesWorked = 0 }) => sum + minutesWorked, 0);
  const judge = (tokens, which) =>
    judgeBudget('budget', tokens && { tokens }, { ...totalSpend([]), tokens: spentOn(which) });
  const limitOn = (worker) => allowanceOf(world.allowances, worker, now);
  const become = (worker, state, more = {}) => Object.assign(worker, { state, since: now, ...more });

  for (let minute = 0; minute < LONGEST_NIGHT; minute++, now += MINUTE) {
    for (const [at, end] of endings) if (at === minute) end();
    for (const fault of script.faults) if (fault.minute === minute) strike(fault, minute);
    world.attempts = history.filter(({ phase }) => phase !== 'ended');
    work();
    meter();
    const { steps, outlook, waiting } = decideTeam(world, now);
    check(steps, outlook, waiting);
    for (const step of steps) take(step);
    const calm = script.faults.every((fault) => fault.minute <= minute) && endings.every(([at]) => at <= minute);
    if (waiting !== null || !calm) continue;
    if (budget !== script.budget && outlook.kind === 'done') seen.add('done-when-raised');
    if (!script.raised || team.status !== 'running' || !judge(budget, () => true)) return void seen.add(outlook.kind);
    seen.add('raised');
    [budget, world.finalized] = [null, false];
  }
  assert.fail(`the night never ended: ${decideTeam(world, now).waiting}`);

  function check(steps, outlook, waiting) {
    const { attempts } = world;
    const has = (...kinds) => steps.filter(({ kind }) => kinds.includes(kind)).length;
    for (const key of ['task', 'agent'])
      assert.equal(new Set(attempts.map((each) => each[key])).size, attempts.length, `one attempt per ${key}`);
    assert(has('verify', 'verify-base', 'finalize') <= 1, 'one verify run at a time');
    if (team.held || host.held || host.mode !== 'on')
      assert(!has('dispatch', 'start', 'failover', 'finalize'), 'paused');
    if (team.status !== 'running' || now >= (until ?? Number.POSITIVE_INFINITY))
      assert(!has('dispatch', 'start', 'failover'), 'nothing starts after the end');
    const limit = judge(budget, () => true);
    if (limit) assert(!has('dispatch', 'start'), 'no task starts near the budget');
    assert(spentOn(() => true) < (budget ?? Infinity) + members.length, 'the budget is overshot by one round at most');
    if (limit?.level === 'out' && outlook.kind === 'stuck' && !outlook.why.includes('given up'))
      assert(
        attempts.every(({ phase }) => phase === 'verifying') || team.status !== 'running' || now >= (until ?? Infinity),
        'work is saved before the report',
      );
    if (outlook.kind === 'running')
      return assert(waiting && !has('finalize'), 'a running team has a reason, and no report');
    assert(!has('dispatch', 'start', 'verify', 'release', 'save', 'failover'), 'an ended team has no work to do');
    if (outlook.kind === 'stuck') assert(outlook.why, 'a stuck team says why');
    else assert(tasks.every(({ status }) => status === 'done') && attempts.length === 0, 'done means done');
    if (waiting === null && team.status === 'running')
      assert(world.finalized || outlook.why.includes('given up'), 'a night ends in a report');
    // Only what lasts may end a night early.
    const lasting = /for-good|shutdown|^stop$|hang|bad-work|loop/;
    const isLimited =
      limit || tasks.some(({ id }) => judge(script.taskBudget, ({ task }) => task === id)?.level === 'out');
    if (until === null && !isLimited && !script.faults.some(({ kind }) => lasting.test(kind)))
      assert.equal(outlook.kind, 'done');
  }

  function strike({ kind, target, size }, minute) {
    const worker = members[target % members.length];
    const lasts = (end, minutes = size * 10) => kind.endsWith('for-good') || endings.push([minute + minutes, end]);
    const toggle = (object, key, value, usual) => {
      object[key] = value;
      lasts(() => Object.assign(object, { [key]: usual }));
    };
    const fault = (kind) => ({ fault: { kind, at: now + 1, tries: 1, shared: kind !== 'cap', spent } });
    const spent = kind.endsWith('for-good');
    const recover = (from) => () => worker.state === from && become(worker, 'idle', { history: {}, resetsAt: null });
    if (kind === 'hold') toggle(team, 'held', true, false);
    else if (kind === 'hold-host') toggle(host, 'held', true, false);
    else if (kind === 'stop-watchdog') toggle(host, 'mode', 'stopped', 'on');
    else if (kind === 'memory') toggle(world, 'shortOfMemory', true, false);
    else if (kind === 'shutdown') team.status = 'shutdown';
    else if (kind === 'hang') hung.add(`${target}`);
    else if (kind === 'bad-work') bad.add(`${target}`);
    else if (kind === 'loop') looping.add(worker.name);
    else if (kind === 'disk-full') {
      diskFull = true;
      lasts(() => {
        diskFull = false;
      });
    } else if (kind.startsWith('step-fails')) {
      const step = BREAKABLE[(target + size) % BREAKABLE.length];
      broken.add(step);
      lasts(() => broken.delete(step), 1);
    } else if (kind.startsWith('logout')) {
      world.neighbours = [agentRow('solo', { state: 'errored', history: fault('account') })];
      lasts(() => Object.assign(world, { neighbours: [] }));
    } else if (worker.wanted !== 'running') return;
    else if (kind === 'stop') become(worker, 'stopped', { wanted: 'stopped' });
    else if (kind === 'crash') {
      become(worker, 'exited', { history: { restarts: [now] } });
      lasts(recover('exited'), 1);
    } else {
      become(worker, 'capped', { history: fault('cap'), resetsAt: now + size * 60 * MINUTE });
      lasts(recover('capped'), size * 60);
    }
  }

  function meter() {
    const limits = ({ name }) => {
      const attempt = world.attempts.find(({ agent }) => agent === name);
      const own = attempt && judge(script.taskBudget, ({ task }) => task === attempt.task);
      return [judge(budget, () => true), own && { ...own, ofTask: true }].filter(Boolean);
    };
    world.allowances = new Map(members.map((worker) => [worker.name, limits(worker)]));
  }

  /** Workers work, and the task clock runs. */
  function work() {
    meter();
    // The hook ends a turn a round after the limit was reached, whatever the watchdog is doing.
    for (const worker of members) {
      const isOut = limitOn(worker)?.level === 'out';
      worker.history.windDown = isOut ? { key: 'budget', step: 0, at: now } : undefined;
      if (isOut && worker.state === 'working') become(worker, 'idle');
    }
    for (const attempt of world.attempts) {
      const worker = workerOf(attempt);
      if (isExcused(world, attempt)) attempt.excusedMs += MINUTE;
      if (attempt.phase !== 'working' || worker.history.windDown) continue;
      if (worker.state === 'idle') become(worker, 'working');
      // What was done before a cap or a crash still counts afterwards.
      if (worker.state === 'working') attempt.minutesWorked = (attempt.minutesWorked ?? 0) + 1;
      if (worker.state === 'working' && attempt.minutesWorked > 2 && looping.delete(worker.name)) {
        passOn(attempt, worker);
        continue;
      }
      const finished = attempt.minutesWorked > script.tasks[Number(attempt.task)].minutes;
      if (worker.state !== 'working' || !finished || hung.has(attempt.task)) continue;
      move(attempt, 'working', 'verifying', { status: 'verifying', commit: 'c' });
      become(worker, 'idle');
    }
  }

  /** The last step against a worker that goes in circles. */
  function passOn(attempt, worker) {
    const able = members.filter((each) => each !== worker && each.wanted === 'running');
    const isLast = able.every((each) => hasCircledOn(each, taskOf(attempt)));
    if (!isLast) worker.history.circledOn = [...(worker.history.circledOn ?? []), attempt.task];
    seen.add(isLast ? 'parked' : 'passed-on');
    release(attempt, isLast ? 'blocked' : 'released');
  }

  function move(attempt, from, to, changes = {}) {
    assert.match(attempt.phase, new RegExp(from));
    attempt.phase = to;
    Object.assign(taskOf(attempt), changes);
    if (team.status === 'running') world.finalized = false;
  }

  function release(attempt, kind) {
    const status = kind === 'blocked' || taskOf(attempt).attempts >= 3 ? 'blocked' : 'open';
    move(attempt, 'preparing|working|verifying', 'releasing', { status });
    if (workerOf(attempt).state === 'working') become(workerOf(attempt), 'idle');
  }

  function take(step) {
    const { kind, attempt } = step;
    const [key, { failedSteps }] = [keyOf(step), team.settings];
    if (diskFull) return;
    if (broken.has(kind)) {
      tries.set(key, (tries.get(key) ?? 0) + 1);
      assert(tries.get(key) <= 6, 'a failing step has a budget');
      failedSteps[key] = { at: [...(failedSteps[key]?.at ?? []), now], why: 'boom' };
      if (tries.get(key) === 6) seen.add('given-up');
      return;
    }
    tries.delete(key);
    delete failedSteps[key];
    seen.add(kind);
    if (kind === 'dispatch') {
      const workers = members.filter(({ name }) => step.workers.includes(name));
      for (const [task, worker] of pairUp(tasks, workers, history).slice(0, step.limit)) {
        assert(
          task.after.every((id) => tasks[Number(id)].status === 'done'),
          'prerequisites come first',
        );
        assert(world.neighbours.length === 0 || worker.provider !== 'claude', 'no task for a lost login');
        assert(!world.shortOfMemory || history.every(({ phase }) => phase === 'ended'), 'one task on little memory');
        assert(!worker.history.circledOn?.includes(task.id), 'a task went back to the worker that circled on it');
        task.attempts++;
        history.push(attemptRow(history.length + 1, task.id, worker.name, { phase: 'preparing', startedAt: now }));
      }
    } else if (kind === 'start') move(attempt, 'preparing', 'working', { status: 'in_progress' });
    else if (kind === 'verify' && bad.has(attempt.task)) release(attempt, 'released');
    else if (kind === 'verify') move(attempt, 'verifying', 'ended', { status: 'done' });
    else if (kind === 'release') {
      const limit = attempt.phase === 'working' && workerOf(attempt).wanted === 'running' && limitOn(workerOf(attempt));
      if (limit?.level === 'out') {
        assert(workerOf(attempt).state !== 'working', 'work was saved while it was changing');
        assert(limit.ofTask ? step.loss.kind === 'blocked' : step.loss.refund, 'a budget cost a task an attempt');
        seen.add(limit.ofTask ? 'over-budget' : 'put-down');
      }
      if (step.loss.refund) taskOf(attempt).attempts--;
      release(attempt, step.loss.kind);
    } else if (kind === 'save') move(attempt, 'releasing', 'ended');
    else if (kind === 'failover') become(step.worker, 'idle', { provider: 'codex', history: {}, resetsAt: null });
    else if (kind === 'verify-base') team.baseline = 'pass';
    else if (kind === 'finalize') world.finalized = true;
    else if (kind === 'stop-members') for (const worker of members) become(worker, 'stopped', { wanted: 'stopped' });
  }
}
