import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { type Content, callPart, type Part, SUMMARY, textOf, withoutReminders } from './conversation.ts';
import { sendOpenaiError, sendUsageLimit } from './openai-errors.ts';
import type { ModelRequest, Say, ToolCall } from './script.ts';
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

interface Message {
  role: 'system' | 'developer' | 'user' | 'assistant' | 'tool';
  content: Content;
  tool_calls?: { function: { name: string; arguments: string } }[];
}

interface Body {
  model: string;
  stream?: boolean;
  tools?: { function?: { name: string } }[];
  messages: Message[];
}

/** The OpenAI Chat Completions API, as Copilot, Grok and OpenCode use it. */
export const openaiChat: Wire<Body> = { path: /\/chat\/completions$/, read, aside, answer, fail: sendOpenaiError, cap };

const REMINDER =
  /<(system[-_]reminder|system_notification|current_datetime|user_info|rules|git_status)>[\s\S]*?<\/\1>/g;
/** Grok wraps what the user wrote. */
const QUERY_TAG = /<\/?user_query>/g;

function read(call: Call<Body>): Received {
  const { messages, model, tools = [] } = call.body;
  return {
    parts: messages.flatMap(readMessage),
    conversation: header(call, 'x-grok-session-id') ?? header(call, 'x-session-id'),
    model,
    tools: tools.flatMap((tool) => tool.function?.name ?? []),
  };
}

function readMessage({ role, content, tool_calls: calls = [] }: Message): Part[] {
  const text = textOf(content);
  switch (role) {
    case 'user':
      return withoutReminders(role, text.replace(QUERY_TAG, ''), REMINDER);
    case 'tool':
      return [{ role, text }];
    case 'assistant':
      return [
        { role, text },
        ...calls.map((call) => callPart(call.function.name, JSON.parse(call.function.arguments))),
      ];
    default:
      return [{ role: 'system', text }];
  }
}

function aside({ tools }: ModelRequest, call: Call<Body>): Say | ToolCall | null {
  const text = 'Scripted work';
  if (tools[0] === 'session_title') return { kind: 'call', tool: tools[0], input: { session_title: text } };
  const purpose = header(call, 'x-interaction-type') ?? header(call, 'x-grok-req-id');
  if (purpose?.includes('compact')) return { kind: 'say', text: `<summary>${SUMMARY}</summary>` };
  // Grok's one-line recaps carry the turn's tools, but not its number.
  const outsideTurn = header(call, 'x-grok-session-id') !== null && !header(call, 'x-grok-turn-idx');
  return tools.length === 0 || outsideTurn ? { kind: 'say', text } : null;
}

async function answer(response: ServerResponse, reply: Say | ToolCall, { body }: Call<Body>): Promise<void> {
  const id = randomUUID().replaceAll('-', '');
  const head = { id: `chatcmpl-${id}`, created: Math.floor(Date.now() / 1000), model: body.model };
  const usage = {
    prompt_tokens: TOKENS.input,
    prompt_tokens_details: { cached_tokens: TOKENS.cached },
    completion_tokens: TOKENS.output,
    total_tokens: TOKENS.total,
  };
  const finish_reason = reply.kind === 'call' ? 'tool_calls' : 'stop';
  if (!body.stream) {
    const filling = reply.kind === 'call' ? callFields(id, reply) : { content: await streamText(response, reply) };
    const choice = { index: 0, message: { role: 'assistant', content: null, ...filling }, finish_reason };
    return sendJson(response, 200, { ...head, object: 'chat.completion', choices: [choice], usage });
  }

  const send = openEvents(response);
  const chunk = { ...head, object: 'chat.completion.chunk' };
  const add = (delta: object): void => send({ ...chunk, choices: [{ index: 0, delta, finish_reason: null }] });
  add({ role: 'assistant', content: '' });
  if (reply.kind === 'call') add(callFields(id, reply));
  else await streamText(response, reply, (content) => add({ content }));
  send({ ...chunk, choices: [{ index: 0, delta: {}, finish_reason }], usage });
  response.end('data: [DONE]\n\n');
}

function callFields(id: string, { tool, input }: ToolCall): object {
  const called = { name: tool, arguments: JSON.stringify(input) };
  return { tool_calls: [{ index: 0, id: `call_${id}`, type: 'function', function: called }] };
}

function cap(response: ServerResponse, resetsAt: number): void {
  sendUsageLimit(response, resetsAt, { 'retry-after': String(secondsUntil(resetsAt)) });
}
