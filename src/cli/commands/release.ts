import type { Command } from 'commander';
import { setHold } from '../../watchdog/hold.ts';
import { withContext } from '../context.ts';
import { example } from '../define.ts';
import { jsonOption } from '../options.ts';
import { type JsonOption, report } from '../output.ts';

export function define(command: Command): void {
  command
    .argument('[team]', 'only this team (default: every hold)')
    .addOption(jsonOption())
    .action(async (team: string | undefined, options: JsonOption) => {
      const held = await withContext((ctx) => setHold(ctx, team, false));
      const text = held ? `Released, but the whole machine is still held. End that: drover release` : 'Released.';
      report(options, { team: team ?? null, held }, text);
    });
  example(command, 'drover release nightly');
}
