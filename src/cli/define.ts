import type { Command } from 'commander';

/** What a command's file exports. `words` are those after its name, which only a group needs. */
export interface CommandModule {
  define(command: Command, words: readonly string[] | 'all'): void | Promise<void>;
}

export type ProgramBuilder = (words: readonly string[]) => Promise<Command>;

export type CommandTable = Record<string, [summary: string, load: () => Promise<CommandModule>]>;

/** Lists every command, and loads only the one that is about to run. */
export async function addCommands(
  parent: Command,
  table: CommandTable,
  words: readonly string[] | 'all',
): Promise<void> {
  const [chosen, ...rest] = words === 'all' ? [] : words.slice(words[0] === 'help' ? 1 : 0);
  parent.configureHelp({ subcommandTerm: (command) => command.name() });
  for (const [name, [summary, load]] of Object.entries(table)) {
    const command = parent.command(name).description(summary);
    if (words === 'all' || name === chosen) await (await load()).define(command, words === 'all' ? words : rest);
  }
}

export function example(command: Command, ...lines: string[]): Command {
  const heading = lines.length > 1 ? 'Examples' : 'Example';
  return command.addHelpText('after', `\n${heading}:\n${lines.map((line) => `  ${line}`).join('\n')}`);
}
