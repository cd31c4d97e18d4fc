import { appendFileSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openContext } from '../../src/agents/context.ts';
import { readJournal } from '../../src/store/journal.ts';
import { eventLine } from '../../src/subagents/assess.ts';
import { openRegistry } from '../../src/subagents/open.ts';
import * as verbs from '../../src/subagents/registry.ts';
import { listRows } from '../../src/subagents/rows.ts';
import { watchRegistry } from '../../src/subagents/sweep.ts';
import { tsvLine } from '../../src/subagents/tsv.ts';

async function openFolder(config = '') {
  const dir = mkdtempSync(join(tmpdir(), 'drover-registry-'));
  vi.useFakeTimers({ toFake: ['Date'], now: 1_800_000_000_000 });
  writeFileSync(join(dir, 'config'), config);
  const ctx = await openContext({ DROVER_HOME: join(dir, 'state'), DROVER_CONFIG: join(dir, 'config') });
  onTestFinished(async () => {
    vi.useRealTimers();
    await ctx.close();
    rmSync(dir, { recursive: true });
  });
  const open = (name: string) => openRegistry(ctx, { stateDir: join(dir, name) });
  const registry = await open('one');
  const transcript = join(dir, 'transcript');
  const watchWith = (print: Parameters<typeof watchRegistry>[3], options = {}) =>
    watchRegistry(ctx, registry, { interval: 60, stale: true, once: true, ...options }, print);
  return {
    ...{ ctx, dir, open, transcript, watchWith },
    spawn: (fields = {}, where = registry) => verbs.spawnSubagent(ctx, where, { name: 'a', task: 'T', ...fields }),
    update: (gen: number, fields: object) => verbs.updateSubagent(ctx, registry, { name: 'a', gen, ...fields }),
    extend: (gen: number) => verbs.extendSubagent(ctx, registry, { name: 'a', gen, minutes: 15, note: 'it replied' }),
    fence: (gen?: number) => verbs.fenceSubagent(ctx, registry, { name: 'a', gen }),
    check: (gen: number) => verbs.checkSubagent(ctx, registry, { name: 'a', gen }),
    write(text = 'more\n') {
      vi.setSystemTime(Date.now() + 1000);
      appendFileSync(transcript, text);
      utimesSync(transcript, new Date(), new Date());
    },
    /** Lets the minutes pass, then looks once with a new watcher. */
    async after(minutes: number, options = {}) {
      vi.setSystemTime(Date.now() + minutes * 60_000);
      const lines: string[] = [];
      await watchWith((row, event) => lines.push(eventLine(row, event)), options);
      return lines;
    },
  };
}

const refused = (why: string) => expect.objectContaining({ kind: 'refused', message: expect.stringContaining(why) });

test('the class sets the deadline, and the config can change it', async () => {
  const { spawn } = await openFolder('subagents: {deadlines: {bench: 2h}}');
  const minutes = {
    fix: 45,
    implementation: 45,
    review: 30,
    triage: 30,
    investigation: 30,
    rebase: 10,
    mechanical: 10,
  };
  for (const [name, expected] of Object.entries({ ...minutes, constructor: 30, bench: 120 })) {
    const { spawnedAt, deadlineAt } = await spawn({ name, class: name });
    expect((deadlineAt - spawnedAt) / 60_000, name).toBe(expected);
  }
});

test('one extension, no respawn before a fence, no way back, and no write from an old generation', async () => {
  const { ctx, spawn, update, extend, fence, check } = await openFolder();
  await spawn();
  await extend(1);
  await expect(extend(1)).rejects.toEqual(refused('one extension'));
  expect((await readJournal(ctx.db)).at(-1)?.text).toBe('subagent a gen=1: extended by 15m (it replied)');
  await update(1, { status: 'probe_failed' });
  await expect(spawn({ force: true })).rejects.toEqual(refused('still probe_failed'));
  await check(1);
  await fence();
  await fence();
  for (const write of [update(1, { status: 'running' }), update(1, { status: 'done' }), extend(1), check(1)]) {
    await expect(write).rejects.toEqual(refused('is fenced'));
  }
  expect(await spawn()).toMatchObject({ gen: 2, extensions: 0 });
  for (const write of [() => update(1, { agentId: 'x' }), () => extend(1), () => fence(1), () => check(1)]) {
    await expect(write()).rejects.toEqual(refused('replaced by gen=2'));
  }
  await expect(check(3)).rejects.toEqual(refused('no gen=3'));
});

test('the cap counts from the last done, and its report holds what died, what was tried and the rows', async () => {
  const { spawn, update, extend, fence } = await openFolder();
  await spawn();
  await extend(1);
  await fence();
  await spawn();
  await update(2, { status: 'failed', note: 'out of memory' });
  await expect(spawn()).rejects.toThrow(
    /died:\n.*gen=1 fenced.*tried:.*extended by 15m.*out of memory.*Rows:\n {2}a\t1\tfenced/s,
  );
  await spawn({ force: true });
  await update(3, { status: 'done' });
  await expect(fence()).rejects.toEqual(refused('is done'));
  await spawn();
  await fence();
  expect(await spawn()).toMatchObject({ gen: 5 });
});

test('each cause is reported once, a missing transcript is never stale, and closed rows are silent', async () => {
  const { spawn, update, extend, write, after, transcript, watchWith } = await openFolder();
  await spawn({ class: 'fix', transcript });
  expect(await after(20)).toEqual([]);
  write();
  expect(await after(9.9)).toEqual([]);
  expect(await after(0.1, { stale: false })).toEqual([]);
  await expect(watchWith(() => expect.fail('the reader has gone'))).rejects.toThrow('has gone');
  expect(await after(0)).toEqual(['AGENT_STALE a gen=1 idle=10m task=T']);
  expect(await after(15)).toEqual(['AGENT_OVERDUE a gen=1 task=T']);
  expect(await after(1)).toEqual([]);
  await extend(1);
  write();
  expect(await after(14)).toEqual(['AGENT_OVERDUE a gen=1 task=T', 'AGENT_STALE a gen=1 idle=14m task=T']);
  write();
  await update(1, { status: 'done' });
  expect(await after(100)).toEqual([]);
});

test("retries in Claude's transcript are not progress for a row that was registered by hand", async () => {
  const { spawn, write, after, transcript } = await openFolder();
  await spawn({ transcript });
  const row = (type: string) => `${JSON.stringify({ type, isSidechain: true, timestamp: new Date() })}\n`;
  write(row('user'));
  await after(8);
  write(row('api-request'));
  expect(await after(2)).toEqual(['AGENT_STALE a gen=1 idle=10m task=T']);
});

test.each([
  ['stayed silent', 'AGENT_FENCE a gen=1 idle=15m task=T'],
  ['grew', 'AGENT_ALIVE a gen=1 idle=5m task=T'],
  ['is missing', 'AGENT_UNREACHABLE a gen=1 task=T'],
])('after a failed probe come two more, and then, if the transcript %s: %s', async (fate, verdict) => {
  const { spawn, update, write, after, transcript } = await openFolder();
  await spawn({ transcript });
  if (fate !== 'is missing') write();
  await update(1, { status: 'probe_failed' });
  expect(await after(4)).toEqual([]);
  expect(await after(1)).toEqual(['AGENT_PROBE a gen=1 retry=1/2 task=T']);
  await update(1, { status: 'probe_failed' });
  expect(await after(5)).toEqual(['AGENT_PROBE a gen=1 retry=2/2 task=T']);
  if (fate === 'grew') write();
  expect(await after(5)).toEqual([verdict]);
  expect(await after(4)).toEqual([]);
});

test('a folder is one registry by any path, apart from others, and new once it has been deleted', async () => {
  const { dir, open, spawn } = await openFolder();
  await spawn();
  symlinkSync('one', join(dir, 'link'));
  await expect(spawn({}, await open('link'))).rejects.toEqual(refused('still running'));
  expect(await spawn({}, await open('two/deep'))).toMatchObject({ gen: 1 });
  rmSync(join(dir, 'one'), { recursive: true });
  expect(await spawn({}, await open('one'))).toMatchObject({ gen: 1 });
  await expect(open('config')).rejects.toThrow('it is not a folder');
});

test("engsys's agents.tsv is imported whole or not at all, and never revives a row", async () => {
  const { ctx, dir, open } = await openFolder();
  const lines = [
    'a\t1\tfenced\t-\t-\tfix\tPR 7\t100\t2800\t1\t-',
    'a\t2\trunning\tx1\ts1\tfix\tPR 7\t3000\t5700\t0\t/t/x1',
  ];
  const put = (...all: string[]) => writeFileSync(join(dir, 'old/agents.tsv'), `${all.join('\r\n')}\r\n`);
  mkdirSync(join(dir, 'old'));
  put(...lines, 'b\tone\trunning\t-\t-\tfix\tT\t1\t2\t0\t-');
  await expect(open('old')).rejects.toThrow('line 3: gen is "one"');
  put(...lines);
  expect((await listRows(ctx.db, await open('old'))).map(tsvLine)).toEqual(lines);
  await verbs.fenceSubagent(ctx, await open('old'), { name: 'a' });
  expect(await verbs.activeSubagents(ctx.db, await open('old'))).toEqual([]);
});

test('a watcher follows a folder that is deleted and made again, and keeps the rows that it had', async () => {
  const folder = await openFolder();
  await folder.spawn({ name: 'old' });
  rmSync(join(folder.dir, 'one'), { recursive: true });
  await folder.spawn({ name: 'new' }, await folder.open('one'));
  expect(await folder.after(31)).toEqual(['AGENT_OVERDUE old gen=1 task=T', 'AGENT_OVERDUE new gen=1 task=T']);
});

test('a leading ~ that no shell has expanded is the home folder', async () => {
  const folder = await openFolder();
  vi.stubEnv('HOME', folder.dir);
  onTestFinished(() => vi.unstubAllEnvs());
  folder.write();
  await folder.spawn({ transcript: '~/transcript' }, await openRegistry(folder.ctx, { stateDir: '~/one' }));
  expect(await folder.after(10)).toEqual(['AGENT_STALE a gen=1 idle=10m task=T']);
});
