import { Option } from 'commander';
import type { Command } from '../define.ts';
import { showStatus } from '../show-status.ts';

export function define(command: Command): void {
  command
    .argument('[name]', 'only this agent')
    .addOption(new Option('--line', 'print one line, for a status bar').conflicts('json'))
    .jsonOption()
    .action(showStatus);
  command.example('drover status api --json', `tmux set -g status-right '#(drover status --line)'`);
}
