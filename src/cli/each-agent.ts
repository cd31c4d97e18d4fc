import pLimit from 'p-limit';
import type { Context } from '../agents/context.ts';
import { listAgents } from '../store/agents.ts';
import { redactError } from '../store/redaction.ts';
import type { Agent } from '../store/schema.ts';
import { isElsewhere } from '../store/sharing.ts';
import { DroverError, EXIT, messageOf } from '../system/errors.ts';
import { listSome, reportFailure } from '../system/text.ts';
import { type JsonOption, notice, print, report } from './output.ts';

export type EachOptions = JsonOption & { all?: boolean };

/** What `stop` or `rm` does. */
export interface Verb {
  name: 'stop' | 'rm';
  /** Names the list of results in JSON. */
  done: 'stopped' | 'removed';
  /** How many agents it deals with at a time. */
  atOnce: number;
  /** Whether `--all` has anything to do to this agent. */
  concerns(agent: Agent): boolean;
  run(name: string): Promise<{ value: unknown; lines: string[] }>;
}

/** Runs the verb for each name, or for all. One that fails does not hold up the rest, and each one's outcome is said. */
export async function forEachAgent(ctx: Context, given: string[], options: EachOptions, verb: Verb): Promise<void> {
  if (given.length > 0 === Boolean(options.all)) throw new DroverError('usage', 'give one or more names, or --all.');
  if (given.length === 1) {
    const { value, lines } = await verb.run(given[0] ?? '');
    return report(options, value, lines.join('\n  '));
  }
  const all = options.all ? (await listAgents(ctx.db)).filter(verb.concerns) : [];
  const left = all.filter((agent) => agent.team !== null || isElsewhere(ctx.db, agent));
  const names = [...new Set([...given, ...all.flatMap((agent) => (left.includes(agent) ? [] : agent.name))])];
  const inTurn = pLimit(verb.atOnce);
  const running = names.map((name) => Promise.allSettled([inTurn(() => verb.run(name))]));

  const done: unknown[] = [];
  const failed: { name: string; error: string }[] = [];
  const statuses = new Set<number>();
  for (const [index, name] of names.entries()) {
    const [outcome] = (await running[index]) ?? [];
    if (outcome?.status === 'fulfilled') {
      done.push(outcome.value.value);
      if (!options.json) print(outcome.value.lines.join('\n  '));
      continue;
    }
    const error = await redactError(ctx.db, outcome?.reason);
    statuses.add(reportFailure(error));
    failed.push({ name, error: messageOf(error) });
  }
  for (const line of describeLeft(left, verb)) notice(line);
  const nothing = names.length === 0 ? `No agent was ${verb.done}.` : '';
  report(options, { [verb.done]: done, failed, left: left.map(({ name }) => name) }, nothing);
  if (failed.length === 0) return;
  notice(
    `drover: ${done.length} of ${names.length} ${verb.done}. Failed: ${failed.map(({ name }) => name).join(', ')}`,
  );
  process.exitCode = statuses.size === 1 ? [...statuses][0] : EXIT.failed;
}

/** A team goes as a whole, which saves its workers' unfinished work. */
function describeLeft(left: readonly Agent[], verb: Verb): string[] {
  const why = ({ team, host }: Agent): string =>
    team === null
      ? `on host ${host}. Name them, or run this there.`
      : `in team ${team}. For a team, run: drover swarm ${verb.name === 'stop' ? 'shutdown' : 'archive'} ${team}`;
  return [...new Set(left.map(why))].map((reason) => {
    const names = left.flatMap((agent) => (why(agent) === reason ? agent.name : []));
    return `Not ${verb.done}: ${listSome(names)}, ${reason}`;
  });
}
