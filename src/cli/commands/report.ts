import { type Command, Option } from 'commander';
import { DEFAULT_PERIOD_MS, gatherNight } from '../../reports/night/gather.ts';
import { nightAsHtml } from '../../reports/night/html.ts';
import { nightAsMarkdown } from '../../reports/night/markdown.ts';
import { nightAsText } from '../../reports/night/text.ts';
import { withContext } from '../context.ts';
import { example } from '../define.ts';
import { durationOption, jsonOption } from '../options.ts';
import { type JsonOption, print, report } from '../output.ts';
import { printStyled } from '../styled.ts';

const FORMATS = ['text', 'markdown', 'html', 'json'] as const;

export function define(command: Command): void {
  command
    .addOption(durationOption('--since', 'how far back to look').default(DEFAULT_PERIOD_MS, '24h'))
    .addOption(new Option('--format <format>', 'html is one file that loads nothing').choices(FORMATS).default('text'))
    .addOption(jsonOption().conflicts('format'))
    .action(async ({ since, format, json }: JsonOption & { since: number; format: (typeof FORMATS)[number] }) => {
      const night = await withContext((ctx) => gatherNight(ctx, since));
      if (json || format === 'json') report({ json: true }, night, '');
      else if (format === 'text') printStyled((terminal) => nightAsText(night, terminal));
      else print(format === 'html' ? nightAsHtml(night) : nightAsMarkdown(night));
    });
  example(command, 'drover report --since 10h', 'drover report --format html > night.html');
}
