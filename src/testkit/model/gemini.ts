import type { ServerResponse } from 'node:http';
import { callPart, type Part, textOf, withoutReminders } from './conversation.ts';
import type { Failure, ModelRequest, Say, ToolCall } from './script.ts';
import { type Call, openEvents, type Received, sendJson, streamText, TOKENS, type Wire } from './wire.ts';

interface Piece {
  text?: string;
  functionCall?: { name: string; args: Record<string, unknown> };
  functionResponse?: { response: { output?: string; error?: string } };
}

interface Body {
  systemInstruction?: { parts: Piece[] };
  tools?: { functionDeclarations?: { name: string }[] }[];
  contents: { role: 'user' | 'model'; parts: Piece[] }[];
  generationConfig?: { responseMimeType?: string };
}

const PATH = /\/models\/([^/:]+):(?:streamGenerateContent|generateContent)$/;

/** The Gemini API, as Gemini CLI uses it. */
export const gemini: Wire<Body> = { path: PATH, read, aside, answer, fail, cap };

const REMINDER = /<(session_context|hook_context)>[\s\S]*?<\/\1>/g;

/** One object that satisfies each of the program's own questions: which model to use, and who speaks next. */
const VERDICT = {
  reasoning: 'Scripted.',
  complexity_reasoning: 'Scripted.',
  complexity_score: 1,
  model_choice: 'flash',
  next_speaker: 'user',
};

const ERRORS: Record<Failure, [code: number, status: string, message: string]> = {
  overloaded: [503, 'UNAVAILABLE', 'The model is overloaded.'],
  server: [500, 'INTERNAL', 'An internal error has occurred.'],
  auth: [401, 'UNAUTHENTICATED', 'Request had invalid authentication credentials.'],
  credit: [403, 'PERMISSION_DENIED', 'This API method requires billing to be enabled.'],
  request: [400, 'INVALID_ARGUMENT', 'The script refused this request.'],
  context: [400, 'INVALID_ARGUMENT', 'The input token count exceeds the maximum number of tokens allowed.'],
};

function read({ path, body }: Call<Body>): Received {
  const parts = body.contents.flatMap(({ role, parts }) => parts.flatMap((piece) => readPiece(role, piece)));
  return {
    parts: [{ role: 'system', text: textOf(body.systemInstruction?.parts) }, ...parts],
    conversation: null,
    model: PATH.exec(path)?.[1] ?? '',
    tools: (body.tools ?? []).flatMap((tool) => tool.functionDeclarations ?? []).map((tool) => tool.name),
  };
}

function readPiece(role: 'user' | 'model', { text = '', functionCall, functionResponse }: Piece): Part[] {
  if (functionCall) return [callPart(functionCall.name, functionCall.args)];
  if (functionResponse) {
    const { output, error } = functionResponse.response;
    return [{ role: 'tool', text: output ?? error ?? '' }];
  }
  return role === 'model' ? [{ role: 'assistant', text }] : withoutReminders(role, text, REMINDER);
}

function aside(_request: ModelRequest, call: Call<Body>): Say | null {
  if (isStreamed(call)) return null;
  const wantsJson = call.body.generationConfig?.responseMimeType === 'application/json';
  return { kind: 'say', text: wantsJson ? JSON.stringify(VERDICT) : 'Scripted work' };
}

async function answer(response: ServerResponse, reply: Say | ToolCall, call: Call<Body>): Promise<void> {
  const whole =
    reply.kind === 'call' ? { functionCall: { name: reply.tool, args: reply.input } } : { text: reply.text };
  if (!isStreamed(call)) return sendJson(response, 200, chunk(whole, 'STOP'));
  const send = openEvents(response);
  if (reply.kind === 'say') await streamText(response, reply, (text) => send(chunk({ text })));
  send(chunk(reply.kind === 'say' ? { text: '' } : whole, 'STOP'));
  response.end();
}

function chunk(piece: object, finishReason?: 'STOP'): Record<string, unknown> {
  return {
    candidates: [{ index: 0, content: { role: 'model', parts: [piece] }, finishReason }],
    usageMetadata: {
      promptTokenCount: TOKENS.input,
      cachedContentTokenCount: TOKENS.cached,
      candidatesTokenCount: TOKENS.output,
      totalTokenCount: TOKENS.total,
    },
  };
}

function isStreamed({ path }: Call<Body>): boolean {
  return path.endsWith(':streamGenerateContent');
}

function fail(response: ServerResponse, error: Failure, message?: string): void {
  const [code, status, usual] = ERRORS[error];
  sendJson(response, code, { error: { code, status, message: message ?? usual } });
}

/** The daily quota. It names no reset time. */
function cap(response: ServerResponse): void {
  const violations = [{ quotaId: 'GenerateRequestsPerDayPerProjectPerModel' }];
  const details = [{ '@type': 'type.googleapis.com/google.rpc.QuotaFailure', violations }];
  const error = { code: 429, status: 'RESOURCE_EXHAUSTED', message: 'You exceeded your current quota.', details };
  sendJson(response, 429, { error });
}
