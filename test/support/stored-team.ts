import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { openContext } from '../../src/agents/context.ts';
import { defaultSpec } from '../../src/agents/launch/spec.ts';
import { addAgent } from '../../src/agents/state.ts';
import { updateHost } from '../../src/store/hosts.ts';
import type { Task, Team, TeamSettings } from '../../src/store/schema.ts';
import { addTasks, getTask, openAttempts, updateTask } from '../../src/store/tasks.ts';
import { getTeam, updateTeam } from '../../src/store/teams.ts';
import { finalizeTeam } from '../../src/swarm/finish/finalize.ts';
import { mergeWorktrees } from '../../src/swarm/finish/merge-worktrees.ts';
import { finishRelease } from '../../src/swarm/tasks/release.ts';
import { claimTasks, startAttempt } from '../../src/swarm/team/dispatch.ts';
import { blockTask } from '../../src/swarm/team/planning.ts';
import { workspaceOf } from '../../src/swarm/workspace/index.ts';
import { memberName, saveTeamEnvironment, worktreePath } from '../../src/swarm/workspace/layout.ts';
import { trialMerge } from '../../src/swarm/workspace/merge.ts';
import { teamDir } from '../../src/system/home.ts';
import type { Lab } from './lab.ts';

/**
 * The team "t" as a night's work leaves it in the store and in real git, with no process: three stopped workers.
 * Each clone costs a dozen runs of git, so ask for only as many `workers` as the test uses.
 * `linked` gives them linked worktrees, as the first release did.
 */
export async function storeTeam(
  lab: Lab,
  { linked = false, ...settings }: Partial<TeamSettings> & { linked?: boolean } = {},
  env: Record<string, string> = {},
) {
  const { db, home, repo } = lab;
  await updateHost(db, home.host, { mode: 'stopped' });
  const baseCommit = lab.git('rev-parse', 'HEAD');
  const member = settings.member ?? defaultSpec(repo, {});
  const team: Team = {
    name: 't',
    host: home.host,
    status: 'running',
    operator: null,
    repo,
    baseBranch: lab.git('branch', '--show-current'),
    baseCommit,
    accepted: baseCommit,
    source: { kind: 'plan', file: 'plan.md' },
    preamble: '',
    settings: {
      isolation: 'worktree',
      member,
      providers: ['scripted'],
      workers: 3,
      verifyCommand: 'true',
      untested: settings.verifyCommand === null,
      setupCommand: null,
      verify: 'end',
      watchdog: true,
      freshContext: false,
      taskTimeout: 60_000,
      until: null,
      failover: null,
      useLoop: false,
      autoPr: false,
      ...settings,
    },
    baseline: 'pass',
    sealed: true,
    held: false,
    verdict: null,
    createdAt: Date.now(),
  };
  await db.insertInto('teams').values(team).execute();
  saveTeamEnvironment(home, 't', { ...lab.env, ...env });
  const ctx = await openContext(lab.env);
  onTestFinished(() => ctx.close());
  const worktree = (slot: number) => worktreePath(home, 't', memberName('t', slot));
  for (let slot = 1; slot <= team.settings.workers; slot++) {
    const name = memberName('t', slot);
    const workplace = workspaceOf(team).locate(home, team, name);
    const spec = linked ? { ...member, cwd: worktree(slot) } : { ...member, cwd: workplace.root, workplace };
    if (linked) lab.git('worktree', 'add', '--quiet', '-b', name, worktree(slot));
    else await workspaceOf(team).make(ctx, team, { name, spec, slot });
    const socket = lab.env.DROVER_TMUX_SOCKET ?? '';
    await addAgent(
      db,
      { name, host: home.host, provider: 'scripted', spec, socket, team: 't', slot, conversation: null },
      { event: 'spawn', text: name },
      { wanted: 'stopped', state: 'stopped', pending: null, operator: null },
    );
  }

  /** Commits the files in a worker's worktree or, for slot 0, in the person's checkout. */
  const commit = (slot: number, files: Record<string, string>) => {
    const dir = slot === 0 ? repo : worktree(slot);
    for (const [file, content] of Object.entries(files)) lab.write(join(dir, file), content);
    lab.git('-C', dir, 'add', '--', ...Object.keys(files));
    lab.git('-C', dir, 'commit', '--quiet', '-m', `Write ${Object.keys(files).join(' and ')}`);
    lab.git('fetch', '--quiet', '--no-recurse-submodules', dir, 'HEAD');
    return lab.git('-C', dir, 'rev-parse', 'HEAD');
  };
  const task = async (id: string, changes: Partial<Task>) => {
    await addTasks(db, 't', [{ id, title: `Do ${id}`, description: '', after: [], status: 'open' }]);
    await updateTask(db, 't', id, changes);
  };
  return {
    ctx,
    dir: teamDir(home, 't'),
    worktree,
    commit,
    task,
    /** A task that the worker has committed and drover has accepted. */
    async accept(id: string, slot: number, files: Record<string, string>) {
      const head = commit(slot, files);
      const trial = await trialMerge(repo, (await getTeam(db, 't')).accepted, head, `Merge ${id}`);
      if (trial.commit === null) throw new Error(`${id} conflicts`);
      await updateTeam(db, 't', { accepted: trial.commit });
      await task(id, { status: 'done', assignee: memberName('t', slot), commit: head, commits: [head] });
      return head;
    },
    finalize: () => finalizeTeam(ctx, 't'),
    /** `swarm merge-worktrees`, in this process. */
    merge: (options: Partial<Parameters<typeof mergeWorktrees>[2]> = {}) =>
      mergeWorktrees(ctx, 't', { delete: true, tell() {}, ...options }),
    read: (path: string) => readFileSync(join(teamDir(home, 't'), path), 'utf8'),
  };
}

/** A stored team with open tasks, whose steps the test takes in the watchdog's place. */
export async function stepTeam(lab: Lab, ids: string[], settings = {}, env = {}) {
  const stored = await storeTeam(lab, settings, env);
  const { ctx } = stored;
  const asWorker = await openContext({ ...lab.env, DROVER_AGENT: 't-agent-1', DROVER_GENERATION: '1' });
  onTestFinished(() => asWorker.close());
  for (const id of ids) await stored.task(id, { status: 'open' });
  const setWorkers = (changes) => lab.db.updateTable('agents').set(changes).execute();
  const attempts = () => openAttempts(lab.db, { team: 't' });
  const claim = async () => {
    await setWorkers({ wanted: 'running', state: 'idle' });
    await claimTasks(ctx, 't', ids.length || 1, () => true);
  };
  const start = async () => {
    for (const attempt of (await attempts()).filter(({ phase }) => phase === 'preparing'))
      await startAttempt(ctx, await getTeam(lab.db, 't'), attempt);
  };
  /** Runs a shell script in a worker's folder, as that worker would but outside any sandbox. */
  const shell = (slot: number, script: string) =>
    execFileSync('sh', ['-ec', script], { cwd: stored.worktree(slot), env: lab.env, stdio: 'pipe' })
      .toString()
      .trim();
  return {
    ...stored,
    lab,
    asWorker,
    setWorkers,
    attempts,
    claim,
    start,
    shell,
    /** Gives the tasks to the workers in order. */
    begin: () => claim().then(start),
    /** Blocks a task, and saves its work. */
    async park(id: string) {
      await blockTask(ctx, { id }, 'Why?');
      for (const attempt of (await attempts()).filter(({ phase }) => phase === 'releasing'))
        await finishRelease(ctx, await getTeam(lab.db, 't'), attempt);
      return (await getTask(lab.db, 't', id)).saved;
    },
    stop: () => setWorkers({ wanted: 'stopped', state: 'stopped' }),
  };
}
