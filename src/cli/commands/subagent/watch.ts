import { writeSync } from 'node:fs';
import { type Command, Option } from 'commander';
import { eventLine } from '../../../subagents/assess.ts';
import { viewEvent } from '../../../subagents/view.ts';
import { type WatchOptions, watchRegistry } from '../../../subagents/watch.ts';
import { addVerb, amountOption } from './verb.ts';

export function defineWatch(command: Command): void {
  addVerb<WatchOptions>(command, 'watch', {
    description: 'Print a line when a subagent is overdue or silent, once for each cause',
    options: [
      amountOption('--interval', 'seconds', 'the time between looks').default(60),
      amountOption('--stale-min', 'minutes', 'the silence that makes one stale (default: subagents.stale, 10)'),
      amountOption('--probe-min', 'minutes', 'the time between probes (default: subagents.probe, 5)'),
      new Option('--no-stale', 'report deadlines only'),
      new Option('--once', 'look once, and exit'),
    ],
    example: '--interval 60',
    run: (ctx, registry, options) =>
      watchRegistry(ctx, registry, options, (row, event) => {
        // A direct write fails at once if the reader has gone, which leaves the event for the next watcher.
        writeSync(1, `${options.json ? JSON.stringify(viewEvent(row, event)) : eventLine(row, event)}\n`);
      }),
  });
}
