import { type RunOptions, run } from './run.ts';
import { oneLine } from './text.ts';

/** Copilot and Gemini load their whole program first, which takes over 30 s on a busy machine. */
const TIMEOUT_MS = 120_000;

/** What `program --version` gives. Without a version, `said` is why not, and may be empty. */
export async function askVersion(
  program: string,
  env?: RunOptions['env'],
): Promise<{ version: string | null; said: string }> {
  const options = { cwd: '/', env, timeoutMs: TIMEOUT_MS, keep: 4096, interruptible: true };
  const result = await run(program, ['--version'], options).catch(() => null);
  const output = `${result?.stdout ?? ''} ${result?.stderr ?? ''}`;
  const version = result?.status === 0 ? /\d+\.\d+\.\d+(-[\w.]*\w)?/.exec(output)?.[0] : undefined;
  return { version: version ?? null, said: result?.timedOut ? 'it did not answer' : oneLine(output, 100) };
}
