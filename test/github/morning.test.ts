import { join } from 'node:path';
import { expect, test } from 'vitest';
import { getHost } from '../../src/store/hosts.ts';
import { listTasks } from '../../src/store/tasks.ts';
import { isAlive } from '../../src/system/processes.ts';
import { workerScript } from '../../src/testkit/model/worker.ts';
import { openGitHub } from '../support/github/index.ts';
import { servePulls } from '../support/github/pulls.ts';
import { trapWrites } from '../support/kills.ts';
import { eventually, openLab } from '../support/lab.ts';
import { asOwner, commitProject } from '../support/projects.ts';
import { taskBecomes } from '../support/workers.ts';

const PLAN = '- [ ] parser: Write the parser\n- [ ] telemetry: Add telemetry\n- [ ] docs: Write the docs\n';

/** A worker runs a command again if it was killed. */
const [SYNC, DONE] = ['sync', 'done --summary Did'].map(
  (words) => `until drover task ${words}; [ $? != 137 ]; do :; done`,
);

/** Adds a line, unless the file has it, and commits. */
const add = (line: string, file: string) =>
  `{ grep -qsx '${line}' ${file} || { echo '${line}' >> ${file}; git add -A; git commit -qm '${line}'; }; }`;

test.for([false, true])('a morning, from review to merge (killed: %s)', { timeout: 900_000 }, async (killed) => {
  const rejected = new Set<string>();
  let resumed = false;
  const work = (id: string): string => {
    if (id.startsWith('base-')) return `grep -v '^[<=>]' list > new; mv new list; git commit -qa --no-edit; ${DONE}`;
    if (id.startsWith('check-')) return `${add('Mend the lint', 'lint')}; ${DONE}`;
    if (id.startsWith('comment-'))
      return `${add('Begin to explain', 'why')}; ${resumed ? `${add('Explain', 'why')}; ${DONE}` : ''}`;
    const file = id === 'docs' ? 'list' : id;
    return `${add(`${rejected.has(id) ? 'Redo' : 'Write'} ${id}`, file)}; ${DONE}`;
  };
  const script = workerScript((id) => [`${SYNC}; ${work(id)}`]);
  const lab = await openLab({ script, timings: { prPoll: '1s', checkpoint: '500ms' } });
  commitProject(lab, { list: 'Start\n' });
  const github = await openGitHub(lab);
  const { pulls, check, say, headOf, overreach } = servePulls(lab, github);
  const traps = trapWrites(lab);
  const inRemote = (...words: string[]) => lab.git('-C', github.repository.dir, ...words);
  const filesOf = (git, commit: string) =>
    Object.fromEntries(
      git('ls-tree', '--name-only', commit)
        .split('\n')
        .map((file) => [file, git('show', `${commit}:${file}`).split('\n')]),
    );
  const proposed = () => filesOf(inRemote, 't-result');

  async function killWatchdog() {
    const { watchdog } = await getHost(lab.db, lab.home.host);
    if (killed && watchdog && isAlive(watchdog)) process.kill(watchdog.pid, 'SIGKILL');
  }
  /** A command that is killed takes the watchdog with it, and is run again. */
  async function run(...words: string[]) {
    for (;;) {
      const { status, stdout, stderr } = await lab.run(...words);
      if (status === 0) return stdout;
      expect(killed && (status === null || status > 128), `drover ${words.join(' ')}\n${stderr}${stdout}`).toBe(true);
      await killWatchdog();
    }
  }
  const settle = () => lab.ok('swarm', 'wait', 't', '--timeout', '150s');
  const added = (kind: string) =>
    eventually(async () => (await listTasks(lab.db, 't')).find(({ id }) => id.startsWith(kind)) ?? expect.fail(kind));
  /** `writes` are those around which drover must have been killed. */
  async function step(name: string, writes: string[], play: () => Promise<unknown>) {
    if (killed) traps.arm(name);
    await play();
    const points = writes.flatMap((kind) => [`before-${kind}`, `after-${kind}`]);
    if (killed) expect.soft(traps.sprung(name), name).toEqual(expect.arrayContaining(points));
    await killWatchdog();
  }

  await lab.swarm(PLAN, '--agents', '1', '--no-leader', '--verify-cmd', "! grep '^[<=>]' list", '--follow-pr');
  await step('night', ['push', 'open'], settle);
  const [pull] = pulls;
  expect(proposed()).toMatchObject({ parser: ['Write parser'], telemetry: ['Write telemetry'] });

  await step('reject', ['redo', 'attempt', 'push', 'edit'], async () => {
    rejected.add('parser');
    await run('task', 'reject', 'parser', '--note', 'Keep the comments');
    await settle();
  });
  expect(proposed().parser).toEqual(['Write parser', 'Redo parser']);

  await step('drop', ['redo', 'foreign', 'push', 'edit'], async () => {
    asOwner(lab, add('Mine', 'mine'));
    await run('task', 'drop', 'telemetry');
    await settle();
  });
  expect([proposed().telemetry, pull.body.includes('telemetry')]).toEqual([undefined, false]);

  await step('base', ['foreign', 'attempt', 'push'], async () => {
    const theirs = join(lab.dir, 'theirs');
    lab.git('clone', '--quiet', github.repository.dir, theirs);
    asOwner(lab, `${add('Theirs', 'list')}; git push -q`, theirs);
    pull.mergeable = false;
    await added('base-');
    pull.mergeable = true;
    await settle();
  });

  await step('check', ['attempt', 'push'], async () => {
    check(pull, 'lint', 'failure', '##[error]the parser is untidy\n');
    await added('check-');
    await settle();
  });
  expect(proposed().lint).toEqual(['Mend the lint']);

  await step('comment', [], async () => {
    const id = `comment-${say(pull, 'comment', 'me', 'Explain this.', { path: 'parser', line: 1 })}`;
    await taskBecomes(lab, id, { status: 'in_progress' });
    await eventually(() => lab.read(join(lab.home.dir, 'swarm/t/worktrees/agent-1/why')));
  });

  await step('shutdown', ['close', 'redo'], async () => {
    await run('swarm', 'shutdown', 't');
    rejected.add('docs');
    await run('task', 'reject', 'docs', '--note', 'Say more');
  });
  expect(proposed().list).toEqual(['Start', 'Theirs']);

  await step('resume', ['launch', 'attempt', 'rebased', 'push'], async () => {
    resumed = true;
    // The owner's commit, on which tasks have been accepted, gets another id.
    lab.git('pull', '--quiet', '--rebase', 'origin', 'main');
    await run('swarm', 'resume', 't');
    await settle();
  });

  await step('merge', ['advance', 'delete-branch'], () => run('swarm', 'merge-worktrees', 't'));

  const { list, ...files } = filesOf(lab.git, 'main');
  expect(list.toSorted()).toEqual(['Redo docs', 'Start', 'Theirs', 'Write docs']);
  expect(files).toEqual({
    mine: ['Mine'],
    parser: ['Write parser', 'Redo parser'],
    lint: ['Mend the lint'],
    why: ['Begin to explain', 'Explain'],
  });
  const subjects = lab.git('log', '--no-merges', '--format=%s', 'main').split('\n');
  expect(subjects).toEqual([...new Set(subjects)]);
  expect(subjects.filter((subject) => subject.startsWith('Merge'))).toEqual([]);
  expect([lab.git('status', '--porcelain'), lab.git('branch', '--format=%(refname:short)')]).toEqual(['', 'main']);
  // What was reviewed on GitHub is what was merged, and each cause was one task.
  expect([headOf(pull), pulls.length, overreach()]).toEqual([lab.git('rev-parse', 'main'), 1, []]);
  expect((await listTasks(lab.db, 't')).map(({ id, status }) => `${id.split('-')[0]} ${status}`).join()).toBe(
    'parser done,telemetry skipped,docs done,base done,check done,comment done',
  );
  expect((await lab.journal()).map(({ text }) => text).join()).toContain(`pushed ${headOf(pull).slice(0, 10)}`);
  expect(await lab.ok('status')).not.toContain('ready for review');
});
