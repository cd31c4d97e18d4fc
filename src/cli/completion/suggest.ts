import type { Command, Option } from 'commander';
import { listAgents } from '../../store/agents.ts';
import { AGENT_STATES } from '../../store/schema.ts';
import { listTeams } from '../../store/teams.ts';
import { commandReader, withContext } from '../context.ts';
import type { ProgramBuilder } from '../define.ts';

type Suggestion = [word: string, about: string];

/** What the last of `words` could be. It is read from the command tree, so a new command or flag needs nothing here. */
export async function suggest(words: readonly string[], buildProgram: ProgramBuilder): Promise<Suggestion[]> {
  const typed = words.slice(0, -1);
  const current = words.at(-1) ?? '';
  if (typed.includes('--')) return [];
  let command: Command = await buildProgram(typed);
  let operands = 0;
  let awaiting: Option | undefined;
  for (const word of typed) {
    const child = command.commands.find((each) => each.name() === word);
    if (awaiting) awaiting = undefined;
    else if (word.startsWith('-')) awaiting = command.options.find(({ long, required }) => required && long === word);
    else if (child) command = child;
    else operands++;
  }
  const found = awaiting
    ? await valuesOf(awaiting.name(), awaiting.argChoices)
    : await wordsOf(command, operands, current);
  return found.filter(([word]) => word.startsWith(current));
}

async function wordsOf(command: Command, operands: number, current: string): Promise<Suggestion[]> {
  const help = command.createHelp();
  if (current.startsWith('-'))
    return help.visibleOptions(command).map(({ long, description }) => [long ?? '', description]);
  if (command.commands.length > 0)
    return help.visibleCommands(command).map((each) => [each.name(), each.description()]);
  const argument = command.registeredArguments[operands] ?? command.registeredArguments.find((each) => each.variadic);
  if (!argument) return [];
  if (command.name() === 'log') return [...(await valuesOf('agent')), ...(await valuesOf('team'))];
  // `spawn` takes a cell file as readily as a name, and the shell completes files.
  const agent = argument.name() === 'name' && (command.name() !== 'spawn' || current !== '');
  return valuesOf(agent ? 'agent' : argument.name(), argument.argChoices);
}

async function valuesOf(kind: string, choices?: readonly string[]): Promise<Suggestion[]> {
  const bare = (names: Iterable<string>): Suggestion[] => [...names].map((name) => [name, '']);
  if (choices) return bare(choices);
  switch (kind) {
    case 'agent':
    case 'to':
      return (await listAgents((await commandReader()).db)).map(({ name, state }) => [name, state]);
    case 'team':
      return (await listTeams((await commandReader()).db)).map(({ name, status }) => [name, status]);
    case 'provider':
    case 'failover':
      return withContext(async ({ providers }) => bare(providers.keys()));
    case 'for':
      return bare(AGENT_STATES);
    default:
      return [];
  }
}
