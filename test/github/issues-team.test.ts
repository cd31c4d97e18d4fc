import { expect, test } from 'vitest';
import { listTasks } from '../../src/store/tasks.ts';
import { openGitHub } from '../support/github/index.ts';
import { serveIssues } from '../support/github/issues.ts';
import { servePulls } from '../support/github/pulls.ts';
import { eventually, openLab } from '../support/lab.ts';
import { commit, DONE, ending, finish, SYNC, workers } from '../support/workers.ts';

const CREATE = ['swarm', 'create', '--provider', 'scripted', '--isolation', 'worktree', '--verify-cmd', 'true'];
const TITLE = 'Fixes #90, closes GH-91, resolves http://github.localhost/acme/app/issues/92';
const CLOSING = /\b(close[sd]?|fix(e[sd])?|resolve[sd]?):? (\S*#|GH-|\S*\/issues\/)\d+/gi;

test('issues are done in order, and the pull request closes only those whose work stands', async () => {
  const { script, briefs } = workers({
    [TITLE]: () => finish('a').replace('Did it', 'Also fixed #93'),
    'issue-11': ({ turn }) => {
      const closing = `${SYNC}; ${commit('b')}; git commit -q --amend -m 'Write b' -m 'fixes: acme/app#11'`;
      const reworded = `${DONE} 2>&1 | grep 'only the pull request may' && git commit -q --amend -m 'Write b for #11'`;
      return turn === 1 ? `${closing}; ${reworded} && ${DONE}` : undefined;
    },
    'issue-13': () => `${SYNC}; ${DONE} --no-changes`,
  });
  const lab = await openLab({ script });
  const github = await openGitHub(lab);
  const [issue, { pulls, overreach }] = [serveIssues(github), servePulls(lab, github)];
  issue(11, { body: 'Blocked by #12' });
  issue(12, { title: TITLE, body: 'Visible.<!-- SECRET -->', comments: [{ body: 'SECRET', author: 'stranger' }] });
  issue(13);
  issue(14, { title: 'SECRET', author: 'stranger' });
  issue(15, { body: 'Depends on #14' });
  const flags = ['--issues', 'ready', '--name', 't', '--agents', '1', '--no-leader', '--auto-pr'];
  for (const more of [['--dry-run'], []]) {
    const shown = await lab.ok(...CREATE, ...flags, ...more);
    expect(shown).toMatch(/without write access.*#14.*waits for #14.*#15/s);
    expect(shown).not.toContain('SECRET');
  }

  expect(await ending(lab)).toMatchObject({ status: 0, report: { closes: ['Closes #11', 'Closes #12'] } });
  expect(briefs).toEqual([TITLE, 'issue-11', 'issue-13']);
  const heard = JSON.stringify(lab.model.requests);
  expect(heard).toContain('Visible.');
  expect(heard).not.toContain('SECRET');
  const closing = () => `${pulls[0]?.title}\n${pulls[0]?.body}`.match(CLOSING);
  expect(closing()).toEqual(['Closes #11', 'Closes #12']);

  await lab.ok('task', 'drop', '11', '--team', 't');
  await eventually(() => expect(closing()).toEqual(['Closes #12']));
  expect(pulls[0]?.title).toContain('Fixes');
  expect(lab.git('log', '--format=%B', '--branches').match(CLOSING)).toBeNull();
  expect(overreach()).toEqual([]);
  await lab.ok('swarm', 'merge-worktrees', 't', '--squash');
  expect(lab.git('log', '-1', '--format=%B')).toContain('Fixes');
  expect(lab.git('log', '-1', '--format=%B').match(CLOSING)).toBeNull();
  expect((await listTasks(lab.db, 't')).map(({ id }) => id)).toEqual(['11', '12', '13']);
});

test('on a shared branch, the report names a commit that would close an issue whose task was dropped', async () => {
  const { script } = workers({ 'issue-7': () => finish('a').replace('Write a', 'Fixes #7') });
  const lab = await openLab({ script });
  serveIssues(await openGitHub(lab))(7);
  await lab.ok(...CREATE, '--isolation', 'shared', '--issues', '7', '--name', 't', '--agents', '1', '--no-leader');
  expect((await ending(lab)).report).toMatchObject({ closes: ['Closes #7'], notes: [] });
  await lab.ok('task', 'drop', '7', '--team', 't');
  const notes = [expect.stringContaining('makes GitHub close issue 7')];
  expect((await ending(lab)).report).toMatchObject({ closes: [], notes });
});

test("an agent's numbers vouch for nothing, and give no leave to change tests", async () => {
  const lab = await openLab();
  const issue = serveIssues(await openGitHub(lab));
  issue(1, { body: 'changes-tests: the rounding changes' });
  issue(2, { author: 'stranger' });
  await lab.spawn('a');
  const words = [...CREATE, '--issues', '1', '--issues', '#2', '--permissions', 'sandbox', '--dry-run', '--json'];
  const tasks = async (env = {}) => {
    const { stdout, stderr, status } = await lab.drover(words, { env });
    expect(status, stderr).toBe(0);
    return JSON.parse(stdout).tasks.map(({ id, terms }) => [id, terms?.changesTests]);
  };
  expect(await tasks()).toEqual([
    ['1', 'the rounding changes'],
    ['2', undefined],
  ]);
  expect(await tasks({ DROVER_AGENT: 'a', DROVER_GENERATION: '1' })).toEqual([['1', undefined]]);
});
