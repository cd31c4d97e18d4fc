import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Part } from './conversation.ts';
import type { Failure, ModelRequest, Say, ToolCall } from './script.ts';

export interface Call<Body> {
  path: string;
  headers: IncomingHttpHeaders;
  body: Body;
}

/** A request with its wire format taken off. */
export type Received = Pick<ModelRequest, 'conversation' | 'model' | 'tools'> & { parts: Part[] };

/** One model API. */
export interface Wire<Body = unknown> {
  path: RegExp;
  read(call: Call<Body>): Received;
  /** The answer to a request that the program makes for itself, such as for a title; null for a real turn. */
  aside(request: ModelRequest, call: Call<Body>): Say | ToolCall | null;
  answer(response: ServerResponse, reply: Say | ToolCall, call: Call<Body>): Promise<void>;
  /** `message` replaces the API's usual wording. */
  fail(response: ServerResponse, error: Failure, message?: string): void;
  cap(response: ServerResponse, resetsAt: number): void;
}

/** Small and fixed, so that no program decides to compact. `cached` and `cacheWrites` are parts of `input`. */
export const TOKENS = { input: 1000, cached: 600, cacheWrites: 100, output: 10, total: 1010 } as const;

const LINE_EVERY_MS = 500;

export function sendJson(
  response: ServerResponse,
  status: number,
  body: object,
  headers: Record<string, string> = {},
): void {
  response.writeHead(status, { 'content-type': 'application/json', ...headers });
  response.end(JSON.stringify(body));
}

/** Starts a stream of server-sent events. An event is named after its `type`, if it has one. */
export function openEvents(response: ServerResponse): (event: Record<string, unknown>) => void {
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  return (event) => {
    response.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`);
  };
}

/** Hands the reply's text to `write` piece by piece, and returns all of it. */
export async function streamText(
  response: ServerResponse,
  reply: Say,
  write: (piece: string) => void = () => {},
): Promise<string> {
  let whole = reply.text;
  write(reply.text);
  if (!reply.until) return whole;
  const settled = Promise.allSettled([reply.until]);
  for (let line = 1; ; line++) {
    if ((await Promise.race([settled, sleep(LINE_EVERY_MS)])) || response.destroyed) return whole;
    const piece = `\n\nLine ${line} of a long answer.`;
    whole += piece;
    write(piece);
  }
}

export function secondsUntil(instant: number): number {
  return Math.max(1, Math.ceil((instant - Date.now()) / 1000));
}

export function header(call: Call<unknown>, name: string): string | null {
  const value = call.headers[name];
  return typeof value === 'string' ? value : null;
}
