import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { touchWakeFile } from '../../src/system/daemon.ts';
import type { Script } from '../../src/testkit/model/script.ts';
import { scriptedProviderConfig } from '../../src/testkit/scripted-agent/declaration.ts';
import { eventually } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { commit, DONE, ending, taskBecomes, workers } from '../support/workers.ts';

const WORKER = 't-agent-1';
const ALONE = ['--agents', '1', '--no-leader'];

/** The scripted agent, asking about every command under `edits` too. `kind` is what drover takes its dialog for. */
function asking(kind: string) {
  const scripted = scriptedProviderConfig(join(import.meta.dirname, '../../dist/scripted-agent.js'));
  scripted.args.permissions.edits = ['--ask'];
  scripted.screen.rules[0].dialog = kind;
  return { providers: { scripted } };
}

test('an unanswered permission is refused from copy mode, the worker is told, and both reports list it', {
  tags: 'long',
}, async () => {
  const { script } = workers({ A: ({ turn }) => (turn === 1 ? 'touch "$HOME/approved"' : { kind: 'hang' }) });
  const lab = await openQuickLab({ script, config: asking('permission') });
  await lab.swarm('- [ ] a: A\n', ...ALONE, '--permissions', 'edits', '--tick', '1s');
  await lab.journalled('delivered', WORKER);
  lab.tmux('copy-mode', '-t', `=${WORKER}:`);
  await eventually(() => expect(lab.model.requests.at(-1)?.input).toMatch(/refused.*another way.*task block/s));
  await lab.ok('task', 'skip', 'a', '--team', 't');

  const { report } = await ending(lab);
  const refused = [{ asked: expect.stringContaining('touch "$HOME/approved"'), agents: [WORKER], times: 1 }];
  expect(report.refused).toMatchObject(refused);
  expect(lab.read(report.report_md_path)).toMatch(/## Refused\n\n- .*touch.*\n {2}- .*--allow/);
  expect((await lab.json('report')).refused).toMatchObject(refused);
  expect(await lab.ok('report')).toMatch(/Refused\n.*touch/i);
  expect(existsSync(join(lab.dir, 'home/approved'))).toBe(false);
});

test('under ask a dialog waits until the task times out, and then its worker takes the next', {
  tags: 'long',
}, async () => {
  const { script } = workers({ A: () => 'touch "$HOME/approved"', B: () => ({ kind: 'hang' }) });
  const lab = await openQuickLab({ script });
  await lab.swarm('- [ ] a: A\n- [ ] b: B\n', ...ALONE, '--permissions', 'ask', '--tick', '1s', '--task-timeout', '1h');
  await lab.reaches(WORKER, 'blocked');
  // The task now has two ticks left, however long the dialog took to open.
  await lab.db
    .updateTable('attempts')
    .set({ startedAt: Date.now() - 3_598_000, excusedMs: 0 })
    .execute();
  touchWakeFile(lab.home);
  await eventually(() => expect(lab.timesHeard('Task b: B')).toBe(1));
  const events = (await lab.journal()).map(({ event }) => event).filter((event) => /refused|task-b|final/.test(event));
  expect(events.slice(0, 2)).toEqual(['task-blocked', 'refused']);
  expect(existsSync(join(lab.dir, 'home/approved'))).toBe(false);
});

test('a question dialog blocks the task and reaches the leader, whose answer reaches the worker', {
  tags: 'long',
}, async () => {
  const { script } = workers({ A: ({ turn }) => (turn === 1 ? ': Postgres or SQLite?' : { kind: 'hang' }) });
  const lab = await openQuickLab({ script, config: asking('question') });
  await lab.swarm('- [ ] a: A\n', '--agents', '1', '--permissions', 'edits', '--tick', '1s');
  await taskBecomes(lab, 'a', { status: 'blocked', reason: expect.stringContaining('Postgres or SQLite?') });
  expect(await lab.json('inbox', 't-leader')).toContainEqual(
    expect.objectContaining({ type: 'help', text: expect.stringMatching(/SQLite\?.*drover task retry a/s) }),
  );
  await lab.ok('task', 'retry', 'a', '--team', 't', '--note', 'Use SQLite');
  await eventually(() => expect(lab.timesHeard('Use SQLite')).toBe(1));
});

test('after "prompt is too long", a new conversation has the task, the work so far and the rejection', {
  tags: 'long',
}, async () => {
  const script: Script = ({ input }) => {
    if (input.includes('Hand-over'))
      return { kind: 'run', command: `git rm -q bad && ${commit('good')} bad && ${DONE}` };
    if (input.includes('was not accepted')) return { kind: 'fail', error: 'context' };
    return input ? { kind: 'run', command: `${commit('bad')} && ${DONE}` } : { kind: 'say', text: 'Handed in.' };
  };
  const lab = await openQuickLab({ script });
  await lab.swarm('- [ ] a: A\n', ...ALONE, '--permissions', 'edits', '--verify-cmd', '! test -e bad');
  expect(await ending(lab)).toMatchObject({ status: 0, report: { verify_status: 'pass' } });
  expect(lab.model.requests.find(({ input }) => input.includes('Hand-over'))).toMatchObject({
    history: [],
    input: expect.stringMatching(/Task a: A.*It committed:\n- \w+ Write bad.*was not accepted: `! test -e bad` fails/s),
  });
});
