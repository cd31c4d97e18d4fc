import { MCP_SERVER } from '../../providers/shared/launching.ts';
import type { Reply } from './script.ts';
import type { ToolCall } from './wire.ts';

/** The call that reaches one of drover's MCP tools, in the way of whichever program offers `tools`. */
export function mcpCall({ tool, input }: Extract<Reply, { kind: 'mcp' }>, tools: readonly string[]): ToolCall {
  const call = (name: string, given: ToolCall['input'] = input): ToolCall => ({
    kind: 'call',
    tool: name,
    input: given,
  });
  const long = `mcp__${MCP_SERVER}__${tool}`;
  const listed = [long, `${MCP_SERVER}-${tool}`, `${MCP_SERVER}_${tool}`].find((name) => tools.includes(name));
  if (listed) return call(listed);
  // Claude Code lists a server's tools only once they are searched for, but runs them regardless.
  if (tools.includes('ToolSearch')) return call(long);
  // Grok.
  if (tools.includes('use_tool')) return call('use_tool', { tool_name: `${MCP_SERVER}__${tool}`, tool_input: input });
  // Codex, with a model whose only tool runs JavaScript.
  if (tools.includes('exec')) {
    const code = `for (const part of (await tools.${long}(${JSON.stringify(input)})).content) text(part.text);`;
    return call('exec', `// @exec: {"yield_time_ms": 600000}\n${code}`);
  }
  throw new Error(`expected drover's MCP tool ${tool}, but the program offers ${tools.join(', ')}`);
}
