import { restoreAgents } from '../../agents/lifecycle/lifecycle.ts';
import { DroverError, describeError, EXIT } from '../../system/errors.ts';
import { describeCameUp } from '../came-up.ts';
import type { Command } from '../define.ts';
import { type JsonOption, notice, report } from '../output.ts';

export function define(command: Command): void {
  command
    .argument('[name]', 'the agent')
    .option('--all', 'every lost agent on this machine')
    .jsonOperation(async (ctx, name: string | undefined, options: JsonOption & { all?: boolean }) => {
      if ((name === undefined) !== Boolean(options.all)) throw new DroverError('usage', 'give a name or --all.');
      const { restored, failures } = await restoreAgents(ctx, name);
      const text = restored.map(describeCameUp).join('\n') || (failures.length > 0 ? '' : 'No agent is lost.');
      report(options, { restored: restored.map((agent) => agent.name) }, text);
      for (const failure of failures) notice(`drover: ${describeError(failure)}`);
      if (failures.length > 0) process.exitCode = EXIT.failed;
    });
  command.example('drover restore --all');
}
