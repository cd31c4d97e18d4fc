import type { Command } from 'commander';
import { readStatus, type Status } from '../../reports/status.ts';
import { formatDuration } from '../../system/duration.ts';
import { oneLine } from '../../system/text.ts';
import { withContext } from '../context.ts';
import { example } from '../define.ts';
import { jsonOption } from '../options.ts';
import { columns, type JsonOption, report } from '../output.ts';

export function define(command: Command): void {
  command
    .argument('[name]', 'only this agent')
    .addOption(jsonOption())
    .action(async (name: string | undefined, options: JsonOption) => {
      const status = await withContext((ctx) => readStatus(ctx, name));
      report(options, status, render(status));
    });
  example(command, 'drover status api --json');
}

function render({ watchdog, agents }: Status): string {
  if (agents.length === 0) return 'No agents. Start one: drover spawn NAME';
  const rows = agents.map(({ name, provider, state, since, task, reason }) => {
    return [
      name,
      provider,
      state,
      formatDuration(Date.now() - Date.parse(since)),
      task ?? '',
      oneLine(reason ?? '', 40),
    ];
  });
  return [columns([['AGENT', 'PROGRAM', 'STATE', 'FOR', 'TASK', ''], ...rows]), watchdog.warning ?? []]
    .flat()
    .join('\n');
}
