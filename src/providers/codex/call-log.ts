import { type Asked, type CallLog, callLogReader, resultText } from '../call-log/log.ts';
import { INCIDENTAL_FIELDS } from '../call-log/sameness.ts';
import type { FinishedCall } from '../calls.ts';
import type { RecordSource } from '../provider.ts';
import { parseJson, textAt, timeAt, valueAt } from '../shared/json.ts';
import { openFiles, ROUTINE_AGE_MS } from '../shared/open-files.ts';
import { callsIn } from './calls.ts';
import { findRollout } from './records.ts';

/** A script's comments, and its fields that do not change what a call does. */
const INCIDENTAL = new RegExp(
  `^[ \\t]*//.*|,? ?["']?\\b(?:${INCIDENTAL_FIELDS})["']? ?: ?(?:\\d+|"(?:[^"\\\\\\n]|\\\\.)*")`,
  'gm',
);

const read = callLogReader(['"call_id"'], addRow);

export async function readFinishedCalls({ env, conversation, pids }: RecordSource): Promise<FinishedCall[][]> {
  // Its subagents' rollouts are open too.
  return read([
    await findRollout(env, conversation),
    ...(await openFiles(pids, /\/rollout-[^/]+\.jsonl$/, ROUTINE_AGE_MS)),
  ]);
}

export function addRow(log: CallLog, row: unknown): void {
  const [at, item] = [timeAt(row, 'timestamp'), valueAt(row, 'payload')];
  const id = textAt(item, 'call_id');
  if (textAt(row, 'type') !== 'response_item' || id === undefined) return;
  if (textAt(item, 'type')?.endsWith('_output')) log.answer(id, at, resultText(valueAt(item, 'output')));
  else log.ask(id, { at, ...askedIn(item) });
}

function askedIn(item: unknown): Omit<Asked, 'at'> {
  const [tool = '', code, fields] = ['name', 'input', 'arguments'].map((key) => textAt(item, key));
  if (code === undefined) return { tool, input: parseJson(fields ?? '') ?? valueAt(item, 'action') };
  if (tool !== 'exec') return { tool, input: code };
  // Newer models write a script that calls the tools. It goes by the name of the first.
  const commands = callsIn(item).flatMap(({ command }) => command ?? []);
  const sleeps = /\b(?:setTimeout|sleep)\(/.test(code);
  return {
    tool: sleeps ? 'sleep' : (/\btools\.(\w+)/.exec(code)?.[1] ?? tool),
    input: code.replace(INCIDENTAL, '').trim(),
    command: commands.join('\n') || undefined,
  };
}
