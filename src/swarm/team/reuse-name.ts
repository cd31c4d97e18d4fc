import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Context } from '../../agents/context.ts';
import { listAgents } from '../../store/agents.ts';
import { aboutTeam, record } from '../../store/journal.ts';
import { isOperatedOn } from '../../store/operator.ts';
import { renameTeam } from '../../store/rename-team.ts';
import type { Db, Team } from '../../store/schema.ts';
import { isElsewhere } from '../../store/sharing.ts';
import { changeSettings, findTeam, getTeam } from '../../store/teams.ts';
import { atomically } from '../../store/transaction.ts';
import { DroverError } from '../../system/errors.ts';
import { readIfExists, writeWhole } from '../../system/files.ts';
import { git, gitDirs } from '../../system/git.ts';
import { teamDir } from '../../system/home.ts';
import { workspaceOf } from '../workspace/index.ts';
import { refuseIfClaimed } from '../workspace/isolated/branches.ts';
import { archiveStamp, REPORT_FILES, reportPath, teamRef } from '../workspace/layout.ts';

// An archived team keeps its name until a new team asks for it. Then it is renamed after its archive folder: first in
// the store, and then in git by each host that has its repository. `renamed.unmoved` lists the hosts that have yet to.

/** Leaves room, in a name of 64 characters, for the stamp and a number. */
const MAX_KEPT = 46;

/** The archived teams that have or once had this name, and whether one still has it here. */
export async function earlierTeams(ctx: Context, name: string): Promise<{ teams: Team[]; inTheWay: Team[] }> {
  const archived = await ctx.db.selectFrom('teams').selectAll().where('status', '=', 'archived').execute();
  const teams = archived.filter((team) => team.name === name || team.settings.renamed?.from === name);
  const inTheWay = teams.filter((team) => team.name === name || team.settings.renamed?.unmoved.includes(ctx.home.host));
  return { teams, inTheWay };
}

/** Refuses if `old` cannot make way for the new `team`. Returns what the person should know. It changes nothing. */
export async function checkCanRename(ctx: Context, old: Team, { name, baseBranch }: Team): Promise<string> {
  const unfinished = !isElsewhere(ctx.db, old) && existsSync(teamDir(ctx.home, old.name));
  if (unfinished || (await listAgents(ctx.db, { team: old.name })).length > 0) {
    const hint = `Finish that: drover swarm archive ${old.name}`;
    throw new DroverError('refused', `the earlier team ${old.name} is only partly archived.`, hint);
  }
  const owner = baseBranch?.replace(/-unfinished-\d+(-.*)?$/, '') ?? '';
  const worker = await ctx.db.selectFrom('agents').select('name').where('name', '=', owner).executeTakeFirst();
  if (worker && owner.startsWith(`${name}-`)) {
    const hint = 'Start from a branch of your own: git switch -c BRANCH';
    throw new DroverError('refused', `${baseBranch} is a branch of the archived team, and would be renamed.`, hint);
  }
  await refuseIfClaimed(ctx.home, { repo: old.repo, name }, 'Choose another name for the team with --name.');
  const to = old.name === name ? await newName(ctx.db, old) : old.name;
  return `The archived team ${name} makes way, and is then called ${to}, as are its branches and refs. See it: drover swarm status ${to}`;
}

/** Renames the archived team that has this name, if any. Running it again finishes a renaming that was cut short. */
export async function freeName(ctx: Context, name: string): Promise<void> {
  await atomically(ctx.db, async (tx) => {
    const old = await findTeam(tx, name);
    if (old?.status !== 'archived') return;
    if (!isElsewhere(tx, old) && isOperatedOn(old))
      throw new DroverError('refused', `another command is at work on the archived team ${name}.`, 'Let it finish.');
    const to = await newName(tx, old);
    const unmoved = old.settings.spread ? Object.keys(old.settings.spread.clones) : [old.host];
    await renameTeam(tx, old, to, { from: name, unmoved });
    await record(tx, aboutTeam({ ...old, name: to }), { event: 'archived', text: `team ${name} is now called ${to}` });
  });
  for (const old of (await earlierTeams(ctx, name)).inTheWay)
    await moveAside(ctx, await getTeam(ctx.db, old.name), name);
}

async function newName(db: Db, { name, settings, createdAt }: Team): Promise<string> {
  const stamped = `${name.slice(0, MAX_KEPT)}-${settings.archive?.slice(-14) ?? archiveStamp(createdAt)}`;
  let free = stamped;
  for (let number = 2; await findTeam(db, free); number++) free = `${stamped}-${number}`;
  return free;
}

/** Gives the team's new name to all that this host has under the name `from`. */
async function moveAside(ctx: Context, team: Team, from: string): Promise<void> {
  const { name, repo } = team;
  // `archive` moved the folder on one host only.
  const folder = teamDir(ctx.home, from);
  if (isElsewhere(ctx.db, team) && existsSync(folder)) {
    mkdirSync(join(dirname(folder), '.archive'), { recursive: true, mode: 0o700 });
    renameSync(folder, join(dirname(folder), '.archive', name));
  }
  // Its repository may be gone.
  if ((await gitDirs(repo)).length > 0) {
    await workspaceOf(team).rename(ctx, team, from);
    const move = `create ${teamRef(name, '%(refname:lstrip=3)')} %(objectname)%0adelete %(refname) %(objectname)`;
    const moves = await git(repo, ['for-each-ref', `--format=${move}`, teamRef(from, '')]);
    if (moves !== '') await git(repo, ['update-ref', '--stdin'], { input: `${moves}\n` });
  }
  const path = reportPath(ctx.home, team, REPORT_FILES.markdown);
  const report = readIfExists(path);
  if (report)
    writeWhole(
      path,
      `> This team is now called ${name}. Use that for ${from} in the commands, branches and refs below.\n\n${report}`,
    );
  await atomically(ctx.db, async (tx) => {
    const { settings } = await getTeam(tx, name);
    const unmoved = settings.renamed?.unmoved.filter((host) => host !== ctx.home.host) ?? [];
    await changeSettings(tx, name, { renamed: { from, unmoved } });
  });
}
