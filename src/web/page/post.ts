import { dismiss, tell } from './notices.ts';
import { ask } from './token.ts';

/** After this long without a reply, the person is told so. The server gives a ticket the same time. */
const PATIENCE_MS = 5000;
/** How often, a second apart, a reply that was lost is asked for again. */
const TRIES = 20;

/**
 * Carries out an action, and resolves with its reply, or with null unless it is known to have worked. Then the person
 * has been told why, in a notice that begins with `what` and outlasts whatever was clicked.
 */
export async function post<Reply = object>(what: string, path: string, body: object = {}): Promise<Reply | null> {
  const fail = (why: string): null => {
    tell(what, why, 'trouble');
    return null;
  };
  dismiss(what);
  const ticket = await takeTicket();
  if (ticket === null) return fail('drover cannot be reached, so this was not sent. It will not run later.');

  // From here on only the server knows whether it ran, so the page does not give up on a request that is under way.
  let late = false;
  const timer = setTimeout(() => {
    late = true;
    tell(what, 'drover has not replied yet. If it has not begun this by now, it never will.', 'blocked');
  }, PATIENCE_MS);
  const answer = await send(path, ticket, body);
  clearTimeout(timer);
  if (answer === null) return fail('drover did not say whether this ran. Check before you try again.');
  if (!answer.ok) return fail(answer.json.error);
  if (late) tell(what, 'done.', 'done');
  return answer.json as Reply;
}

async function takeTicket(): Promise<string | null> {
  try {
    const response = await ask('/api/ticket', { signal: AbortSignal.timeout(PATIENCE_MS) });
    return (await response.json()).ticket ?? null;
  } catch {
    return null;
  }
}

/** Null if the server that gave out the ticket does not reply. Sending again is safe, since a ticket is used once. */
async function send(
  path: string,
  ticket: string,
  body: object,
): Promise<{ ok: boolean; json: { error: string } } | null> {
  const headers = { 'Content-Type': 'application/json', 'Drover-Ticket': ticket };
  for (let tries = 0; tries < TRIES; tries++) {
    try {
      const response = await ask(path, { method: 'POST', headers, body: JSON.stringify(body) });
      // These come from a server that was started since.
      if (response.status === 401 || response.status === 410) return null;
      const json = await response.json();
      if (response.ok || typeof json.error === 'string') return { ok: response.ok, json };
    } catch {
      // The connection broke, or a proxy answered in drover's place.
    }
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
  return null;
}
