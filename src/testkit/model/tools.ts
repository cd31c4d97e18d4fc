import { MCP_SERVER } from '../../providers/shared/launching.ts';
import { shellQuote } from '../../system/shell.ts';
import type { Reply, ToolCall } from './script.ts';

// Each program names its tools, and their fields, in its own way.

type Run = Extract<Reply, { kind: 'run' }>;

const description = 'Run a scripted command';
const PATIENCE_MS = 600_000;

/** The input of each program's shell tool, by the tool's name. */
const SHELL_TOOLS: Record<string, (run: Run) => ToolCall['input']> = {
  // Claude Code and the scripted agent.
  Bash: ({ command, background = false }) => ({
    command,
    description,
    timeout: PATIENCE_MS,
    run_in_background: background,
  }),
  // Codex, with a model that is given the tool itself.
  exec_command: codexInput,
  // Codex, with a model whose only tool runs JavaScript.
  exec: codexCode,
  // Copilot and OpenCode. Each ignores the other's fields, and OpenCode has no background.
  bash: ({ command, background }) => ({
    command,
    description,
    timeout: PATIENCE_MS,
    ...(background ? { mode: 'async' } : { initial_wait: PATIENCE_MS / 1000 }),
  }),
  // Grok.
  run_terminal_command: ({ command, background = false }) => ({ command, description, background }),
  // Gemini CLI.
  run_shell_command: ({ command, background = false }) => ({ command, description, is_background: background }),
};

/** The call that runs a command with whichever shell tool is among `tools`. */
export function shellCall(run: Run, tools: readonly string[]): ToolCall {
  for (const [tool, inputFor] of Object.entries(SHELL_TOOLS)) {
    if (tools.includes(tool)) return call(tool, inputFor(run));
  }
  throw new Error(`expected a shell tool, but the program offers ${tools.join(', ')}`);
}

/** The command in a call of Codex's `exec` that `shellCall` wrote; null for any other code. */
export function commandInCode(code: string): string | null {
  const literal = /tools\.exec_command\(\{"cmd":("(?:[^"\\]|\\.)*")/.exec(code)?.[1];
  return literal ? JSON.parse(literal) : null;
}

function codexInput({ command, background, escalate }: Run): Record<string, unknown> {
  return {
    cmd: command,
    yield_time_ms: background ? 250 : PATIENCE_MS,
    ...(escalate && { sandbox_permissions: 'require_escalated', justification: 'The script asks for it.' }),
  };
}

/** Waits for the command, which Codex's own tool does for only 30 s, and prints plain text instead of JSON. */
function codexCode(run: Run): string {
  return `// @exec: {"yield_time_ms": ${PATIENCE_MS}}
let step = await tools.exec_command(${JSON.stringify(codexInput(run))});
let output = step.output;
while (step.session_id && ${!run.background}) {
  step = await tools.write_stdin({ session_id: step.session_id, yield_time_ms: ${PATIENCE_MS} });
  output += step.output;
}
text(step.exit_code ? output + '\\nExit code ' + step.exit_code : output);`;
}

/** The call that reaches one of drover's MCP tools, in the way of whichever program offers `tools`. */
export function mcpCall({ tool, input }: Extract<Reply, { kind: 'mcp' }>, tools: readonly string[]): ToolCall {
  const long = `mcp__${MCP_SERVER}__${tool}`;
  const listed = [long, `${MCP_SERVER}-${tool}`, `${MCP_SERVER}_${tool}`].find((name) => tools.includes(name));
  if (listed) return call(listed, input);
  // Claude Code lists a server's tools only once they are searched for, but runs them regardless.
  if (tools.includes('ToolSearch')) return call(long, input);
  // Grok.
  if (tools.includes('use_tool')) return call('use_tool', { tool_name: `${MCP_SERVER}__${tool}`, tool_input: input });
  // Codex, with a model whose only tool runs JavaScript.
  if (tools.includes('exec')) {
    const code = `for (const part of (await tools.${long}(${JSON.stringify(input)})).content) text(part.text);`;
    return call('exec', `// @exec: {"yield_time_ms": 600000}\n${code}`);
  }
  throw new Error(`expected drover's MCP tool ${tool}, but the program offers ${tools.join(', ')}`);
}

/** Writes a file with the program's own tool, since most ask about a shell command that does. Codex has none. */
export function writeCall(path: string, content: string, tools: readonly string[]): Reply {
  const inputs = {
    // Claude Code, then Gemini CLI.
    Write: { file_path: path, content },
    write_file: { file_path: path, content },
    // Grok and OpenCode. Each ignores the other's field.
    write: { file_path: path, filePath: path, content },
    // Copilot.
    create: { path, file_text: content },
  };
  const [tool, input] = Object.entries(inputs).find(([name]) => tools.includes(name)) ?? [];
  if (tool && input) return call(tool, input);
  return { kind: 'run', command: `printf %s ${shellQuote(content)} > ${shellQuote(path)}` };
}

function call(tool: string, input: ToolCall['input']): ToolCall {
  return { kind: 'call', tool, input };
}
