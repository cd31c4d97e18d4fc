import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import type { Context } from '../agents/context.ts';
import { keepSecret } from '../agents/sandbox/secrets.ts';
import { DroverError, hasCode, messageOf } from '../system/errors.ts';
import { obtainToken } from './guard.ts';
import { buildApp } from './routes.ts';

export interface WebOptions {
  port?: number;
  tokenFile?: string;
  allowHost?: string[];
  /** It serves the demo's own home, which no command of a person's would reach. */
  demo?: boolean;
}

const DEFAULT_PORT = 7420;

/** Serves until SIGINT or SIGTERM. `announce` is given the address, with the token in it. */
export async function serveDashboard(
  ctx: Context,
  options: WebOptions,
  announce: (url: string) => void,
): Promise<void> {
  const token = obtainToken(options.tokenFile);
  // With the token, a sandboxed agent could answer dialogs.
  if (options.tokenFile !== undefined) keepSecret(ctx.home, options.tokenFile);
  const server = createServer(
    getRequestListener(buildApp(ctx, { token, hosts: options.allowHost ?? [] }, options.demo).fetch),
  );
  try {
    await listen(server, options.port ?? DEFAULT_PORT);
  } catch (error) {
    const taken = hasCode(error, 'EADDRINUSE');
    const why = taken ? `port ${options.port} is in use.` : `cannot listen: ${messageOf(error)}`;
    if (taken && options.port === undefined) await listen(server, 0);
    else throw new DroverError('failed', why, 'Take any free port: drover web --port 0');
  }
  const ended = Promise.race(['SIGINT', 'SIGTERM'].map((signal) => once(process, signal)));
  announce(`http://127.0.0.1:${(server.address() as AddressInfo).port}/?token=${token}`);
  await ended;
  server.close().closeAllConnections();
  await once(server, 'close');
}

async function listen(server: Server, port: number): Promise<void> {
  await once(server.listen(port, '127.0.0.1'), 'listening');
}
