import { type Command, Option } from 'commander';
import { GATE_NAMES } from '../store/tables/checks.ts';
import { DroverError } from '../system/errors.ts';
import { parseDuration } from '../system/read-duration.ts';
import { readReserve } from '../system/read-reserve.ts';

/** An option whose value becomes milliseconds. */
export function durationOption(flag: string, description: string): Option {
  return new Option(`${flag} <duration>`, description).argParser((text) => parseDuration(text, flag));
}

export function integerOption(flag: string, description: string, min = 1, max = Number.MAX_SAFE_INTEGER): Option {
  return new Option(`${flag} <n>`, description).argParser((text) => {
    const value = /^\d+$/.test(text) ? Number(text) : Number.NaN;
    if (value >= min && value <= max) return value;
    const range = max === Number.MAX_SAFE_INTEGER ? `of ${min} or more` : `from ${min} to ${max}`;
    throw new DroverError('usage', `${flag} takes a whole number ${range}, not ${JSON.stringify(text)}.`);
  });
}

/** Its value becomes a percentage. */
export function reserveOption(): Option {
  const description = "leave this much of a subscription's five-hour and weekly windows unused: such as 25%, or none";
  return new Option('--reserve <percent>', description).argParser((text) => {
    const percent = readReserve(text);
    if (typeof percent === 'number') return percent;
    throw new DroverError('usage', `--reserve cannot be ${JSON.stringify(text.slice(0, 40))}. It takes ${percent}.`);
  });
}

/** Parses a comma-separated option, which may also be repeated. */
export function commaList(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(',').flatMap((item) => item.trim() || [])];
}

export function gateOffOption(): Option {
  const all = GATE_NAMES.join(', ');
  return new Option('--gate-off <gates>', `turn these checks off, which the report will say: ${all}`).argParser(
    (text, earlier: string[] | undefined) => {
      const names = commaList(text, earlier);
      const unknown = names.find((name) => !GATE_NAMES.some((gate) => gate === name));
      if (unknown === undefined) return [...new Set(names)];
      throw new DroverError('usage', `--gate-off takes ${all}, not ${JSON.stringify(unknown)}.`);
    },
  );
}

export function followPrOption(): Option {
  return new Option(
    '--follow-pr',
    "as --auto-pr, and push fixes for the pull request's failed checks, conflicts and reviews",
  );
}

/** Tells a command's own operands from the words after `--`, which belong to the agent program. */
export function splitOperands(command: Command, most: number): { own: string[]; program: string[] } {
  const dashes = process.argv.indexOf('--');
  const count = dashes < 0 ? 0 : Math.min(process.argv.length - dashes - 1, command.args.length);
  const own = command.args.slice(0, command.args.length - count);
  if (own.length <= most) return { own, program: command.args.slice(own.length) };
  throw new DroverError(
    'usage',
    `${JSON.stringify(own[most])} is one argument too many.`,
    "Put the program's own arguments after --, and a prompt in --prompt.",
  );
}
