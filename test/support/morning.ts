import { execFileSync } from 'node:child_process';
import { expect } from 'vitest';
import { getAgent } from '../../src/store/agents.ts';
import type { Task } from '../../src/store/schema.ts';
import { getTask, listTasks } from '../../src/store/tasks.ts';
import { getTeam } from '../../src/store/teams.ts';
import { dropTask, rejectTask } from '../../src/swarm/finish/revert/request.ts';
import type { DoneOptions } from '../../src/swarm/gates/done.ts';
import { syncTask } from '../../src/swarm/tasks/sync.ts';
import { claimTasks } from '../../src/swarm/team/dispatch.ts';
import { handIn } from './hand-in.ts';
import { openQuickLab } from './quick-lab.ts';
import { stepTeam } from './stored-team.ts';

/** A stored team whose tasks the test does with shell scripts. Verify runs each `*.test.sh`, and `lines` has ten lines. */
export async function openMorning(settings: object = {}, prepare?: (lab) => Record<string, string> | undefined) {
  const lab = await openQuickLab();
  lab.write('lines', '1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n');
  lab.write('base.test.sh', 'test -e lines\n');
  lab.git('add', '-A');
  lab.git('commit', '--quiet', '-m', 'Add lines');
  const verifyCommand = 'for each in *.test.sh; do sh "$each" || exit 1; done';
  const team = await stepTeam(lab, [], { workers: 1, verifyCommand, ...settings }, prepare?.(lab));
  const { ctx } = team;
  const task = (id: string, fields: Partial<Task> = {}) => team.task(id, { status: 'open', ...fields });
  const get = (id: string) => getTask(lab.db, 't', id);
  const accepted = async () => (await getTeam(lab.db, 't')).accepted;
  const sync = (id: string) => syncTask(ctx, { id });
  /** Hands out all ready tasks that there are workers for. */
  const begin = async () => {
    await team.setWorkers({ wanted: 'running', state: 'idle' });
    await claimTasks(ctx, 't', 9, () => true);
    await team.start();
  };
  /** Runs the script as the task's worker, and commits what it changed. */
  const edit = async (id: string, script: string, message = `Work on ${id}`) => {
    const { assignee } = await get(id);
    const cwd = (await getAgent(lab.db, assignee ?? '')).spec.cwd;
    const env = { ...lab.env, GIT_REFLOG_ACTION: assignee ?? '' };
    execFileSync('sh', ['-ec', `${script}\ngit add -A; git commit -qm '${message}'`], { cwd, env, stdio: 'pipe' });
  };
  const finish = async (id: string, options: DoneOptions = {}) =>
    expect(await handIn(lab, id, options)).toMatchObject({ status: 'done' });
  const redo = async (id: string, script: string, message?: string, options?: DoneOptions) => {
    await begin();
    await sync(id);
    await edit(id, script, message);
    await finish(id, options);
  };
  return {
    ...team,
    lab,
    ...{ task, get, accepted, sync, begin, edit, finish, redo },
    /** A new task, from its start until it is accepted. */
    async work(id: string, script: string, fields: Partial<Task> = {}, options?: DoneOptions) {
      await task(id, fields);
      await redo(id, script, undefined, options);
    },
    reject: (id: string, note = 'Do better') => rejectTask(ctx, { id }, { note }),
    drop: (id: string) => dropTask(ctx, { id }),
    statuses: async () => Object.fromEntries((await listTasks(lab.db, 't')).map(({ id, status }) => [id, status])),
    /** The files that differ from the start, with their words. */
    async files(commit?: string) {
      const [{ baseCommit }, at] = [await getTeam(lab.db, 't'), commit ?? (await accepted())];
      const paths = lab.git('diff', '--name-only', '--no-renames', '--diff-filter=d', baseCommit, at).split('\n');
      const read = (path: string) => lab.git('show', `${at}:${path}`).replaceAll('\n', ' ');
      return Object.fromEntries(paths.filter(Boolean).map((path) => [path, read(path)]));
    },
    subjects: (commit: string) => lab.git('log', '--no-merges', '--reverse', '--format=%s', commit).split('\n'),
  };
}
