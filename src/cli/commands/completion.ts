import { Argument } from 'commander';
import { COMPLETION_SCRIPTS } from '../completion/scripts.ts';
import type { Command, ProgramBuilder } from '../define.ts';
import { print } from '../output.ts';

type Shell = keyof typeof COMPLETION_SCRIPTS;

export function define(command: Command, buildProgram: ProgramBuilder): void {
  command
    .addArgument(new Argument('<shell>', 'the shell').choices(Object.keys(COMPLETION_SCRIPTS)))
    .argument('[words...]', 'after --: print what the last of these words could be, as the scripts ask')
    .action(async (shell: Shell, words: string[]) => {
      if (words.length === 0) return print(COMPLETION_SCRIPTS[shell]);
      const { suggest } = await import('../completion/suggest.ts');
      const found = await suggest(words, buildProgram);
      print(found.map(([word, about]) => (shell === 'bash' ? word : `${word}\t${about}`)).join('\n'));
    });
  command.example(
    'eval "$(drover completion bash)"',
    'source <(drover completion zsh)',
    'drover completion fish | source',
  );
}
