import { type Context, openContext } from '../agents/context.ts';
import { redactError } from '../store/redaction.ts';

/** Runs one command's work with the store open. */
export async function withContext<T>(work: (ctx: Context) => Promise<T>): Promise<T> {
  const ctx = await openContext();
  try {
    return await work(ctx);
  } catch (error) {
    throw await redactError(ctx.db, error);
  } finally {
    await ctx.close();
  }
}
