import { callerEnvironment } from '../../agents/launch/environment.ts';
import { prune } from '../../swarm/finish/prune/prune.ts';
import type { Pruned, Thing } from '../../swarm/finish/prune/tally.ts';
import { formatBytes } from '../../system/disk.ts';
import { EXIT } from '../../system/errors.ts';
import { present } from '../../system/text.ts';
import type { Command } from '../define.ts';
import { type JsonOption, notice, report } from '../output.ts';

export function define(command: Command): void {
  command
    .option('--dry-run', 'say the same, and change nothing')
    .jsonOperation(async (ctx, options: JsonOption & { dryRun?: boolean }) => {
      const pruned = await prune(ctx, { dryRun: options.dryRun ?? false, env: callerEnvironment() });
      report(options, pruned, render(pruned));
      if (pruned.dryRun) notice('That was a dry run. Nothing was changed.');
      if (pruned.kept.some(({ failed }) => failed)) process.exitCode = EXIT.failed;
    });
  command.example('drover prune --dry-run');
}

function render({ dryRun, freedBytes, removed, kept }: Pruned): string {
  const [remove, keep, free] = dryRun ? ['Would remove', 'Would keep', 'Would free'] : ['Removed', 'Kept', 'Freed'];
  const teams = [...new Set([...removed, ...kept].map(({ team }) => team))];
  if (teams.length === 0)
    return 'There is nothing to prune. It takes only teams that are archived: drover swarm archive TEAM';
  const lines = teams
    .sort((a, b) => Number(a === null) - Number(b === null))
    .flatMap((team) => [
      team === null ? 'Of no one team' : `Team ${team}`,
      ...removed.filter((each) => each.team === team).map((each) => `  ${remove} ${describe(each)}`),
      ...kept
        .filter((each) => each.team === team)
        .flatMap((each) =>
          present([
            `  ${keep} ${describe(each)}: ${each.why}`,
            each.merge && `    Merge it:  ${each.merge}`,
            `    Let it go: ${each.command}`,
          ]),
        ),
    ]);
  const held = kept.reduce((sum, { bytes }) => sum + bytes, 0);
  const rest = held > 0 ? ` What is kept takes ${formatBytes(held)}.` : '';
  return [...lines, `${free} ${formatBytes(freedBytes)}.${rest}`].join('\n');
}

function describe({ kind, what, bytes }: Thing): string {
  return `${kind.endsWith('branch') ? 'the branch ' : ''}${what}${bytes > 0 ? ` (${formatBytes(bytes)})` : ''}`;
}
