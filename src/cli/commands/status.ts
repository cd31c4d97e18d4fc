import { type Command, Option } from 'commander';
import { readHerd } from '../../reports/herd.ts';
import { readStatus } from '../../reports/status.ts';
import { herdLine, herdTable } from '../../reports/tables.ts';
import { example } from '../define.ts';
import { jsonOption } from '../options.ts';
import { type JsonOption, print, report } from '../output.ts';
import { withReader } from '../reader.ts';
import { printStyled } from '../styled.ts';

export function define(command: Command): void {
  command
    .argument('[name]', 'only this agent')
    .addOption(new Option('--line', 'print one line, for a status bar').conflicts('json'))
    .addOption(jsonOption())
    .action((name: string | undefined, options: JsonOption & { line?: boolean }) =>
      withReader(async (reader) => {
        if (options.json) return report(options, await readStatus(reader, name), '');
        const herd = await readHerd(reader, name);
        if (options.line) print(herdLine(herd));
        else printStyled((terminal) => herdTable(herd, terminal, Date.now()));
      }),
    );
  example(command, 'drover status api --json', `tmux set -g status-right '#(drover status --line)'`);
}
