import { setHold } from '../../watchdog/hold.ts';
import type { Command } from '../define.ts';
import { type JsonOption, report } from '../output.ts';
import { warnOfPush } from '../pushing.ts';

export function define(command: Command): void {
  command
    .argument('[team]', 'only this team (default: every hold)')
    .jsonOperation(async (ctx, team: string | undefined, options: JsonOption) => {
      const held = await setHold(ctx, team, false);
      await warnOfPush(ctx, team);
      const text = held ? `Released, but the whole machine is still held. End that: drover release` : 'Released.';
      report(options, { team: team ?? null, held }, text);
    });
  command.example('drover release nightly');
}
