import { callOf } from '../calls.ts';
import { fileAt } from '../shared/files.ts';
import { contentAt, listAt, parseJson, textAt, timeAt, valueAt } from '../shared/json.ts';
import { linesFrom } from '../shared/lines.ts';
import { type Entry, failedTurn, Transcripts, userEntry } from '../shared/transcript.ts';

export const transcripts = new Transcripts(describe);

function describe(row: unknown): Entry {
  const at = timeAt(row, 'timestamp');
  const text = contentAt(row, 'content');
  switch (textAt(row, 'type')) {
    case 'user':
      return isContext(row) ? {} : userEntry(at, text);
    case 'gemini': {
      // A reply is written once with its text, and again with its tool calls.
      const outcome = text === '' || valueAt(row, 'toolCalls') ? 'running' : 'finished';
      const asked = listAt(row, 'toolCalls');
      const idOf = (call: unknown): string => textAt(call, 'id') ?? '';
      const calls = asked.map((call) => callOf(idOf(call), textAt(call, 'name') ?? '', valueAt(call, 'args')));
      const settled = asked
        .filter((call) => /^(success|error|cancelled)$/.test(textAt(call, 'status') ?? ''))
        .map(idOf);
      return { turn: { outcome, at }, progress: true, said: text, calls, settled };
    }
    case 'error':
      return text.startsWith('[API Error') ? { turn: failedTurn(at, text) } : {};
    case 'info':
      return text.startsWith('Request cancelled') ? { turn: { outcome: 'interrupted', at } } : {};
    default:
      return {};
  }
}

/** Gemini describes the workspace to the model in messages that it records as the user's. */
export function isContext(row: unknown): boolean {
  return (
    textAt(row, 'type') === 'user' && /^(<session_context>|- \*\*Workspace Directories)/.test(contentAt(row, 'content'))
  );
}

/** Whether any message is left once the file's own corrections are applied: a failed or cancelled turn is taken back. */
export async function hasHistory(path: string): Promise<boolean> {
  if (!fileAt(path)?.isFile()) return false;
  let ids: string[] = [];
  for await (const { bytes } of linesFrom(path, 0, Number.POSITIVE_INFINITY)) {
    const row = parseJson(bytes.toString());
    const id = textAt(row, 'id');
    const rewound = ids.indexOf(textAt(row, '$rewindTo') ?? '');
    const removed = listAt(row, '$patch.removeIds');
    if (id && describe(row).progress && !ids.includes(id)) ids.push(id);
    if (rewound >= 0) ids = ids.slice(0, rewound);
    if (removed.length > 0) ids = ids.filter((kept) => !removed.includes(kept));
  }
  return ids.length > 0;
}
