import type { ServerResponse } from 'node:http';
import type { Failure } from './script.ts';
import { sendJson } from './wire.ts';

/** Both OpenAI formats report errors alike. */
const ERRORS: Record<Failure, [status: number, type: string, code: string, message: string]> = {
  overloaded: [503, 'server_error', 'server_is_overloaded', 'The server is overloaded.'],
  server: [500, 'server_error', 'server_error', 'The server had an error.'],
  auth: [401, 'invalid_request_error', 'invalid_api_key', 'Incorrect API key provided.'],
  credit: [429, 'insufficient_quota', 'insufficient_quota', 'You exceeded your current quota.'],
  request: [400, 'invalid_request_error', 'invalid_request_error', 'The script refused this request.'],
  context: [400, 'invalid_request_error', 'context_length_exceeded', 'Your input exceeds the context window.'],
};

export function openaiError(failure: Failure): { type: string; code: string; message: string } {
  const [, type, code, message] = ERRORS[failure];
  return { type, code, message };
}

export function sendOpenaiError(response: ServerResponse, failure: Failure, message?: string): void {
  sendJson(response, ERRORS[failure][0], { error: { ...openaiError(failure), ...(message && { message }) } });
}

export function sendUsageLimit(response: ServerResponse, resetsAt: number, headers: Record<string, string>): void {
  const type = 'usage_limit_reached';
  const message = 'The usage limit has been reached';
  const error = { type, code: type, message, plan_type: 'plus', resets_at: Math.ceil(resetsAt / 1000) };
  sendJson(response, 429, { error }, headers);
}
