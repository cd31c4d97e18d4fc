import type { Command } from 'commander';
import { findCaller, identityOf, readCaller } from '../agents/caller.ts';
import { type Invocation, isOpenToAll, permit, permitWording } from '../agents/permit.ts';
import { commandStore } from './context.ts';

/** One needs a store that is still empty, and the other waits for one that is down. Their variables say who calls. */
const OPEN_THEIR_OWN_STORE = ['hosts copy-store', 'watchdog run'];

/** Runs before every command, and refuses an agent what `RIGHTS` does not give it. */
export async function permitCommand(invocation: Invocation): Promise<void> {
  const claimed = readCaller(process.env);
  if (claimed) permitWording(claimed, invocation);
  if (isOpenToAll(invocation) || OPEN_THEIR_OWN_STORE.includes(invocation.command)) return;
  const store = await commandStore();
  const caller = await findCaller({ ...store, caller: claimed });
  await permit(store.db, caller, invocation);
  // The command reads who is calling from here.
  if (caller) Object.assign(process.env, identityOf(caller));
}

/** What a command that has been parsed is about to do. */
export function invocationOf(command: Command): Invocation {
  const options = command.opts();
  const operand = (name: string): string | undefined =>
    command.processedArgs[command.registeredArguments.findIndex((each) => each.name() === name)];
  const given = command.options.filter((each) => command.getOptionValueSource(each.attributeName()) === 'cli');
  return {
    command: pathOf(command).join(' '),
    flags: given.map((each) => each.name()),
    team: operand('team') ?? options.team,
    agent: operand('name') ?? options.parent,
    task: operand('id'),
  };
}

function pathOf(command: Command): string[] {
  return command.parent ? [...pathOf(command.parent), command.name()] : [];
}
