import { dirname, join } from 'node:path';
import type { RecordSource } from '../provider.ts';
import { namesIn, readJson } from '../shared/files.ts';
import { textAt, timeAt, valueAt } from '../shared/json.ts';
import { asAgentSees } from '../shared/program-folder.ts';
import { tokensAt, usageIn } from '../shared/usage.ts';
import type { Marks, UsageBatch } from '../usage.ts';
import { grokHome, transcriptOf } from './records.ts';

const ANSWERED = 'shell.turn.inference_done';

/**
 * Grok's transcript has usage only at a turn's end, so none for a turn that was killed. The log that all of a user's
 * Groks share has each request, under its session's id.
 */
export function readUsage(source: RecordSource, marks: Marks): AsyncGenerator<UsageBatch> {
  const log = join(asAgentSees(source.dir, join(grokHome(source.env), 'logs')), 'unified.jsonl');
  let own: Map<string, string | undefined> | undefined;
  return usageIn(log, marks, {
    signs: [ANSWERED],
    read(row) {
      // Listed once the log's end is fixed, so that it has every subagent that is in this part of it.
      own ??= modelsBySession(source);
      const [session, used] = [textAt(row, 'sid') ?? '', valueAt(row, 'ctx')];
      if (textAt(row, 'msg') !== ANSWERED || !own.has(session)) return null;
      return {
        id: `${session} ${textAt(row, 'ts')} ${tokensAt(used, 'loop_index')}`,
        at: timeAt(row, 'ts'),
        model: own.get(session),
        input: tokensAt(used, 'prompt_tokens'),
        cached: tokensAt(used, 'cached_prompt_tokens'),
        output: tokensAt(used, 'completion_tokens'),
      };
    },
  });
}

/** The conversation and its subagents, each with the model that it has now. */
function modelsBySession(source: RecordSource): Map<string, string | undefined> {
  const sessions = new Map<string, string | undefined>([[source.conversation ?? '', undefined]]);
  for (const id of sessions.keys()) {
    const transcript = transcriptOf(source, id);
    if (transcript === null) continue;
    sessions.set(id, textAt(readJson(join(dirname(transcript), 'summary.json')), 'current_model_id'));
    for (const child of namesIn(join(dirname(transcript), 'subagents'))) sessions.set(child, sessions.get(child));
  }
  return sessions;
}
