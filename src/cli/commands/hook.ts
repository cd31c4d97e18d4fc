import { runHook } from '../../hooks/hook.ts';
import type { Command } from '../define.ts';

export function define(command: Command): void {
  command
    .argument('<provider>', 'the program that calls')
    .argument('<event>', "the event, by the program's name for it; its JSON comes on standard input")
    .action((provider: string, event: string) => runHook(provider, event));
  command.example('drover hook claude Stop < payload.json');
}
