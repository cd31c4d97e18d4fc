// Replays a repository's latest commits as tasks through the gates, and counts the false alarms. See docs/gates.md.
import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { type Context, openContext } from '../src/agents/context.ts';
import type { Attempt, Task, Team } from '../src/store/schema.ts';
import { addTasks, getTask } from '../src/store/tasks.ts';
import type { Candidate } from '../src/swarm/gates/gate.ts';
import { FIRST, isAsked, TOGETHER } from '../src/swarm/gates/list.ts';
import { verifyCommit } from '../src/swarm/gates/runs/verify.ts';
import { drawBlueprint } from '../src/swarm/team/blueprint.ts';
import { privatePath, saveTeamEnvironment } from '../src/swarm/workspace/layout.ts';
import { commitsBetween } from '../src/swarm/workspace/merge.ts';
import { readIfExists, writeWhole } from '../src/system/files.ts';
import { git, gitList } from '../src/system/git.ts';
import { run } from '../src/system/run.ts';
import { type Rig, withRig } from './rig.ts';

const USAGE = `npm run bench:replay -- REPOSITORY --verify COMMAND --tests PATHSPEC... --keep FOLDER
  [--setup COMMAND] [--tip COMMIT] [--commits 100]
--tests names the project's tests, for the check that is independent of the gates. --keep holds results between runs.
The project's commands run with no sandbox.`;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    verify: { type: 'string' },
    setup: { type: 'string', default: '' },
    tests: { type: 'string', multiple: true },
    keep: { type: 'string' },
    tip: { type: 'string', default: 'HEAD' },
    commits: { type: 'string', default: '100' },
  },
});
const [source] = positionals;
const { verify, setup, tests, tip, commits } = values;
if (!source || !verify || !tests || !values.keep || !(Number(commits) > 0)) {
  console.error(USAGE);
  process.exit(2);
}
const keep = resolve(values.keep);

await withRig(async (rig) => {
  await git(rig.repo, ['fetch', '--quiet', resolve(source), await git(source, ['rev-parse', tip])]);
  await git(rig.repo, ['reset', '--quiet', '--hard', 'FETCH_HEAD']);
  const ctx = await openContext(rig.env);
  try {
    await replay(rig, ctx, await makeTeam(rig, ctx));
  } finally {
    await ctx.close();
  }
});

async function replay(rig: Rig, ctx: Context, team: Team): Promise<void> {
  const history = await gitList(rig.repo, [
    'rev-list',
    '--first-parent',
    '--reverse',
    `-${Number(commits) + 1}`,
    'HEAD',
  ]);
  const rows: { keeps: boolean; sentBack: boolean; approval: boolean }[] = [];
  for (const [index, commit] of history.slice(1).entries()) {
    const onto = history[index] ?? '';
    const title = await git(rig.repo, ['log', '-1', '--format=%h %s', commit]);
    await addTasks(rig.db, team.name, [{ id: commit, title, description: '', after: [], status: 'open' }]);
    const task = {
      ...(await getTask(rig.db, team.name, commit)),
      commit,
      commits: await commitsBetween(rig.repo, onto, commit),
    };
    const objection = await judge(ctx, team, task, onto);
    const declared = objection && (await judge(ctx, team, { ...task, declared: { changesTests: title } }, onto));
    const keeps = await keepsOldTests(rig, ctx, team, onto, commit);
    rows.push({ keeps, sentBack: objection !== null, approval: objection !== null && declared === null });
    const outcome = objection === null ? 'accepted' : declared === null ? 'needs approval' : 'refused';
    if (objection !== null || !keeps) console.log(`${title}\n  old tests ${keeps ? 'pass' : 'fail'}, ${outcome}`);
    if (objection !== null) console.log(objection.split('\n').slice(0, 6).join('\n').replace(/^/gm, '  | '));
  }
  const kept = rows.filter(({ keeps }) => keeps);
  console.log(`\n${rows.length} commits, ${history[1]?.slice(0, 7)} to ${history.at(-1)?.slice(0, 7)}`);
  console.log(
    `Sent back, of those that keep the old tests passing: ${kept.filter(({ sentBack }) => sentBack).length} of ${kept.length}`,
  );
  console.log(`Would need approval: ${rows.filter(({ approval }) => approval).length} of ${rows.length}`);
}

/** A stored team with no members, whose verify results outlast it. */
async function makeTeam(rig: Rig, ctx: Context): Promise<Team> {
  const env = { ...rig.env, XDG_CACHE_HOME: join(keep, 'cache') };
  const blueprint = await drawBlueprint(ctx, {
    source: { kind: 'goal', goal: 'Replay' },
    providers: ['scripted'],
    isolation: 'worktree',
    workers: 1,
    leader: true,
    verifyCommand: verify,
    setupCommand: setup,
    settings: {},
    member: { cwd: rig.repo },
    env,
    socket: '',
  });
  const team: Team = { ...blueprint.team, status: 'running', baseline: 'pass' };
  await rig.db.insertInto('teams').values(team).execute();
  saveTeamEnvironment(rig.home, team.name, env);
  const results = privatePath(rig.home, team.name, 'results');
  for (const folder of [join(keep, 'results'), dirname(results)]) mkdirSync(folder, { recursive: true });
  symlinkSync(join(keep, 'results'), results);
  return team;
}

/** Why the gates send the task back, or null. */
async function judge(ctx: Context, team: Team, task: Task, onto: string): Promise<string | null> {
  const attempt = { id: 1, task: task.id, agent: 'replay' } as Attempt;
  const candidate: Candidate = { team, task, tasks: [task], attempt, onto, commit: task.id, purpose: 'task' };
  for (const gate of [...FIRST, ...TOGETHER].filter((each) => isAsked(each, team, task))) {
    const ruling = await gate.judge(ctx, candidate);
    if (ruling.kind === 'reject') return `${gate.name}: ${ruling.why}\n${ruling.evidence?.output ?? ''}`;
    if (ruling.kind !== 'pass') throw new Error(`${task.title}: ${JSON.stringify(ruling)}`);
  }
  return null;
}

/** Whether verify exits 0 on the commit with its parent's tests. This takes plain git and a shell, and no gate. */
async function keepsOldTests(rig: Rig, ctx: Context, team: Team, onto: string, commit: string): Promise<boolean> {
  const paths = ['--', ...(tests ?? [])];
  if ((await git(rig.repo, ['diff', '--name-only', onto, commit, ...paths])) === '')
    return (await verifyCommit(ctx, team, commit, 'task')).status === 'pass';
  const answer = join(keep, 'old-tests', commit);
  if (readIfExists(answer) === null) {
    const cwd = join(rig.dir, 'plain');
    rmSync(cwd, { recursive: true, force: true });
    await git(rig.repo, ['worktree', 'add', '--quiet', '--force', '--detach', cwd, commit]);
    await git(cwd, ['restore', `--source=${onto}`, ...paths]);
    const env = { ...rig.env, XDG_CACHE_HOME: join(keep, 'cache') };
    const { status } = await run('sh', ['-c', `(${setup || ':'}) && ${verify}`], { cwd, env });
    writeWhole(answer, String(status));
  }
  return readIfExists(answer) === '0';
}
