import { archiveSwarm } from '../../../swarm/finish/archive.ts';
import type { Command } from '../../define.ts';
import { type JsonOption, report } from '../../output.ts';

export function define(command: Command): void {
  command.argument('<team>', 'the team').jsonOperation(async (ctx, team: string, options: JsonOption) => {
    const dir = await archiveSwarm(ctx, team);
    report(
      options,
      { team, dir },
      `Team ${team} is archived. Its branches stay, and its files are in ${dir}\nRemove what is merged: drover prune`,
    );
  });
  command.example('drover swarm archive nightly');
}
