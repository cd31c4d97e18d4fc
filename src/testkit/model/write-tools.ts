import { shellQuote } from '../../system/shell.ts';
import type { Reply } from './script.ts';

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
  if (tool && input) return { kind: 'call', tool, input };
  return { kind: 'run', command: `printf %s ${shellQuote(content)} > ${shellQuote(path)}` };
}
