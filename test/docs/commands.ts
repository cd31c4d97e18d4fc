import { type Argument, Help, type Option } from 'commander';
import type { Command } from '../../src/cli/define.ts';
import { buildProgram } from '../../src/cli/program.ts';

export const COMMANDS_PAGE = new URL('../../docs/commands.md', import.meta.url);

const INTRODUCTION = `# Commands

<!-- Written by \`npm run docs:commands\` from the definitions in src/cli. Change those, not this page. -->

Every command and option, as \`drover COMMAND --help\` gives them. \`drover --version\` prints the version.
\`<this>\` is required and \`[this]\` is optional. A duration is written like \`90s\`, \`5m\` or \`8h\`.
For exit statuses and for changing a default, see [Configuration](configuration.md).`;

const help = new Help();

/** The text of docs/commands.md. */
export async function commandReference(): Promise<string> {
  const program = await buildProgram('all');
  const blocks = [INTRODUCTION, index(program), ...verbsOf(program).flatMap((command) => section(command, 2))];
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}

function section(command: Command, level: number): string[] {
  const operands = command.registeredArguments.filter(({ description }) => description);
  const options = command.options.filter(({ hidden }) => !hidden);
  const groups = [...new Set(options.map(({ helpGroupHeading }) => helpGroupHeading))];
  return [
    `${'#'.repeat(level)} ${pathOf(command)}`,
    `${plain(command.description())}.`,
    fenced('text', [`drover ${pathOf(command)} ${command.usage()}`]),
    table('Argument', operands.map(operandRow)),
    ...groups.flatMap((group) => [
      plain(group ?? ''),
      table('Option', options.filter(({ helpGroupHeading }) => helpGroupHeading === group).map(optionRow)),
    ]),
    fenced('sh', command.examples),
    index(command),
    ...verbsOf(command).flatMap((verb) => section(verb, level + 1)),
  ];
}

function index(parent: Command): string {
  const link = (command: Command): string => `[\`${pathOf(command)}\`](#${pathOf(command).replaceAll(' ', '-')})`;
  return table(
    'Command',
    verbsOf(parent).map((command) => [link(command), plain(command.description())]),
  );
}

function operandRow(operand: Argument): string[] {
  return [`\`${operand.name()}\``, plain(help.argumentDescription(operand))];
}

function optionRow(option: Option): string[] {
  return [`\`${option.flags}\``, plain(help.optionDescription(option))];
}

function table(heading: string, rows: string[][]): string {
  if (rows.length === 0) return '';
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [line([heading, 'Meaning']), '|---|---|', ...rows.map(line)].join('\n');
}

function fenced(language: string, lines: string[]): string {
  return lines.length === 0 ? '' : [`\`\`\`${language}`, ...lines, '```'].join('\n');
}

/** Help is not Markdown, so what Markdown would take for markup is escaped. */
function plain(text: string): string {
  return text.replace(/[\\<*_[]/g, '\\$&');
}

function verbsOf(command: Command): Command[] {
  return help.visibleCommands(command).filter((verb) => verb.name() !== 'help') as Command[];
}

/** Such as `swarm create`. */
function pathOf(command: Command): string {
  return command.parent?.parent ? `${pathOf(command.parent as Command)} ${command.name()}` : command.name();
}
