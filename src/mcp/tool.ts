import { z } from 'zod';
import type { Context } from '../agents/context.ts';
import type { Invocation } from '../agents/permit.ts';

/** One operation offered to a model. It is named after its command: `drover task done` is `task_done`. */
export interface Tool<Input = never, Schema = z.ZodType<Input>> {
  name: string;
  description: string;
  input: Schema;
  /** It changes nothing, so a program need not ask before calling it. */
  readOnly?: boolean;
  /** A string is returned as it is, and anything else as JSON. */
  run(ctx: Context, input: Input): Promise<unknown>;
}

export function tool<Shape extends z.ZodRawShape>(definition: Tool<z.output<z.ZodObject<Shape>>, Shape>): Tool {
  // Strict, so that a misspelt argument is an error rather than a default.
  return { readOnly: false, ...definition, input: z.strictObject(definition.input) as never };
}

/** A call as the command that it stands for. */
export function invocationOf({ name }: Tool, input: { team?: string; to?: string; id?: string }): Invocation {
  const flags = Object.keys(input).map((key) => key.replaceAll('_', '-'));
  return { command: name.replace('_', ' '), flags, team: input.team, agent: input.to, task: input.id };
}
