import { readHerd } from '../../../reports/herd.ts';
import { noteTeamsShown } from '../../../reports/seen.ts';
import { teamTable } from '../../../reports/tables.ts';
import { allTeamsStatus, readFinalization, teamStatus } from '../../../reports/teams.ts';
import type { Command } from '../../define.ts';
import { type JsonOption, printStyled, report } from '../../output.ts';

export function define(command: Command): void {
  command
    .argument('[team]', 'the team (default: all)')
    .jsonOperation(async (ctx, name: string | undefined, options: JsonOption) => {
      const teams = name === undefined ? await allTeamsStatus(ctx) : [await teamStatus(ctx, name)];
      if (options.json || teams.length === 0) {
        return report(options, name === undefined ? { teams } : teams[0], 'No teams. Start one: drover swarm create');
      }
      const { needs } = await readHerd(ctx);
      const reports = await Promise.all(teams.map(({ team }) => readFinalization(ctx, team)));
      printStyled((terminal) =>
        teams
          .map((team, at) => teamTable(team, { needs, report: reports[at] ?? null }, terminal, Date.now()))
          .join('\n\n\n'),
      );
      await noteTeamsShown(ctx, teams);
    });
  command.example('drover swarm status nightly');
}
