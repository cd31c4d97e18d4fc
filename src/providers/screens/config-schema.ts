import { z } from 'zod';
import { SCREEN_STATES } from '../../store/schema.ts';
import { messageOf } from '../../system/errors.ts';
import { REGIONS } from './regions.ts';
import { STYLE_NAMES } from './styles.ts';

/** Turns text from the config into a pattern, and a mistake in it into an issue of that key. */
export function compiled(compile: (source: string) => RegExp): (source: string, context: z.RefinementCtx) => RegExp {
  return (source, context) => {
    try {
      return compile(source);
    } catch (error) {
      context.addIssue({ code: 'custom', message: messageOf(error) });
      return z.NEVER;
    }
  };
}

/** `^` and `$` match at each row, and a leading `(?i)` ignores case. */
function rowPattern(source: string): RegExp {
  return source.startsWith('(?i)') ? new RegExp(source.slice(4), 'im') : new RegExp(source, 'm');
}

const pattern = z.string().min(1).transform(compiled(rowPattern));

function patternWithGroup(name: string): typeof pattern {
  const message = `the pattern needs a group named ${name}: (?<${name}>...)`;
  return pattern.refine(({ source }) => source.includes(`(?<${name}>`), message);
}

const style = z.enum(STYLE_NAMES);
const match = z.strictObject({ region: z.enum(REGIONS), pattern: pattern.optional(), style: style.optional() });

const rule = z.strictObject({
  name: z.string().min(1),
  state: z.enum(SCREEN_STATES).optional(),
  ...match.partial().shape,
  and: match.optional(),
  unless: match.optional(),
  dialog: z.enum(['trust', 'limit', 'permission', 'question', 'loop', 'other']).optional(),
  errorKind: z.enum(['passing', 'auth', 'credit', 'context', 'other']).optional(),
  before: z.string().optional(),
});

export const screenConfigSchema = z.strictObject({
  composer: z
    .strictObject({
      prompt: pattern,
      end: pattern.optional(),
      placeholder: pattern.optional(),
      ghost: style.optional(),
      footerRows: z.int().min(0).optional(),
    })
    .optional(),
  dialog: z
    .strictObject({
      start: pattern,
      choice: patternWithGroup('label').optional(),
      command: patternWithGroup('command').optional(),
      more: pattern.optional(),
      layout: z.enum(['column', 'row']).optional(),
    })
    .optional(),
  entry: pattern.optional(),
  busy: pattern.optional(),
  background: pattern.optional(),
  rules: z.array(rule).optional(),
  disable: z.array(z.string()).optional(),
});

export type ScreenConfig = z.infer<typeof screenConfigSchema>;
