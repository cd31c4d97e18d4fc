import { type Command, Option } from 'commander';
import { example } from '../define.ts';
import { jsonOption } from '../options.ts';
import { showStatus } from '../show-status.ts';

export function define(command: Command): void {
  command
    .argument('[name]', 'only this agent')
    .addOption(new Option('--line', 'print one line, for a status bar').conflicts('json'))
    .addOption(jsonOption())
    .action(showStatus);
  example(command, 'drover status api --json', `tmux set -g status-right '#(drover status --line)'`);
}
