import { formatDuration } from './duration.ts';
import type { HttpRequest } from './http-send.ts';

export function isHttpUrl(text: string): boolean {
  return URL.canParse(text) && /^https?:$/.test(new URL(text).protocol);
}

/**
 * Returns the body of a 2xx reply. The address and the headers may be secrets, so a redirect is not followed, and
 * an error says only what kind of thing went wrong.
 */
export async function httpRequest(address: string, request: HttpRequest & { timeoutMs: number }): Promise<string> {
  // Every command loads this file, and few of them need Node's network modules.
  const [{ send }, { ProxyError }] = await Promise.all([import('./http-send.ts'), import('./proxy.ts')]);
  const signal = AbortSignal.timeout(request.timeoutMs);
  let reply: string | number;
  try {
    reply = await send(new URL(address), request, signal);
  } catch (error) {
    if (signal.aborted) throw new Error(`no answer in ${formatDuration(request.timeoutMs)}`);
    if (error instanceof ProxyError) throw error;
    const code = error instanceof TypeError ? undefined : (error as { code?: string }).code;
    throw new Error(code ? `the connection failed (${code})` : 'the request could not be made');
  }
  if (typeof reply === 'string') return reply;
  throw new Error(`the server answered ${reply}`);
}
