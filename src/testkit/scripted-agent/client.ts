import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { json } from 'node:stream/consumers';
import type { Options } from './options.ts';
import type { Row, Used } from './transcript.ts';

export type Answer = { used?: Used } & (
  | { type: 'assistant' | 'error' | 'cap'; text: string }
  | { type: 'call'; command: string; background: boolean }
);

interface StreamEvent {
  type: string;
  message?: { model: string; usage: Record<string, number> };
  content_block?: { name?: string };
  delta?: { text?: string; partial_json?: string };
}

/** Asks the scripted model for its next step, over the Anthropic Messages API. `onText` gets the reply so far. */
export async function askModel(
  options: Options,
  rows: readonly Row[],
  signal: AbortSignal,
  onText: (text: string) => void,
): Promise<Answer> {
  const outgoing = request(`${options.modelUrl}/v1/messages`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'x-conversation-id': options.conversation },
    agent: false,
    signal,
  });
  outgoing.end(
    JSON.stringify({
      model: options.model,
      stream: true,
      system: `You are a scripted agent working in ${process.cwd()}.\n\n${options.role}`,
      tools: [{ name: 'Bash' }],
      messages: rows.flatMap(toMessage),
    }),
  );
  const [response] = (await once(outgoing, 'response')) as [IncomingMessage];
  // From here on, a broken connection is reported by the response.
  outgoing.on('error', () => {});
  return response.statusCode === 200 ? readStream(response, onText) : readRefusal(response);
}

function toMessage({ type, text }: Row): object[] {
  switch (type) {
    case 'user':
    case 'assistant':
      return [{ role: type, content: text }];
    case 'call':
      return [{ role: 'assistant', content: [{ type: 'tool_use', name: 'Bash', input: { command: text } }] }];
    case 'result':
      return [{ role: 'user', content: [{ type: 'tool_result', content: text }] }];
    default:
      return [];
  }
}

async function readStream(response: IncomingMessage, onText: (text: string) => void): Promise<Answer> {
  let tool: string | undefined;
  let used: Used | undefined;
  let text = '';
  let unfinished = '';
  for await (const chunk of response.setEncoding('utf8')) {
    const lines = (unfinished + chunk).split('\n');
    unfinished = lines.pop() ?? '';
    for (const line of lines.filter((each) => each.startsWith('data: '))) {
      const event: StreamEvent = JSON.parse(line.slice('data: '.length));
      used ??= event.message && usedBy(event.message);
      tool ??= event.content_block?.name;
      text += event.delta?.text ?? event.delta?.partial_json ?? '';
    }
    if (!tool) onText(text);
  }
  if (!tool) return { type: 'assistant', text, used };
  if (tool !== 'Bash') return { type: 'error', text: `Error 400: there is no tool named ${tool}`, used };
  const input: { command: string; run_in_background?: boolean } = JSON.parse(text);
  return { type: 'call', command: input.command, background: input.run_in_background === true, used };
}

function usedBy({ model, usage }: NonNullable<StreamEvent['message']>): Used {
  const { input_tokens: fresh = 0, output_tokens: output = 0 } = usage;
  const { cache_read_input_tokens: cached = 0, cache_creation_input_tokens: cacheWrites = 0 } = usage;
  return { model, input: fresh + cached + cacheWrites, cached, cacheWrites, output };
}

async function readRefusal(response: IncomingMessage): Promise<Answer> {
  const { error } = (await json(response)) as { error: { message: string } };
  const reset = Number(response.headers['anthropic-ratelimit-unified-reset']);
  if (!reset) return { type: 'error', text: `Error ${response.statusCode}: ${error.message}` };
  // The form that Claude Code once used, and the only one that gives an instant to the second.
  return { type: 'cap', text: `Usage limit reached|${reset}` };
}
