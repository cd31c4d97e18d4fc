import type { ScriptedWindows } from './quota.ts';

/** Decides what the model does next. The same script drives every agent program. */
export type Script = (request: ModelRequest) => Answer | Promise<Answer>;

/** With `windows`, the reply's headers say how much of a subscription is used. */
type Answer = Reply & { windows?: ScriptedWindows };

export interface Entry {
  role: 'user' | 'assistant' | 'tool';
  /** For a tool call, the shell command, or else the tool's name and its input as JSON. */
  text: string;
}

export interface ModelRequest {
  /** All standing instructions, and the reminders that the program or a hook added to the conversation. */
  system: string;
  /** The conversation up to the last thing the model said or called. `input` and `toolResult` come after it. */
  history: Entry[];
  /** The user's text since then; "" if none. A message whose turn failed is still part of it. */
  input: string;
  /** The last message of `input`. */
  newest: string;
  /** The output of the tool call just made. */
  toolResult: string | null;
  /** Null where the program does not send its id. */
  conversation: string | null;
  model: string;
  tools: string[];
}

export const FAILURES = ['overloaded', 'server', 'auth', 'credit', 'request', 'context'] as const;
export type Failure = (typeof FAILURES)[number];

/** With `until`, a numbered line follows `text` twice a second until that promise settles. */
export type Say = { kind: 'say'; text: string; until?: Promise<unknown> };

/** A string `input` is for a tool that takes free text. */
export type ToolCall = { kind: 'call'; tool: string; input: Record<string, unknown> | string };

export type Reply =
  | Say
  | ToolCall
  /** With `escalate`, a program that sandboxes its commands asks to run this one outside. */
  | { kind: 'run'; command: string; background?: boolean; escalate?: boolean }
  /** One of drover's own MCP tools. */
  | { kind: 'mcp'; tool: string; input: Record<string, unknown> }
  | { kind: 'fail'; error: Failure }
  /** `resetsAt` is in epoch milliseconds. */
  | { kind: 'cap'; resetsAt: number }
  /** Not one byte, until the program gives up or the server closes. */
  | { kind: 'hang' };
