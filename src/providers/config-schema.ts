import { z } from 'zod';
import { compiled, screenConfigSchema } from './screens/config-schema.ts';

const pattern = z.string().transform(compiled(RegExp));

/** Checks that a template uses the placeholder it exists for, and none that has no value there. */
function placeholders(required: string | null, optional: string[]): z.core.CheckFn<string | string[]> {
  return ({ value, issues }) => {
    const used = [...String(value).matchAll(/\{(\w+)\}/g)].map(([, key]) => key ?? '');
    const known = required === null ? optional : [required, ...optional];
    const unknown = used.find((key) => !known.includes(key));
    if (unknown) {
      const message = `unknown placeholder {${unknown}}; this key takes ${known.map((key) => `{${key}}`).join(', ')}`;
      issues.push({ code: 'custom', message, input: value });
    } else if (required !== null && !used.includes(required)) {
      issues.push({ code: 'custom', message: `must contain {${required}}`, input: value });
    }
  };
}

function template(required: string | null = null): z.ZodArray<z.ZodString> {
  return z.array(z.string()).check(placeholders(required, ['name', 'cwd', 'dir']));
}

const key = z.string().regex(/^([CMS]-)*\w+$/, 'must be a tmux key name, such as Escape or C-c');

const input = z
  .strictObject({
    interrupt: z.array(key),
    cancel: key,
    enterDelayMs: z.int().min(0).max(10_000),
    pastePlaceholder: pattern,
    trustChoice: pattern,
    waitChoice: pattern,
  })
  .partial();

const program = z.string().min(1);

const field = z.string().regex(/^[^.\s"]+(\.[^.\s"]+)*$/, 'must be a dotted path, such as usage.input_tokens');

/** Where a transcript's JSON line has each fact about a request. */
const usageFields = z
  .strictObject({ at: field, input: field, output: field, cached: field, cacheWrites: field, model: field, id: field })
  .partial({ cached: true, cacheWrites: true, model: true, id: true });

/** What the config file may change in a built-in provider. */
export const overrideSchema = z.strictObject({ program, screen: screenConfigSchema, input }).partial();

/** A program that drover does not know. */
export const declarationSchema = z
  .strictObject({
    command: z.preprocess(
      (value) => (typeof value === 'string' ? [value] : value),
      z.tuple([program], z.string(), 'must be the program, or a list of the program and its first arguments'),
    ),
    title: z.string().optional(),
    args: z
      .strictObject({
        new: template('conversation'),
        resume: template('conversation'),
        prompt: template('prompt'),
        role: template('roleFile'),
        model: template('model'),
        // All three or none: a level left out would run with whatever the program allows by default.
        permissions: z.strictObject({ ask: template(), edits: template(), all: template() }),
        allow: template('prefix'),
        beforeRequest: template('command'),
        noAsk: template(),
        trust: template(),
      })
      .partial()
      .default({}),
    env: z.record(z.string().regex(/^[A-Za-z_]\w*$/), z.string()).default({}),
    transcript: z
      .string()
      .check(placeholders('conversation', ['cwd', 'dir']))
      .optional(),
    userMessage: pattern.optional(),
    openCommand: pattern.optional(),
    commandResult: pattern.optional(),
    usage: usageFields.optional(),
    input: input.optional(),
    screen: screenConfigSchema.optional(),
  })
  .refine(({ args, transcript }) => !args.resume || transcript, {
    path: ['args', 'resume'],
    message: 'needs "transcript", which tells whether there is a conversation to resume',
  })
  .refine(({ usage, transcript }) => !usage || transcript, {
    path: ['usage'],
    message: 'needs "transcript", which is where its fields are read from',
  })
  .refine(({ commandResult, openCommand }) => !commandResult || openCommand, {
    path: ['commandResult'],
    message: 'needs "openCommand", which finds the command that a result is of',
  })
  .refine(({ args, transcript }) => !transcript || args.new, {
    path: ['transcript'],
    message: 'needs "args.new", which gives the program its conversation id',
  });

export type Override = z.output<typeof overrideSchema>;
export type Declaration = z.output<typeof declarationSchema>;
