import { type Context as Exchange, Hono, type HonoRequest } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { stream, streamSSE } from 'hono/streaming';
import { z } from 'zod';
import type { Context } from '../agents/context.ts';
import { answerDialog } from '../agents/dialogs/answer.ts';
import { readInbox, sendMessages, viewMessage } from '../mail/mailbox.ts';
import { readHerd } from '../reports/herd.ts';
import { readDialog, readScreen } from '../reports/live.ts';
import { jsonInPieces } from '../reports/long-json.ts';
import { readMetrics } from '../reports/metrics.ts';
import { DEFAULT_PERIOD_MS, gatherNight } from '../reports/night/gather.ts';
import { noteReportShown } from '../reports/seen.ts';
import { readStatus } from '../reports/status.ts';
import { readFinalization, teamStatus } from '../reports/teams.ts';
import { readHistory, traceTimeline } from '../reports/timeline.ts';
import { redactError } from '../store/redaction.ts';
import { DroverError, messageOf } from '../system/errors.ts';
import { parseDuration } from '../system/read-duration.ts';
import { serveAssets } from './assets.ts';
import { body } from './body.ts';
import { feed, readNews, type Wanted } from './feed.ts';
import { type Access, guardOrigin, guardToken } from './guard.ts';
import { emptyPage, errorPage, reportPage, wantsPage } from './pages.ts';
import { serveTeams } from './team-routes.ts';
import { serveTickets } from './tickets.ts';

const MAX_BODY_BYTES = 64 * 1024;

const STATUSES = { usage: 400, refused: 409, timeout: 504, notFound: 500, failed: 500 } as const;

const HEADERS = {
  'Content-Security-Policy': "default-src 'none'; frame-ancestors 'none'",
  'Cache-Control': 'no-store',
  'Referrer-Policy': 'same-origin',
  'X-Content-Type-Options': 'nosniff',
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Resource-Policy': 'same-origin',
};

const messageBody = z.object({ text: z.string() });
const answerBody = z
  .object({ dialog: z.string(), label: z.string().optional(), text: z.string().optional() })
  .refine(({ label, text }) => (label ?? text) !== undefined, {
    path: ['label'],
    message: 'give a label, text or both',
  });

/** Every route is described in docs/web.md. */
export function buildApp(ctx: Context, access: Access, demo = false): Hono {
  const app = new Hono();
  app.use((c, next) => {
    for (const [name, value] of Object.entries(HEADERS)) c.header(name, value);
    return next();
  });
  app.use(guardOrigin(access));
  serveAssets(app);
  app.use(guardToken(access, demo));
  app.use(
    bodyLimit({ maxSize: MAX_BODY_BYTES, onError: (c) => c.json({ error: 'the request is larger than 64 KB.' }, 413) }),
  );
  serveTickets(app);

  app.get('/', (c) => emptyPage(c, demo));
  app.get('/report', async (c) => {
    const night = await gatherNight(ctx, period(c.req));
    await noteReportShown(ctx, night);
    return reportPage(c, demo ? { ...night, needs: night.needs.map((need) => ({ ...need, command: '' })) } : night);
  });
  app.get('/metrics', async (c) =>
    c.body(await readMetrics(ctx), 200, { 'Content-Type': 'text/plain; version=0.0.4; charset=utf-8' }),
  );
  app.get('/api/status', async (c) => c.json(await readStatus(ctx)));
  app.get('/api/herd', async (c) => c.json(await readHerd(ctx)));
  app.get('/api/timeline', async (c) =>
    sendPieces(c, jsonInPieces(traceTimeline(await readHistory(ctx, period(c.req))), 'lanes')),
  );
  app.get('/api/report', async (c) => sendPieces(c, jsonInPieces(await gatherNight(ctx, period(c.req)), 'agents')));
  app.get('/api/events', (c) => {
    const asked = wanted(c.req);
    return streamSSE(c, (stream) => feed(ctx, stream, asked));
  });
  app.get('/api/news', async (c) => c.json(await readNews(ctx, wanted(c.req), c.req.query('had'))));
  app.get('/api/teams/:team', async (c) => c.json(await teamStatus(ctx, c.req.param('team'))));
  app.get('/api/teams/:team/report', async (c) => c.json(await readFinalization(ctx, c.req.param('team'))));
  serveTeams(app, ctx);
  app.get('/api/agents/:name/screen', async (c) => c.json(await readScreen(ctx, c.req.param('name'))));
  app.get('/api/agents/:name/dialog', async (c) => c.json(await readDialog(ctx, c.req.param('name'))));
  app.get('/api/agents/:name/messages', async (c) =>
    c.json((await readInbox(ctx, c.req.param('name'), { last: count(c.req) })).map(viewMessage)),
  );
  app.post('/api/agents/:name/messages', async (c) => {
    const { text } = await body(c.req, messageBody);
    const [message] = await sendMessages(ctx, [c.req.param('name')], text);
    return c.json({ id: message?.id, status: message?.status }, 202);
  });
  app.post('/api/agents/:name/answer', async (c) => {
    const { dialog, ...reply } = await body(c.req, answerBody);
    const name = c.req.param('name');
    return c.json({ name, ...(await answerDialog(ctx, name, reply, { id: dialog })) });
  });

  app.notFound((c) =>
    wantsPage(c) ? errorPage(c, 404, 'there is no such page.') : c.json({ error: 'there is no such route.' }, 404),
  );
  app.onError(async (thrown, c) => {
    const error = await redactError(ctx.db, thrown);
    const known = error instanceof DroverError ? error : null;
    const status = STATUSES[known?.kind ?? 'failed'];
    if (wantsPage(c)) return errorPage(c, status, messageOf(error));
    return c.json({ error: messageOf(error), hints: known?.hints ?? [] }, status);
  });
  return app;
}

/** No faster than it is read. */
function sendPieces(c: Exchange, json: Iterable<string>): Response {
  c.header('Content-Type', 'application/json');
  return stream(c, async (reply) => {
    for (const piece of json) {
      if (reply.aborted) return;
      await reply.write(piece);
    }
  });
}

function period(request: HonoRequest): number {
  const since = request.query('since');
  return since === undefined ? DEFAULT_PERIOD_MS : parseDuration(since, 'since');
}

function wanted(request: HonoRequest): Wanted {
  return { periodMs: period(request), agent: request.query('agent') };
}

function count(request: HonoRequest): number {
  const last = request.query('last') ?? '100';
  if (/^[1-9]\d{0,8}$/.test(last)) return Number(last);
  throw new DroverError('usage', `last takes a number above 0, not ${JSON.stringify(last)}.`);
}
