import { formatDuration } from './duration.ts';

export interface HttpRequest {
  method: 'GET' | 'POST';
  headers?: Record<string, string>;
  body?: string;
  timeoutMs: number;
}

export function isHttpUrl(text: string): boolean {
  return URL.canParse(text) && /^https?:$/.test(new URL(text).protocol);
}

/**
 * Returns the body of a 2xx reply. The address and the headers may be secrets, so a redirect is not followed, and
 * an error says only what kind of thing went wrong.
 */
export async function httpRequest(address: string, { timeoutMs, ...request }: HttpRequest): Promise<string> {
  let status: number;
  try {
    const url = new URL(address);
    const headers = new Headers(request.headers);
    if (url.username || url.password) {
      const login = `${decodeURIComponent(url.username)}:${decodeURIComponent(url.password)}`;
      if (!headers.has('authorization')) headers.set('authorization', `Basic ${Buffer.from(login).toString('base64')}`);
      url.username = url.password = '';
    }
    const reply = await fetch(url, { ...request, headers, redirect: 'manual', signal: AbortSignal.timeout(timeoutMs) });
    if (reply.ok) return await reply.text();
    status = reply.status;
    await reply.body?.cancel();
  } catch (error) {
    const { name, cause } = error as { name?: string; cause?: { code?: string } };
    if (name === 'TimeoutError') throw new Error(`no answer in ${formatDuration(timeoutMs)}`);
    throw new Error(cause?.code ? `the connection failed (${cause.code})` : 'the request could not be made');
  }
  throw new Error(`the server answered ${status}`);
}
