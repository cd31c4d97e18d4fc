import { basename } from 'node:path';
import type { Declaration } from './config-schema.ts';
import type { Recognized, Setting } from './provider.ts';

const INTERPRETER = /^(node(js)?|bun|python|ruby|perl|(ba|da|z)?sh)[\d.]*$/;

/** Reads a declared program's command line by its own templates, backwards. */
export function recognizeDeclared(
  { command, args: templates }: Declaration,
  argv: readonly string[],
): Recognized | null {
  const [program, ...fixed] = command;
  const startsAt = (index: number): boolean =>
    basename(argv[index] ?? '') === basename(program) && fixed.every((word, at) => argv[index + 1 + at] === word);
  const start = startsAt(0) ? 0 : INTERPRETER.test(basename(argv[0] ?? '')) && startsAt(1) ? 1 : null;
  if (start === null) return null;

  const args = argv.slice(start + command.length);
  const conversation = take(args, templates.resume, 'conversation') ?? take(args, templates.new, 'conversation');
  // A prompt with no option before it looks like any other word, but for its spaces.
  if (templates.prompt?.join() !== '{prompt}') take(args, templates.prompt, 'prompt');
  else if (/\s/.test(args.at(-1) ?? '')) args.pop();
  return { conversation, args };
}

/** The arguments without those that a template for this setting would have made. */
export function withoutDeclared(
  { args: templates }: Declaration,
  given: readonly string[],
  setting: Setting,
): string[] {
  const args = [...given];
  const own =
    setting === 'model' ? [templates.model] : [...Object.values(templates.permissions ?? {}), templates.allow];
  for (const template of own) for (const _ of given) take(args, template, setting);
  return args;
}

/** Removes the words that `template` would have made, and returns the value that stands for `key` in them. */
function take(args: string[], template: readonly string[] | undefined, key: string): string | null {
  if (!template) return null;
  const literal = template.join('\0').replace(/[.*+?^$()|[\]\\]/g, '\\$&');
  const pattern = literal.replace(/\{\w+\}|[{}]/g, (part) => {
    if (part.length === 1) return `\\${part}`;
    return part === `{${key}}` ? '([^]*)' : '[^]*';
  });
  for (let index = 0; index + template.length <= args.length; index++) {
    const match = new RegExp(`^${pattern}$`).exec(args.slice(index, index + template.length).join('\0'));
    if (!match) continue;
    args.splice(index, template.length);
    return match[1] ?? null;
  }
  return null;
}
