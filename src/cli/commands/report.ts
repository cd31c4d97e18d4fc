import { Option } from 'commander';
import { DEFAULT_PERIOD_MS, gatherNight, type Night, noteShown } from '../../reports/night/gather.ts';
import { nightAsHtml } from '../../reports/night/html.ts';
import { nightAsMarkdown } from '../../reports/night/markdown.ts';
import { nightAsText } from '../../reports/night/text.ts';
import type { Command } from '../define.ts';
import { durationOption } from '../options.ts';
import { type JsonOption, print, printPieces, printStyled, toJson } from '../output.ts';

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
      if (json || format === 'json') await printPieces(asJson(night));
      else if (format === 'text') printStyled((terminal) => nightAsText(night, terminal, full));
      else print(format === 'html' ? nightAsHtml(night, full) : nightAsMarkdown(night, full));
      await noteShown(ctx, night);
    });
  command.example('drover report --since 10h', 'drover report --format html > night.html');
}

const PIECE_CHARACTERS = 64 * 1024;

/** The stretches of a busy month are too many for one string, so each object is left open for its long list. */
function* asJson({ agents, ...rest }: Night): Generator<string> {
  const opened = (fields: object, list: string): string => `${toJson(fields).slice(0, -1)},"${list}":[`;
  yield opened(rest, 'agents');
  for (const [index, { stretches, ...agent }] of agents.entries()) {
    let piece = `${index > 0 ? ',' : ''}${opened(agent, 'stretches')}`;
    let comma = '';
    for (const stretch of stretches) {
      piece += comma + toJson(stretch);
      comma = ',';
      if (piece.length < PIECE_CHARACTERS) continue;
      yield piece;
      piece = '';
    }
    yield `${piece}]}`;
  }
  yield ']}\n';
}
