import { type Command, Option } from 'commander';
import { inMinutes, STATUSES } from '../../../subagents/input.ts';
import { extendSubagent, fenceSubagent, spawnSubagent, updateSubagent } from '../../../subagents/registry.ts';
import { labelOf } from '../../../subagents/rows.ts';
import { viewSubagent } from '../../../subagents/view.ts';
import { report } from '../../output.ts';
import { addVerb, amountOption, genOption, nameOption } from './verb.ts';

type RequestOf<Operation extends (...args: never[]) => unknown> = Parameters<Operation>[2];

export function defineWriting(command: Command): void {
  addVerb<RequestOf<typeof spawnSubagent>>(command, 'spawn', {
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
      const row = await spawnSubagent(ctx, registry, options);
      const deadline = inMinutes(row.deadlineAt - row.spawnedAt);
      report(options, viewSubagent(row), `spawned: ${labelOf(row)} deadline=+${deadline}m`);
    },
  });

  addVerb<RequestOf<typeof updateSubagent>>(command, 'update', {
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
      const row = await updateSubagent(ctx, registry, options);
      report(options, viewSubagent(row), `updated: ${labelOf(row)}${options.status ? ` status=${row.status}` : ''}`);
    },
  });

  addVerb<RequestOf<typeof extendSubagent>>(command, 'extend', {
    description: 'Move its deadline, once for each attempt',
    options: [
      nameOption(),
      genOption().makeOptionMandatory(),
      amountOption('--minutes', 'minutes', 'how much to add to the deadline').makeOptionMandatory(),
      noteOption(),
    ],
    example: '--name fix-42 --gen 1 --minutes 15',
    async run(ctx, registry, options) {
      const row = await extendSubagent(ctx, registry, options);
      report(options, viewSubagent(row), `extended: ${labelOf(row)} by ${options.minutes}m`);
    },
  });

  addVerb<RequestOf<typeof fenceSubagent>>(command, 'fence', {
    description: 'Write an attempt off, so that its name can be spawned again',
    options: [nameOption(), genOption('its generation (default: the newest)'), noteOption()],
    example: '--name fix-42 --note "no reply to three probes"',
    async run(ctx, registry, options) {
      const row = await fenceSubagent(ctx, registry, options);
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
