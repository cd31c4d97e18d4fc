import type { Command } from 'commander';
import { activeSubagents, checkSubagent, getSubagent } from '../../../subagents/registry.ts';
import { labelOf } from '../../../subagents/rows.ts';
import { tsvLine } from '../../../subagents/tsv.ts';
import { viewSubagent, viewSubagentInFull } from '../../../subagents/view.ts';
import { report } from '../../output.ts';
import { addVerb, genOption, nameOption } from './verb.ts';

export function defineReading(command: Command): void {
  addVerb<{ name: string }>(command, 'get', {
    description: 'Print every generation of a name',
    options: [nameOption()],
    example: '--name fix-42',
    async run(ctx, registry, options) {
      const rows = await getSubagent(ctx.db, registry, options.name);
      report(options, rows.map(viewSubagentInFull), rows.map(tsvLine).join('\n'));
    },
  });

  addVerb<object>(command, 'active', {
    description: 'Print the running rows',
    options: [],
    example: '',
    async run(ctx, registry, options) {
      const rows = await activeSubagents(ctx.db, registry);
      report(options, rows.map(viewSubagent), rows.map(tsvLine).join('\n'));
    },
  });

  addVerb<{ name: string; gen: number }>(command, 'check', {
    description: 'Exit 0 if a generation is current, and 3 if it is closed or replaced',
    options: [nameOption(), genOption('the generation to ask about').makeOptionMandatory()],
    example: '--name fix-42 --gen 1',
    async run(ctx, registry, options) {
      const row = await checkSubagent(ctx, registry, options);
      report(options, viewSubagent(row), `current: ${labelOf(row)}`);
    },
  });
}
