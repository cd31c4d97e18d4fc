import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { type Content, callPart, type Part, SUMMARY, textOf, withoutReminders } from './conversation.ts';
import type { Failure, ModelRequest, Say, ToolCall } from './script.ts';
import {
  type Call,
  header,
  openEvents,
  type Received,
  secondsUntil,
  sendJson,
  streamText,
  TOKENS,
  type Wire,
} from './wire.ts';

type Block =
  | { type: 'text'; text: string }
  | { type: 'tool_use'; name: string; input: Record<string, unknown> }
  | { type: 'tool_result'; content: Content };

interface Body {
  model: string;
  stream?: boolean;
  system?: Content;
  tools?: { name: string }[];
  messages: { role: 'user' | 'assistant' | 'system'; content: string | Block[] }[];
}

/** The Anthropic Messages API, as Claude Code and the scripted agent use it. */
export const anthropic: Wire<Body> = { path: /\/messages$/, read, aside, answer, fail, cap };

const REMINDER = /<(system-reminder|local-command-\w+|command-(?:name|message|args))>[\s\S]*?<\/\1>/g;
const MID_TURN = /^The user sent a new message while you were working:\n([\s\S]*)\n\nThis is how Claude Code .*$/;
const PASTE_TAG = /<pasted_content[^>]*>\n?|\n?<\/pasted_content[^>]*>/g;
const FIVE_HOURS_S = 5 * 3600;

const ERRORS: Record<Failure, [status: number, type: string, message: string]> = {
  overloaded: [529, 'overloaded_error', 'Overloaded'],
  server: [500, 'api_error', 'Internal server error'],
  auth: [401, 'authentication_error', 'invalid x-api-key'],
  credit: [400, 'invalid_request_error', 'Your credit balance is too low.'],
  request: [400, 'invalid_request_error', 'The script refused this request.'],
  context: [400, 'invalid_request_error', 'prompt is too long: 2000000 tokens > 1000000 maximum'],
};

function read(call: Call<Body>): Received {
  const { system, messages, model, tools = [] } = call.body;
  const parts = messages.flatMap(({ role, content }) => {
    const blocks: Block[] = typeof content === 'string' ? [{ type: 'text', text: content }] : content;
    return blocks.flatMap((block) => readBlock(role, block));
  });
  return {
    parts: [{ role: 'system', text: textOf(system) }, ...parts],
    conversation: header(call, 'x-claude-code-session-id') ?? header(call, 'x-conversation-id'),
    model,
    tools: tools.map((tool) => tool.name),
  };
}

function readBlock(role: Body['messages'][number]['role'], block: Block): Part[] {
  switch (block.type) {
    case 'text':
      if (role !== 'user') return [{ role, text: block.text }];
      return withoutReminders(role, block.text.replace(MID_TURN, '$1').replace(PASTE_TAG, ''), REMINDER);
    case 'tool_use':
      return [callPart(block.name, block.input)];
    case 'tool_result':
      return withoutReminders('tool', textOf(block.content), REMINDER);
    default:
      return [];
  }
}

function aside({ newest, tools }: ModelRequest): Say | null {
  if (newest.startsWith('CRITICAL: Respond with TEXT ONLY')) {
    return { kind: 'say', text: `<summary>${SUMMARY}</summary>` };
  }
  if (newest.startsWith('[SUGGESTION MODE')) return { kind: 'say', text: 'carry on' };
  return tools.length === 0 ? { kind: 'say', text: '{"title":"Scripted work"}' } : null;
}

async function answer(response: ServerResponse, reply: Say | ToolCall, { body }: Call<Body>): Promise<void> {
  const id = randomUUID().replaceAll('-', '');
  const usage = {
    input_tokens: TOKENS.input - TOKENS.cached - TOKENS.cacheWrites,
    cache_read_input_tokens: TOKENS.cached,
    cache_creation_input_tokens: TOKENS.cacheWrites,
    output_tokens: TOKENS.output,
  };
  const message = { id: `msg_${id}`, type: 'message', role: 'assistant', model: body.model, usage };
  const ending = { stop_reason: reply.kind === 'call' ? 'tool_use' : 'end_turn', stop_sequence: null };
  const block =
    reply.kind === 'call'
      ? { type: 'tool_use', id: `toolu_${id}`, name: reply.tool, input: {} }
      : { type: 'text', text: '' };
  if (!body.stream) {
    const filling = reply.kind === 'call' ? { input: reply.input } : { text: await streamText(response, reply) };
    return sendJson(response, 200, { ...message, ...ending, content: [{ ...block, ...filling }] });
  }

  const send = openEvents(response);
  const add = (delta: object): void => send({ type: 'content_block_delta', index: 0, delta });
  send({ type: 'message_start', message: { ...message, content: [], stop_reason: null } });
  send({ type: 'content_block_start', index: 0, content_block: block });
  if (reply.kind === 'call') add({ type: 'input_json_delta', partial_json: JSON.stringify(reply.input) });
  else await streamText(response, reply, (text) => add({ type: 'text_delta', text }));
  send({ type: 'content_block_stop', index: 0 });
  send({ type: 'message_delta', delta: ending, usage });
  send({ type: 'message_stop' });
  response.end();
}

function fail(response: ServerResponse, error: Failure, message?: string): void {
  const [status, type, usual] = ERRORS[error];
  sendJson(response, status, { type: 'error', error: { type, message: message ?? usual } });
}

/** A reset more than five hours off can only be the weekly limit's, for which Claude Code opens a menu. */
function cap(response: ServerResponse, resetsAt: number): void {
  const wait = secondsUntil(resetsAt);
  const [claim, window] = wait > FIVE_HOURS_S ? ['seven_day', '7d'] : ['five_hour', '5h'];
  const reset = String(Math.ceil(resetsAt / 1000));
  const limits = {
    status: 'rejected',
    reset,
    'representative-claim': claim,
    [`${window}-status`]: 'rejected',
    [`${window}-reset`]: reset,
    [`${window}-utilization`]: '1.0',
  };
  const headers = Object.entries(limits).map(([name, value]) => [`anthropic-ratelimit-unified-${name}`, value]);
  const error = { type: 'rate_limit_error', message: "This account's rate limit has been reached." };
  sendJson(response, 429, { type: 'error', error }, { ...Object.fromEntries(headers), 'retry-after': String(wait) });
}
