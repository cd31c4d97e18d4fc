import type { Command } from 'commander';
import { readHerd } from '../../../reports/herd.ts';
import { teamTable } from '../../../reports/tables.ts';
import { allTeamsStatus, readFinalization, teamStatus } from '../../../reports/teams.ts';
import { withContext } from '../../context.ts';
import { example } from '../../define.ts';
import { jsonOption } from '../../options.ts';
import { type JsonOption, report } from '../../output.ts';
import { printStyled } from '../../styled.ts';

export function define(command: Command): void {
  command
    .argument('[team]', 'the team (default: all)')
    .addOption(jsonOption())
    .action((name: string | undefined, options: JsonOption) =>
      withContext(async (ctx) => {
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
      }),
    );
  example(command, 'drover swarm status nightly');
}
