import type { Command } from 'commander';
import { setHold } from '../../watchdog/hold.ts';
import { withContext } from '../context.ts';
import { example } from '../define.ts';
import { jsonOption } from '../options.ts';
import { type JsonOption, report } from '../output.ts';

export function define(command: Command): void {
  command
    .argument('[team]', 'only this team (default: everything on this machine)')
    .addOption(jsonOption())
    .action(async (team: string | undefined, options: JsonOption) => {
      await withContext((ctx) => setHold(ctx, team, true));
      const text = `Held: no typing, restarts or new tasks. End it: drover release ${team ?? ''}`;
      report(options, { team: team ?? null, held: true }, text.trim());
    });
  example(command, 'drover hold nightly');
}
