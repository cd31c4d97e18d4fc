import { Option } from 'commander';
import { jsonInPieces } from '../../reports/long-json.ts';
import { DEFAULT_PERIOD_MS, gatherNight } from '../../reports/night/gather.ts';
import { nightAsHtml } from '../../reports/night/html.ts';
import { nightAsMarkdown } from '../../reports/night/markdown.ts';
import { nightAsText } from '../../reports/night/text.ts';
import { noteReportShown } from '../../reports/seen.ts';
import type { Command } from '../define.ts';
import { durationOption } from '../options.ts';
import { type JsonOption, noticeIfLocked, print, printPieces, printStyled, toJson } from '../output.ts';

const FORMATS = ['text', 'markdown', 'html', 'json'] as const;

type Options = JsonOption & { since: number; format: (typeof FORMATS)[number]; full?: boolean };

export function define(command: Command): void {
  command
    .addOption(durationOption('--since', 'how far back to look').default(DEFAULT_PERIOD_MS, '24h'))
    .addOption(new Option('--format <format>', 'html is one file that loads nothing').choices(FORMATS).default('text'))
    .addOption(new Option('--json', 'print JSON').conflicts('format'))
    .option('--full', 'leave nothing out to fit a screen')
    .operation(async (ctx, { since, format, json, full }: Options) => {
      const night = await gatherNight(ctx, since);
      noticeIfLocked(night);
      if (json || format === 'json') return printPieces(jsonInPieces(night, 'agents', toJson));
      if (format === 'text') printStyled((terminal) => nightAsText(night, terminal, full));
      else print(format === 'html' ? nightAsHtml(night, full) : nightAsMarkdown(night, full));
      await noteReportShown(ctx, night);
    });
  command.example('drover report --since 10h', 'drover report --format html > night.html');
}
