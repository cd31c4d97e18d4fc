import { type LogEntry, readLog, renderEntry } from '../../reports/log.ts';
import type { Command } from '../define.ts';
import { durationOption } from '../options.ts';
import { type JsonOption, printPieces, toJson } from '../output.ts';

export function define(command: Command): void {
  command
    .argument('[name]', 'only this agent or team')
    .addOption(durationOption('--since', 'only what is newer than this'))
    .option('-f, --follow', 'keep printing new entries')
    .jsonOperation(
      async (ctx, name: string | undefined, options: JsonOption & { since?: number; follow?: boolean }) => {
        const { since, follow, json } = options;
        const pages = readLog(ctx, { name, ageMs: since, follow });
        await printPieces(json && !follow ? asArray(pages) : asLines(pages, json ? toJson : renderEntry));
      },
    );
  command.example('drover log api --since 8h');
}

async function* asLines(pages: AsyncIterable<LogEntry[]>, show: (entry: LogEntry) => string): AsyncGenerator<string> {
  for await (const page of pages) yield page.map((entry) => `${show(entry)}\n`).join('');
}

async function* asArray(pages: AsyncIterable<LogEntry[]>): AsyncGenerator<string> {
  let before = '[';
  for await (const page of pages) {
    yield before + page.map(toJson).join(',');
    before = ',';
  }
  yield before === '[' ? '[]\n' : ']\n';
}
