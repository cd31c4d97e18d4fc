import type { HonoRequest } from 'hono';
import type { z } from 'zod';
import { DroverError } from '../system/errors.ts';

/** No form can send JSON's content type, and no script on another origin can without asking first. */
export async function body<Shape extends z.ZodRawShape>(
  request: HonoRequest,
  schema: z.ZodObject<Shape>,
): Promise<z.output<z.ZodObject<Shape>>> {
  const isJson = request.header('content-type')?.startsWith('application/json');
  const result = schema.safeParse(isJson ? await request.json().catch(() => null) : null);
  if (result.success) return result.data;
  throw new DroverError(
    'usage',
    `the body must be application/json, with these strings: ${Object.keys(schema.shape).join(', ')}.`,
  );
}
