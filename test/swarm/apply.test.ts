import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { openContext } from '../../src/agents/context.ts';
import { pendingMessages } from '../../src/store/messages.ts';
import { getTask, listAttempts } from '../../src/store/tasks.ts';
import { changeSettings, getTeam, updateTeam } from '../../src/store/teams.ts';
import { apply } from '../../src/swarm/tasks/apply.ts';
import { addTask } from '../../src/swarm/team/edit-tasks.ts';
import { retryTask } from '../../src/swarm/team/planning.ts';
import { writeWhole } from '../../src/system/files.ts';
import { finalizedPath } from '../../src/system/home.ts';
import { openLab } from '../support/lab.ts';
import { stepTeam } from '../support/stored-team.ts';

const VERDICT = { at: 1, ok: false, summary: 'An earlier report' };
/** Every field that any event needs. */
const FIELDS = {
  ...{ worker: 't-agent-1', startCommit: 'start', work: {}, commit: 'merged', gates: [], why: 'Why', advice: 'Fix it' },
  ...{ reason: 'Why', by: null, branch: null, changes: { status: 'done' } },
};
const EVENTS = 'claimed started handed-in accepted rejected released blocked skipped retried saved abandoned followed';
const LOSSES = { released: 'open releasing', blocked: 'blocked releasing', skipped: 'skipped releasing' };

/** The events that lead to a state, and the status and phase after each event that the state allows. */
const STATES = {
  '': { claimed: 'open preparing', blocked: 'blocked', skipped: 'skipped', retried: 'open', followed: 'done' },
  blocked: { blocked: 'blocked', skipped: 'skipped', retried: 'open', followed: 'done' },
  skipped: { retried: 'open', followed: 'done' },
  claimed: { started: 'in_progress working', retried: 'open preparing', ...LOSSES },
  'claimed started': { 'handed-in': 'verifying verifying', ...LOSSES },
  'claimed started handed-in': { accepted: 'done ended', rejected: 'in_progress working', ...LOSSES },
  'claimed started handed-in accepted': { followed: 'done ended' },
  'claimed started released': {
    ...{ saved: 'open ended', abandoned: 'open ended', retried: 'open releasing', followed: 'done releasing' },
    ...{ blocked: 'blocked releasing', skipped: 'skipped releasing' },
  },
};

test('each event in each state either moves task, attempt and report together, or changes nothing', async () => {
  const { lab, ctx, task } = await stepTeam(await openLab(), [], { workers: 1 });
  let count = 0;
  for (const [path, allowed] of Object.entries(STATES)) {
    const seen = {};
    for (const kind of EVENTS.split(' ')) {
      const id = String(count++);
      await lab.db.deleteFrom('attempts').execute();
      await task(id, { status: 'open' });
      const read = async () => [await getTask(lab.db, 't', id), ...(await listAttempts(lab.db, 't'))];
      const send = async (kind) => {
        const [stored, attempt] = await read();
        return apply(ctx, lab.db, (['saved', 'abandoned'].includes(kind) && attempt) || stored, { ...FIELDS, kind });
      };
      for (const step of path.split(' ').filter(Boolean)) expect(await send(step)).toBe(true);
      await updateTeam(lab.db, 't', { verdict: VERDICT });
      const before = await read();
      const applied = await send(kind);
      const [after, { verdict }] = [await read(), await getTeam(lab.db, 't')];
      if (applied) seen[kind] = after.map((row) => row.phase ?? row.status).join(' ');
      else expect([after, verdict]).toEqual([before, VERDICT]);
      if (after[0].status !== before[0].status) expect(verdict, `${path}, ${kind}`).toBeNull();
    }
    expect(seen, path).toEqual(allowed);
  }
});

test('any write to what a verdict rests on withdraws it, and no other write does', async () => {
  const { lab } = await stepTeam(await openLab(), [], { workers: 0 });
  const marker = finalizedPath(lab.home, 't');
  const left = async (write) => {
    await updateTeam(lab.db, 't', { verdict: VERDICT });
    writeWhole(marker, '');
    await write();
    return [(await getTeam(lab.db, 't')).verdict, existsSync(marker)];
  };
  expect(await left(() => updateTeam(lab.db, 't', { sealed: false }))).toEqual([null, false]);
  for (const changes of [{ verifyCommand: 'make check' }, { autoPr: true }]) {
    expect(await left(() => changeSettings(lab.db, 't', changes))).toEqual([null, false]);
    expect(await left(() => changeSettings(lab.db, 't', { ...changes, until: 1 }))).toEqual([VERDICT, true]);
  }
});

test('an attempt that has moved on since it was read changes nothing, and a lost task takes its mail along', async () => {
  const { lab, ctx, begin, attempts } = await stepTeam(await openLab(), ['a'], { workers: 1 });
  await begin();
  const send = async (kind, attempt?) => apply(ctx, lab.db, attempt ?? (await attempts())[0], { ...FIELDS, kind });
  await send('handed-in');
  const [first] = await attempts();
  await send('rejected');
  expect(await pendingMessages(lab.db)).toMatchObject([{ text: expect.stringContaining('was not accepted') }]);
  await send('handed-in');
  expect(await send('accepted', first)).toBe(false);
  await send('rejected');
  await send('blocked');
  expect(await pendingMessages(lab.db)).toEqual([]);
});

test.each([
  ['add', (ctx) => addTask(ctx, 't', { title: 'More' })],
  ['retry', (ctx) => retryTask(ctx, { team: 't', id: 'a' }, undefined)],
])("task %s says what it means for --until: only a person's lifts it, once it has passed", async (_, ask) => {
  const { lab, ctx, task, setWorkers } = await stepTeam(await openLab(), [], { isolation: 'shared' });
  await task('a', { status: 'blocked' });
  await setWorkers({ wanted: 'running', state: 'idle' });
  await lab.db.updateTable('agents').set({ slot: 0 }).where('slot', '=', 3).execute();
  const leader = await openContext({ ...lab.env, DROVER_AGENT: 't-agent-3', DROVER_GENERATION: '1' });
  const outcome = async (who, until) => {
    await changeSettings(lab.db, 't', { until });
    const { warning } = await ask(who);
    return [warning, (await getTeam(lab.db, 't')).settings.until];
  };
  const later = Date.now() + 3_600_000;
  expect(await outcome(ctx, later)).toEqual([undefined, later]);
  expect(await outcome(leader, 1)).toEqual([expect.stringMatching(/--until.*will not start/), 1]);
  expect(await outcome(ctx, 1)).toEqual([expect.stringMatching(/--until.*is lifted/), null]);
  expect((await lab.journal()).filter(({ event }) => event === 'until-lifted')).toHaveLength(1);
  await leader.close();
});
