import { Command as PlainCommand } from 'commander';
import type { Context } from '../agents/context.ts';
import { withContext } from './context.ts';

/** commander's command, with what most of drover's have in common. */
export class Command extends PlainCommand {
  /** Shown in its help, and in docs/commands.md. */
  readonly examples: string[] = [];

  override createCommand(name?: string): Command {
    return new Command(name);
  }

  example(...lines: string[]): this {
    this.examples.push(...lines);
    const heading = lines.length > 1 ? 'Examples' : 'Example';
    return this.addHelpText('after', `\n${heading}:\n${lines.map((line) => `  ${line}`).join('\n')}`);
  }

  jsonOption(): this {
    return this.option('--json', 'print JSON');
  }

  /** Adds a command under this one, and returns the new one. */
  verb(usage: string, summary: string, example: string): Command {
    return this.command(usage).description(summary).example(example);
  }

  /** An action that needs the store. It is given the context, and then the command's operands and options. */
  operation<Args extends unknown[]>(work: (ctx: Context, ...args: Args) => Promise<unknown>): this {
    return this.action(async (...args) => {
      await withContext((ctx) => work(ctx, ...(args as Args)));
    });
  }

  /** An operation that also takes `--json`, as most do. */
  jsonOperation<Args extends unknown[]>(work: (ctx: Context, ...args: Args) => Promise<unknown>): this {
    return this.jsonOption().operation(work);
  }
}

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
