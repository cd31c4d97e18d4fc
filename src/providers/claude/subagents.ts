import { join } from 'node:path';
import type { Turn } from '../provider.ts';
import { contentAt, textAt, timeAt, valueAt } from '../shared/json.ts';
import { Ledger } from '../shared/ledger.ts';
import { type Entry, failedTurn, Transcripts } from '../shared/transcript.ts';
import type { SubagentRecord, SubagentSource, SubagentSupport } from '../subagents.ts';
import { describeRow, findTranscript, subagentFolder } from './records.ts';

export const subagents: SubagentSupport = {
  list,
  progressIn: async (path) => (await ownTranscripts.summary(path)).turn?.at ?? null,
  tools: { message: 'SendMessage', stop: 'TaskStop' },
};

/** What Claude Code told the parent when a subagent stopped. */
interface Notice {
  id: string;
  at: number;
  status: string;
  summary: string;
}

interface Launch {
  description: string;
  prompt: string | null;
  at: number;
}

const parents = new Ledger(
  ['async_launched', '<task-notification>'],
  () => ({ launches: new Map<string, Launch>(), notices: [] as Notice[] }),
  ({ launches, notices }, row) => {
    const at = timeAt(row, 'timestamp');
    const result = valueAt(row, 'toolUseResult');
    const id = textAt(result, 'agentId');
    if (id && /^[\w-]+$/.test(id) && textAt(result, 'status') === 'async_launched') {
      launches.set(id, {
        description: textAt(result, 'description') ?? '',
        prompt: textAt(result, 'prompt') ?? null,
        at,
      });
    }
    const text = textAt(row, 'operation') === 'enqueue' ? textAt(row, 'content') : undefined;
    if (!text?.startsWith('<task-notification>')) return;
    const tag = (name: string): string => new RegExp(`<${name}>([^]*?)</${name}>`).exec(text)?.[1] ?? '';
    // It is called completed even when it has only paused for a job of its own, and may never be woken.
    if (/ is waiting on its own background work$/.test(tag('summary'))) return;
    notices.push({ id: tag('task-id'), at, status: tag('status'), summary: tag('summary') });
  },
);

const ownTranscripts = new Transcripts(describe);

async function list(source: SubagentSource): Promise<SubagentRecord[]> {
  const conversations = await Promise.all(
    source.conversations.map(async (id) => {
      const path = findTranscript(source, id);
      return { id, folder: subagentFolder(path ?? ''), ...(await parents.read(path)) };
    }),
  );
  const records: SubagentRecord[] = [];
  for (const { id: conversation, folder, launches } of conversations) {
    for (const [id, { description, prompt, at }] of launches) {
      const transcript = join(folder, `agent-${id}.jsonl`);
      const own = await ownTranscripts.summary(transcript);
      const progressAt = own.turn?.at || at;
      const notices = conversations.flatMap((each) => each.notices.filter((notice) => notice.id === id));
      const resumedAfter = notices.findLast((notice) => notice.at < progressAt);
      records.push({
        id,
        conversation,
        description,
        prompt,
        transcript,
        startedAt: resumedAfter ? await wokenAfter(transcript, resumedAfter.at, at) : Math.min(at, progressAt),
        progressAt,
        turn: turnOf(own.turn, notices, progressAt),
        lastMessage: own.lastMessage ?? null,
      });
    }
  }
  return records;
}

/** An error ends it at once. Otherwise only the notice does: a stop hook may yet send a finished subagent back. */
function turnOf(own: Turn | undefined, notices: readonly Notice[], progressAt: number): Turn {
  if (own?.outcome === 'capped' || own?.outcome === 'failed') return own;
  const notice = notices.findLast(({ at }) => at >= progressAt);
  if (!notice) return { outcome: 'running', at: progressAt };
  if (notice.status === 'completed') return { outcome: 'finished', at: notice.at };
  return notice.status === 'failed' ? failedTurn(notice.at, notice.summary) : { outcome: 'interrupted', at: notice.at };
}

const wakings = new Ledger(
  ['"origin"'],
  (): number[] => [],
  (times, row) => {
    if (isWaking(row)) times.push(timeAt(row, 'timestamp'));
  },
);

async function wokenAfter(transcript: string, time: number, launchedAt: number): Promise<number> {
  return (await wakings.read(transcript)).find((at) => at > time) ?? launchedAt;
}

/** A message from its parent, or the end of its own background job. Either starts a turn in one that had stopped. */
function isWaking(row: unknown): boolean {
  return (
    textAt(row, 'type') === 'user' &&
    textAt(row, 'origin.kind') !== undefined &&
    contentAt(row, 'message.content') !== ''
  );
}

function describe(row: unknown): Entry {
  if (valueAt(row, 'isSidechain') !== true) return {};
  return isWaking(row)
    ? { turn: { outcome: 'running', at: timeAt(row, 'timestamp') }, progress: true }
    : describeRow(row);
}
