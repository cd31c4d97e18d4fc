import type { Command } from 'commander';
import { allTeamsStatus, type TeamStatus, teamStatus } from '../../../reports/teams.ts';
import { oneLine } from '../../../system/text.ts';
import { withContext } from '../../context.ts';
import { example } from '../../define.ts';
import { jsonOption } from '../../options.ts';
import { columns, type JsonOption, report } from '../../output.ts';

export function define(command: Command): void {
  command
    .argument('[team]', 'the team (default: all)')
    .addOption(jsonOption())
    .action((name: string | undefined, options: JsonOption) =>
      withContext(async (ctx) => {
        if (name !== undefined) {
          const team = await teamStatus(ctx, name);
          return report(options, team, render(team));
        }
        const teams = await allTeamsStatus(ctx);
        report(options, { teams }, teams.map(render).join('\n\n') || 'No teams.');
      }),
    );
  example(command, 'drover swarm status nightly');
}

function render({ team, status, summary, tasks, agents }: TeamStatus): string {
  return [
    `Team ${team}: ${summary ?? status}`,
    columns(tasks.map(({ id, status, assignee, title }) => [id, status, assignee ?? '', oneLine(title, 40)])),
    columns(agents.map(({ name, state, task }) => [name, state, task ?? ''])),
  ].join('\n\n');
}
