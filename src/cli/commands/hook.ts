import { json } from 'node:stream/consumers';
import type { Command } from 'commander';
import { takeHook } from '../../hooks/hook.ts';
import { messageOf } from '../../system/errors.ts';
import { withContext } from '../context.ts';
import { example } from '../define.ts';
import { notice } from '../output.ts';

export function define(command: Command): void {
  command
    .argument('<provider>', 'the program that calls')
    .argument('<event>', "the event, by the program's name for it; its JSON comes on standard input")
    .action(async (provider: string, event: string) => {
      // Programs read a hook's failure as a refusal, so this always exits 0.
      try {
        const payload = process.stdin.isTTY ? {} : await json(process.stdin);
        process.stdout.write(await withContext((ctx) => takeHook(ctx, provider, event, payload)));
      } catch (error) {
        notice(`drover: the hook was ignored: ${messageOf(error)}`);
      }
    });
  example(command, 'drover hook claude Stop < payload.json');
}
