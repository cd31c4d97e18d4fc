import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { type Content, callPart, type Part, SUMMARY, textOf, withoutReminders } from './conversation.ts';
import { openaiError, sendOpenaiError, sendUsageLimit } from './openai-errors.ts';
import type { Failure, ModelRequest, Say, ToolCall } from './script.ts';
import { commandInCode } from './tools.ts';
import { type Call, header, openEvents, type Received, streamText, TOKENS, type Wire } from './wire.ts';

/** With `tools`, it is a namespace. */
interface Tool {
  type: string;
  name?: string;
  tools?: Tool[];
}

type Item =
  | { type?: 'message'; role: 'user' | 'assistant' | 'developer' | 'system'; content: Content }
  | { type: 'function_call'; name: string; arguments: string }
  | { type: 'custom_tool_call'; input: string }
  | { type: 'function_call_output' | 'custom_tool_call_output'; output: Content };

interface Body {
  model: string;
  instructions?: string;
  tools?: Tool[];
  /** Newer models get their tools in an item. */
  input: (Item & { tools?: Tool[] })[];
  text?: { format?: object };
}

/** The OpenAI Responses API, as Codex uses it: always streamed. */
export const openaiResponses: Wire<Body> = { path: /\/responses$/, read, aside, answer, fail, cap };

const REMINDER =
  /^# AGENTS\.md instructions[\s\S]*<\/INSTRUCTIONS>|<(environment_context|turn_aborted|recommended_plugins)>[\s\S]*?<\/\1>/g;

function read(call: Call<Body>): Received {
  const { instructions = '', input, model } = call.body;
  return {
    parts: [{ role: 'system', text: instructions }, ...input.flatMap(readItem)],
    conversation: header(call, 'thread-id') ?? header(call, 'session-id'),
    model,
    tools: toolsOf(call.body)
      .flatMap((tool) => tool.tools ?? tool)
      .map((tool) => tool.name ?? tool.type),
  };
}

function toolsOf({ tools = [], input }: Body): Tool[] {
  return [...tools, ...input.flatMap((item) => item.tools ?? [])];
}

function readItem(item: Item): Part[] {
  switch (item.type) {
    case undefined:
    case 'message':
      if (item.role === 'user') return withoutReminders('user', textOf(item.content), REMINDER);
      return [{ role: item.role === 'assistant' ? 'assistant' : 'system', text: textOf(item.content) }];
    case 'function_call':
      return [callPart(item.name, JSON.parse(item.arguments))];
    case 'custom_tool_call':
      return [{ role: 'assistant', text: commandInCode(item.input) ?? item.input }];
    case 'function_call_output':
    case 'custom_tool_call_output':
      return [{ role: 'tool', text: textOf(item.output) }];
    default:
      return [];
  }
}

function aside({ tools }: ModelRequest, call: Call<Body>): Say | null {
  const purpose: { request_kind?: string } = JSON.parse(header(call, 'x-codex-turn-metadata') ?? '{}');
  if (purpose.request_kind === 'compaction') return { kind: 'say', text: SUMMARY };
  return call.body.text?.format || tools.length === 0 ? { kind: 'say', text: '{"title":"Scripted work"}' } : null;
}

async function answer(response: ServerResponse, reply: Say | ToolCall, { body }: Call<Body>): Promise<void> {
  const id = randomUUID().replaceAll('-', '');
  const send = openEvents(response);
  send({ type: 'response.created', response: { id: `resp_${id}`, status: 'in_progress' } });

  let item: object =
    reply.kind === 'call'
      ? callItem(id, reply, body)
      : { type: 'message', id: `msg_${id}`, role: 'assistant', content: [] };
  send({ type: 'response.output_item.added', output_index: 0, item });
  if (reply.kind === 'say') {
    const text = await streamText(response, reply, (delta) =>
      send({ type: 'response.output_text.delta', item_id: `msg_${id}`, output_index: 0, content_index: 0, delta }),
    );
    item = { ...item, content: [{ type: 'output_text', text }] };
  }
  send({ type: 'response.output_item.done', output_index: 0, item });

  const usage = {
    input_tokens: TOKENS.input,
    input_tokens_details: { cached_tokens: TOKENS.cached },
    output_tokens: TOKENS.output,
    total_tokens: TOKENS.total,
  };
  send({ type: 'response.completed', response: { id: `resp_${id}`, status: 'completed', output: [item], usage } });
  response.end();
}

function callItem(id: string, { tool, input }: ToolCall, body: Body): object {
  const namespace = toolsOf(body).find((group) => group.tools?.some(({ name }) => name === tool))?.name;
  const call = { id: `fc_${id}`, call_id: `call_${id}`, name: tool, namespace };
  return typeof input === 'string'
    ? { ...call, type: 'custom_tool_call', input }
    : { ...call, type: 'function_call', arguments: JSON.stringify(input) };
}

function fail(response: ServerResponse, error: Failure, message?: string): void {
  if (error !== 'context') {
    sendOpenaiError(response, error, message);
    return;
  }
  // Codex knows an overflow only as a failed stream.
  openEvents(response)({ type: 'response.failed', response: { status: 'failed', error: openaiError(error) } });
  response.end();
}

function cap(response: ServerResponse, resetsAt: number): void {
  sendUsageLimit(response, resetsAt, {
    'x-codex-primary-used-percent': '100',
    'x-codex-primary-window-minutes': '300',
    'x-codex-primary-reset-at': String(Math.ceil(resetsAt / 1000)),
  });
}
