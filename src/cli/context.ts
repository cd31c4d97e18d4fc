import { type Context, openContext } from '../agents/context.ts';

/** Runs one command's work with the store open. */
export async function withContext<T>(work: (ctx: Context) => Promise<T>): Promise<T> {
  const ctx = await openContext();
  try {
    return await work(ctx);
  } finally {
    await ctx.close();
  }
}
