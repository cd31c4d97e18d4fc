import type { Context } from '../../../agents/context.ts';
import { readHerd } from '../../../reports/herd.ts';
import { isMerged } from '../../../reports/merged.ts';
import { noteTeamsShown } from '../../../reports/seen.ts';
import { teamTable } from '../../../reports/tables.ts';
import { allTeamsStatus, readFinalization, teamStatus } from '../../../reports/teams.ts';
import type { Team } from '../../../store/schema.ts';
import { listTasks } from '../../../store/tasks.ts';
import { getTeam, listTeams } from '../../../store/teams.ts';
import type { Command } from '../../define.ts';
import { type JsonOption, print, printStyled, toJson } from '../../output.ts';

export function define(command: Command): void {
  command
    .argument('[team]', 'the team (default: all)')
    .jsonOperation(async (ctx, name: string | undefined, options: JsonOption) => {
      const teams = name === undefined ? await allTeamsStatus(ctx) : [await teamStatus(ctx, name)];
      if (options.json) return print(toJson(name === undefined ? { teams } : teams[0]));
      if (teams.length === 0) {
        print('No teams. Start one: drover swarm create');
        return tellOfUnmerged(ctx, await listTeams(ctx.db, { archived: true }));
      }
      const { needs } = await readHerd(ctx);
      const reports = await Promise.all(teams.map(({ team }) => readFinalization(ctx, team)));
      printStyled((terminal) =>
        teams
          .map((team, at) => teamTable(team, { needs, report: reports[at] ?? null }, terminal, Date.now()))
          .join('\n\n\n'),
      );
      if (name !== undefined) await tellOfUnmerged(ctx, [await getTeam(ctx.db, name)]);
      await noteTeamsShown(ctx, teams);
    });
  command.example('drover swarm status nightly');
}

/** Names those of the teams that were archived before their work was merged. */
async function tellOfUnmerged({ db }: Context, teams: readonly Team[]): Promise<void> {
  for (const team of teams.filter(({ status, settings }) => status === 'archived' && !settings.pruned)) {
    if ((await isMerged(team, await listTasks(db, team.name))) !== false) continue;
    print(`\nTeam ${team.name} is archived, but its work is not merged into ${team.repo}.`);
    print(`  Merge it: drover swarm merge-worktrees ${team.name}`);
  }
}
