import { setHold } from '../../watchdog/hold.ts';
import type { Command } from '../define.ts';
import { type JsonOption, report } from '../output.ts';

export function define(command: Command): void {
  command
    .argument('[team]', 'only this team (default: everything on this machine)')
    .jsonOperation(async (ctx, team: string | undefined, options: JsonOption) => {
      await setHold(ctx, team, true);
      const text = `Held: no typing, restarts or new tasks. End it: drover release ${team ?? ''}`;
      report(options, { team: team ?? null, held: true }, text.trim());
    });
  command.example('drover hold nightly');
}
