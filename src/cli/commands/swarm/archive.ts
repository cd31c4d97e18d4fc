import { isMerged } from '../../../reports/merged.ts';
import { listTasks } from '../../../store/tasks.ts';
import { getTeam } from '../../../store/teams.ts';
import { archiveSwarm } from '../../../swarm/finish/archive.ts';
import type { Command } from '../../define.ts';
import { type JsonOption, report } from '../../output.ts';

export function define(command: Command): void {
  command.argument('<team>', 'the team').jsonOperation(async (ctx, team: string, options: JsonOption) => {
    const dir = await archiveSwarm(ctx, team);
    const merged = await isMerged(await getTeam(ctx.db, team), await listTasks(ctx.db, team));
    const next =
      merged === false
        ? `Its work is not merged. You can still merge it: drover swarm merge-worktrees ${team}`
        : 'Remove what is merged: drover prune';
    report(options, { team, dir }, `Team ${team} is archived. Its branches stay, and its files are in ${dir}\n${next}`);
  });
  command.example('drover swarm archive nightly');
}
