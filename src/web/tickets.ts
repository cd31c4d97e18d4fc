import { randomUUID } from 'node:crypto';
import type { Hono } from 'hono';
import QuickLRU from 'quick-lru';

/** An action must arrive this soon after its ticket was given out. */
const VALID_MS = 5000;

/**
 * A request can wait in a browser's queue, on the network, or at a suspended server's door, and then do what nobody
 * wants any more. So the page takes a ticket just before each action. With one, an action runs promptly or never, and
 * at most once: a repeat is given the first one's reply.
 */
export function serveTickets(app: Hono): void {
  const tickets = new QuickLRU<string, { at: number; reply?: Promise<Response> }>({ maxSize: 1000 });
  app.get('/api/ticket', (c) => {
    const ticket = randomUUID();
    tickets.set(ticket, { at: Date.now() });
    return c.json({ ticket });
  });
  app.post('*', async (c, next) => {
    const id = c.req.header('drover-ticket');
    if (id === undefined) return next();
    // It has not arrived until its body has.
    await c.req.text();
    const ticket = tickets.get(id);
    if (!ticket) return c.json({ error: 'drover web has been restarted since that ticket was given out.' }, 410);
    // Not 408, which browsers answer by sending the request again.
    if (!ticket.reply && Date.now() - ticket.at > VALID_MS)
      return c.json({ error: 'it reached drover too late, so nothing was done.' }, 409);
    ticket.reply ??= next().then(() => c.res.clone());
    return (await ticket.reply).clone();
  });
}
