import { appendFileSync, cpSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { openContext } from '../../src/agents/context.ts';
import { saveEnvironment } from '../../src/agents/launch/environment.ts';
import { getAgent } from '../../src/store/agents.ts';
import { updateHost } from '../../src/store/hosts.ts';
import { readJournal } from '../../src/store/journal.ts';
import type { Agent, AgentSpec } from '../../src/store/schema.ts';
import { listRows, registryOf } from '../../src/subagents/rows.ts';
import { sweepSubagents } from '../../src/subagents/sweep.ts';

/** The conversations in test/fixtures/subagents, which were recorded from the real programs just after `RECORDED`. */
export const CONVERSATIONS = {
  claude: '146414b2-9865-4f79-90cd-6414eae1563e',
  codex: '01a2ac3e-c015-7d60-9725-68ad1db3525e',
  copilot: '7369a933-5789-40c0-a2d1-7594ad16abad',
};
const RECORDED = Date.parse('2026-12-25T08:08:00Z');

/** An agent that exists only in the store and in its program's records, and a clock that the test moves. */
export async function openParent(provider: keyof typeof CONVERSATIONS = 'claude', { recorded = false } = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'drover-parent-'));
  vi.useFakeTimers({ toFake: ['Date'], now: RECORDED + 60_000 });
  const env = { DROVER_HOME: join(dir, 'state'), DROVER_CONFIG: join(dir, 'none'), DROVER_AGENT: 'api' };
  const ctx = await openContext(env);
  onTestFinished(async () => {
    vi.useRealTimers();
    await ctx.close();
    rmSync(dir, { recursive: true });
  });
  const conversation = CONVERSATIONS[provider];
  if (recorded) cpSync(`test/fixtures/subagents/${provider}`, join(dir, `.${provider}`), { recursive: true });
  saveEnvironment(ctx.home, 'api', { HOME: dir });
  await updateHost(ctx.db, ctx.home.host, { mode: 'stopped' });
  await ctx.db
    .insertInto('agents')
    .values({
      ...{ name: 'api', host: ctx.home.host, provider, spec: { cwd: dir } as AgentSpec, socket: '', conversation },
      ...{ generation: 1, wanted: 'running', proven: true, state: 'idle', background: false, history: {} },
      ...{ since: RECORDED, launchedAt: RECORDED, createdAt: RECORDED },
    })
    .execute();

  const folder = join(dir, '.claude/projects/work', conversation);
  const append = (path: string, row: object) => {
    vi.setSystemTime(Date.now() + 10);
    mkdirSync(dirname(path), { recursive: true });
    appendFileSync(path, `${JSON.stringify({ ...row, timestamp: new Date().toISOString() })}\n`);
  };
  const own = (id: string, row: object) =>
    append(join(folder, `subagents/agent-${id}.jsonl`), { isSidechain: true, ...row });
  const notify = (id: string, status: string, summary = '') => {
    const content = `<task-notification>\n<task-id>${id}</task-id>\n<status>${status}</status>\n<summary>${summary}</summary>`;
    append(`${folder}.jsonl`, { type: 'queue-operation', operation: 'enqueue', content });
  };
  const say = (id: string, content: string, stop_reason = 'tool_use') =>
    own(id, { type: 'assistant', message: { content, stop_reason } });
  const agent = () => getAgent(ctx.db, 'api');
  const registry = registryOf(await agent());
  let read = 0;

  return {
    ctx,
    registry,
    conversation,
    agent,
    /** Writes what Claude Code would. */
    claude: {
      own,
      say,
      notify,
      launch(id: string, description: string, prompt = 'Do it') {
        own(id, { type: 'user', message: { content: prompt } });
        append(`${folder}.jsonl`, { toolUseResult: { status: 'async_launched', agentId: id, description, prompt } });
      },
      resume: (id: string) =>
        own(id, { type: 'user', isMeta: true, origin: { kind: 'coordinator' }, message: { content: 'Go on' } }),
      finish(id: string, message: string) {
        say(id, message, 'end_turn');
        notify(id, 'completed');
      },
      fail(id: string, content: string, error = 'server_error') {
        own(id, { type: 'assistant', isApiErrorMessage: true, error, message: { content } });
        notify(id, 'failed');
      },
    },
    change: (changes: Partial<Agent>) => ctx.db.updateTable('agents').set(changes).execute(),
    pass: (minutes: number) => vi.setSystemTime(Date.now() + minutes * 60_000),
    rows: () => listRows(ctx.db, registry),
    states: async () => (await listRows(ctx.db, registry)).map(({ name, gen, status }) => `${name} ${gen} ${status}`),
    alerts: async () => (await readJournal(ctx.db)).filter(({ alert }) => alert).map(({ text }) => text),
    /** Sweeps as the watchdog does, and returns the new mail that would wake the parent. */
    async sweep(graceFrom = 0) {
      await sweepSubagents(ctx, await agent(), { graceFrom });
      const mail = await ctx.db.selectFrom('messages').selectAll().where('seq', '>', read).orderBy('seq').execute();
      read = mail.at(-1)?.seq ?? read;
      return mail.filter(({ status }) => status === 'queued').map(({ text }) => text);
    },
  };
}

export function heads(mail: string[]): string[] {
  return mail.map((text) => text.slice(0, text.indexOf(' task=')));
}
