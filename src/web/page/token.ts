// The token is kept in storage that only this host and port can read, and is sent only in a header.

/** Every request of the page's goes through here. */
export function ask(
  path: string,
  init: RequestInit = {},
  token = localStorage.getItem('token') ?? '',
): Promise<Response> {
  return fetch(path, { ...init, headers: { ...init.headers, 'Drover-Token': token } });
}

/** Takes the printed address, or its token. A wrong one never replaces the one that is kept. */
export async function signIn(given: string): Promise<'signed in' | 'wrong' | 'no answer'> {
  const token = /(?:token=|^)([\w-]+)(?:[#&]|$)/.exec(given.trim())?.[1] ?? '';
  const reply = await ask('/api/ticket', { signal: AbortSignal.timeout(30_000) }, token).catch(() => null);
  if (!reply?.ok) return reply?.status === 401 ? 'wrong' : 'no answer';
  localStorage.setItem('token', token);
  return 'signed in';
}
