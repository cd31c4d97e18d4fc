import { once } from 'node:events';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import type { CallToolResult } from '@modelcontextprotocol/sdk/types.js';
import { version } from '../../package.json';
import { findCaller } from '../agents/caller.ts';
import type { Context } from '../agents/context.ts';
import { permit } from '../agents/permit.ts';
import { MCP_SERVER } from '../providers/shared/launching.ts';
import { redactError } from '../store/redaction.ts';
import { describeError } from '../system/errors.ts';
import { tooLarge } from '../system/files.ts';
import { invocationOf, type Tool } from './tool.ts';
import { TOOLS } from './tools.ts';

const MAX_REQUEST_BYTES = 10 * 1024 * 1024;

const INSTRUCTIONS =
  'drover supervises coding agents and carries their mail. Each tool is the drover command of the same name: task_done is `drover task done`. When a message or an error tells you to run a drover command, you can call its tool instead.';

/** Serves the tools on standard input and output, as `ctx.caller`, until the input ends. */
export async function serveMcp(ctx: Context): Promise<void> {
  const server = new McpServer({ name: MCP_SERVER, version }, { instructions: INSTRUCTIONS });
  const running = new Set<Promise<CallToolResult>>();
  for (const tool of TOOLS) {
    const { description, input: inputSchema, readOnly: readOnlyHint } = tool;
    const annotations = { readOnlyHint, destructiveHint: false, openWorldHint: false };
    server.registerTool(tool.name, { description, inputSchema, annotations }, (input: never) => {
      const call = callTool(ctx, tool, input).finally(() => running.delete(call));
      running.add(call);
      return call;
    });
  }
  const ended = once(process.stdin, 'end').then(() => 'ended');
  // The transport closes by itself only when a message is past its limit.
  const closed = new Promise((resolve) => {
    server.server.onclose = () => resolve('closed');
  });
  process.stdout.on('error', () => process.exit());
  await server.connect(new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize: MAX_REQUEST_BYTES }));
  const how = await Promise.race([ended, closed]);
  // A call that was read just before the end still gets its store and its answer.
  do {
    await Promise.all(running);
    await new Promise(setImmediate);
  } while (running.size > 0);
  await server.close();
  if (how === 'closed') throw tooLarge('request from standard input', MAX_REQUEST_BYTES);
}

/** A refusal is a result, not a protocol error, so that the model reads its next step. */
async function callTool(server: Context, tool: Tool, input: never): Promise<CallToolResult> {
  try {
    // Asked each time, since the program that runs this server may have been adopted since the last call.
    const ctx = server.as(await findCaller(server));
    await permit(ctx.db, ctx.caller, invocationOf(tool, input));
    const result = await tool.run(ctx, input);
    return { content: [{ type: 'text', text: typeof result === 'string' ? result : JSON.stringify(result) }] };
  } catch (error) {
    return { content: [{ type: 'text', text: describeError(await redactError(server.db, error)) }], isError: true };
  }
}
