import { writeSync } from 'node:fs';
import { Option } from 'commander';
import type { Context } from '../../agents/context.ts';
import { eventLine } from '../../subagents/assess.ts';
import { inMinutes, STATUSES } from '../../subagents/input.ts';
import { openRegistry, type RegistryChoice } from '../../subagents/open.ts';
import * as verbs from '../../subagents/registry.ts';
import { labelOf, type Registry } from '../../subagents/rows.ts';
import { type WatchOptions, watchRegistry } from '../../subagents/sweep.ts';
import { tsvLine } from '../../subagents/tsv.ts';
import { viewEvent, viewSubagent, viewSubagentInFull } from '../../subagents/view.ts';
import { DroverError } from '../../system/errors.ts';
import type { Command } from '../define.ts';
import { integerOption } from '../options.ts';
import { type JsonOption, report } from '../output.ts';

interface Verb<Options> {
  description: string;
  options: Option[];
  example: string;
  run(ctx: Context, registry: Registry, options: Options & JsonOption): Promise<void>;
}

export function define(command: Command): void {
  defineWriting(command);
  defineReading(command);
  command.example('drover subagent spawn --state-dir logs/agent-liveness/s1 --name fix-42 --task PR-42 --class fix');
}

function defineWriting(command: Command): void {
  addVerb<verbs.SpawnRequest>(command, 'spawn', {
    description: "Register a subagent, as its name's next generation",
    options: [
      nameOption(),
      new Option('--task <ref>', 'what it works on').makeOptionMandatory(),
      new Option('--class <class>', 'the kind of work, which sets the deadline: fix, review, rebase, ...'),
      amountOption('--deadline-min', 'minutes', "its deadline, instead of its class's"),
      ...identityOptions(),
      new Option('--force', 'allow an attempt past the limit (for a person)'),
    ],
    example: '--name fix-42 --task PR-42 --class fix',
    async run(ctx, registry, options) {
      const row = await verbs.spawnSubagent(ctx, registry, options);
      const deadline = inMinutes(row.deadlineAt - row.spawnedAt);
      report(options, viewSubagent(row), `spawned: ${labelOf(row)} deadline=+${deadline}m`);
    },
  });

  addVerb<verbs.UpdateRequest>(command, 'update', {
    description: 'Set its status, id or transcript',
    options: [
      nameOption(),
      genOption().makeOptionMandatory(),
      new Option('--status <status>', 'its new status').choices(STATUSES),
      ...identityOptions(),
      noteOption(),
    ],
    example: '--name fix-42 --gen 1 --status done',
    async run(ctx, registry, options) {
      const row = await verbs.updateSubagent(ctx, registry, options);
      report(options, viewSubagent(row), `updated: ${labelOf(row)}${options.status ? ` status=${row.status}` : ''}`);
    },
  });

  addVerb<verbs.ExtendRequest>(command, 'extend', {
    description: 'Move its deadline, once for each attempt',
    options: [
      nameOption(),
      genOption().makeOptionMandatory(),
      amountOption('--minutes', 'minutes', 'how much to add to the deadline').makeOptionMandatory(),
      noteOption(),
    ],
    example: '--name fix-42 --gen 1 --minutes 15',
    async run(ctx, registry, options) {
      const row = await verbs.extendSubagent(ctx, registry, options);
      report(options, viewSubagent(row), `extended: ${labelOf(row)} by ${options.minutes}m`);
    },
  });

  addVerb<verbs.FenceRequest>(command, 'fence', {
    description: 'Write an attempt off, so that its name can be spawned again',
    options: [nameOption(), genOption('its generation (default: the newest)'), noteOption()],
    example: '--name fix-42 --note "no reply to three probes"',
    async run(ctx, registry, options) {
      const row = await verbs.fenceSubagent(ctx, registry, options);
      report(options, viewSubagent(row), `fenced: ${labelOf(row)}`);
    },
  });
}

function identityOptions(): Option[] {
  return [
    new Option('--agent-id <id>', "the program's id for it"),
    new Option('--session-id <id>', "its parent's conversation"),
    new Option('--transcript <file>', 'the file whose silence makes it stale'),
  ];
}

function noteOption(): Option {
  return new Option('--note <text>', 'why, for the journal');
}

function defineReading(command: Command): void {
  addVerb<{ name: string }>(command, 'get', {
    description: 'Print every generation of a name',
    options: [nameOption()],
    example: '--name fix-42',
    async run(ctx, registry, options) {
      const rows = await verbs.getSubagent(ctx.db, registry, options.name);
      report(options, rows.map(viewSubagentInFull), rows.map(tsvLine).join('\n'));
    },
  });

  addVerb<object>(command, 'active', {
    description: 'Print the running rows',
    options: [],
    example: '',
    async run(ctx, registry, options) {
      const rows = await verbs.activeSubagents(ctx.db, registry);
      report(options, rows.map(viewSubagent), rows.map(tsvLine).join('\n'));
    },
  });

  addVerb<{ name: string; gen: number }>(command, 'check', {
    description: 'Exit 0 if a generation is current, and 3 if it is closed or replaced',
    options: [nameOption(), genOption('the generation to ask about').makeOptionMandatory()],
    example: '--name fix-42 --gen 1',
    async run(ctx, registry, options) {
      const row = await verbs.checkSubagent(ctx, registry, options);
      report(options, viewSubagent(row), `current: ${labelOf(row)}`);
    },
  });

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

/** Adds a verb that works on one registry. */
function addVerb<Options>(parent: Command, name: string, verb: Verb<Options>): void {
  const example = `drover subagent ${name} --state-dir logs/agent-liveness/s1 ${verb.example}`.trimEnd();
  const command = parent.verb(name, verb.description, example);
  for (const option of verb.options) command.addOption(option);
  command
    .option('--state-dir <dir>', "the registry (default inside an agent: that agent's own)")
    .option('--parent <agent>', 'the registry of an agent that drover supervises')
    .jsonOperation(async (ctx, options: Options & JsonOption & RegistryChoice) =>
      verb.run(ctx, await openRegistry(ctx, options), options),
    );
}

function nameOption(): Option {
  return new Option('--name <name>', 'the subagent, by a name that all its attempts share').makeOptionMandatory();
}

function genOption(description = 'its generation, which must be the newest'): Option {
  return integerOption('--gen', description);
}

/** An option that takes a number with or without a fraction. */
function amountOption(flag: string, unit: string, description: string): Option {
  return new Option(`${flag} <${unit}>`, description).argParser((text) => {
    if (/^(\d+\.?\d*|\.\d+)$/.test(text)) return Number(text);
    throw new DroverError(
      'usage',
      `${flag} takes a number of ${unit}, such as 30 or 0.5, not ${JSON.stringify(text)}.`,
    );
  });
}
