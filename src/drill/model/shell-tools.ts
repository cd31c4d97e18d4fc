import type { Reply } from './script.ts';
import type { ToolCall } from './wire.ts';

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
};

/** The call that runs a command with whichever shell tool is among `tools`. */
export function shellCall(run: Run, tools: readonly string[]): ToolCall {
  for (const [tool, inputFor] of Object.entries(SHELL_TOOLS)) {
    if (tools.includes(tool)) return { kind: 'call', tool, input: inputFor(run) };
  }
  throw new Error(`expected a shell tool, but the program offers ${tools.join(', ')}`);
}
