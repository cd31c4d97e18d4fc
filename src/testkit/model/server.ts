import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { messageOf } from '../../system/errors.ts';
import { anthropic } from './anthropic.ts';
import { splitConversation } from './conversation.ts';
import { gemini } from './gemini.ts';
import { openaiChat } from './openai-chat.ts';
import { openaiResponses } from './openai-responses.ts';
import { quotaHeaders } from './quota.ts';
import type { ModelRequest, Reply, Script } from './script.ts';
import { mcpCall, shellCall } from './tools.ts';
import { type Call, sendJson, TOKENS, type Wire } from './wire.ts';

export interface ScriptedModel {
  /** `http://127.0.0.1:PORT`, with no path. */
  url: string;
  /** Every request that reached the script, in order of arrival. A retry is listed again. */
  requests: ModelRequest[];
  /** Every request that got a reply, and so used `TOKENS`. An `aside` is one that a program makes for itself. */
  answered: Answered[];
  /** Also cuts off the requests that are still open. */
  close(): Promise<void>;
}

export type Answered = ModelRequest & { aside: boolean };

const WIRES: readonly Wire[] = [anthropic, openaiResponses, openaiChat, gemini];

/** Serves `script` on a free loopback port, in every wire format at once. */
export async function startModel(script: Script): Promise<ScriptedModel> {
  const requests: ModelRequest[] = [];
  const answered: Answered[] = [];
  const recorded: Script = (request) => {
    requests.push(request);
    return script(request);
  };
  const server = createServer((incoming, response) => {
    serve(incoming, response, recorded, answered).catch(() => response.destroy());
  });
  // Closing an idle connection races with the program's next request on it.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    answered,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

async function serve(
  incoming: IncomingMessage,
  response: ServerResponse,
  script: Script,
  answered: Answered[],
): Promise<void> {
  const path = incoming.url?.split('?')[0] ?? '';
  if (path.endsWith('/count_tokens')) return sendJson(response, 200, { input_tokens: TOKENS.input });
  if (path.endsWith(':countTokens')) return sendJson(response, 200, { totalTokens: TOKENS.input });
  const wire = incoming.method === 'POST' ? WIRES.find((each) => each.path.test(path)) : undefined;
  if (!wire) return sendJson(response, 404, { error: { message: `The scripted model does not serve ${path}` } });

  const call: Call<unknown> = { path, headers: incoming.headers, body: null };
  try {
    call.body = await json(incoming);
    const { parts, ...rest } = wire.read(call);
    const request = { ...splitConversation(parts), ...rest };
    const aside = wire.aside(request, call);
    const reply = aside ?? (await script(request));
    if ('windows' in reply && reply.windows) response.setHeaders(quotaHeaders(reply.windows));
    const sent = inProgramsTerms(reply, request.tools);
    if (sent.kind === 'say' || sent.kind === 'call') answered.push({ ...request, aside: aside !== null });
    await send(wire, response, sent, call);
  } catch (error) {
    // No program retries a bad request, and each shows its message, so a broken script is seen at once.
    wire.fail(response, 'request', `The scripted model failed: ${messageOf(error)}`);
  }
}

type WireReply = Exclude<Reply, { kind: 'run' | 'mcp' }>;

function inProgramsTerms(reply: Reply, tools: readonly string[]): WireReply {
  if (reply.kind === 'run') return shellCall(reply, tools);
  return reply.kind === 'mcp' ? mcpCall(reply, tools) : reply;
}

async function send(wire: Wire, response: ServerResponse, reply: WireReply, call: Call<unknown>): Promise<void> {
  switch (reply.kind) {
    case 'say':
    case 'call':
      return wire.answer(response, reply, call);
    case 'fail':
      return wire.fail(response, reply.error);
    case 'cap':
      return wire.cap(response, reply.resetsAt);
    case 'hang':
      return;
  }
}
