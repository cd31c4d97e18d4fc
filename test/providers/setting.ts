import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { onTestFinished } from 'vitest';
import type { LaunchRequest, RecordSource } from '../../src/providers/provider.ts';
import { findProvider, loadProviders } from '../../src/providers/registry.ts';
import { writeWhole } from '../../src/system/files.ts';

/**
 * The conversations in fixtures/records. In each, the pinned program was told to say "Hello there.", was interrupted
 * in a long answer, ran a command, was refused with status 400, and was capped. Long strings have been cut.
 */
export const RECORDED = {
  claude: '72a43361-e072-4c77-9ae5-9df3b8695b58',
  codex: '01a2ac44-fce4-7260-a401-2f57d7cb7942',
  copilot: '34df96ad-71ce-4771-aaa4-e30b79f7d1f8',
  grok: '73f70b91-57c1-45d8-aa9a-e970a5d9efea',
  gemini: '5c661462-4a25-4e2d-818c-71d602f5fc39',
  opencode: 'ses_d53ba38adffeysBLSC433qVv7w',
};

export type Recorded = keyof typeof RECORDED;
export const PROGRAMS = Object.keys(RECORDED) as Recorded[];

export function recording(file: string): string[] {
  return readFileSync(new URL(`../fixtures/records/${file}`, import.meta.url), 'utf8')
    .trimEnd()
    .split('\n');
}

export function recordedRows(name: Recorded): string[] {
  return recording(name === 'opencode' ? 'opencode.sql' : `${name}.jsonl`);
}

/** An empty home and working folder for one provider, with no program in it. */
export function setting(name: string, config: Record<string, unknown> = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'drover-provider-')));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const [home, cwd, dir] = [join(root, 'home'), join(root, 'my work'), join(root, 'private')];
  for (const folder of [home, cwd, dir]) mkdirSync(folder);
  const provider = findProvider(loadProviders(config), name);
  const place = { cwd, dir, env: { HOME: home, IS_SANDBOX: '1' }, conversation: null };
  const write = (path: string, content: string | object): string => {
    writeWhole(join(home, path), typeof content === 'string' ? content : JSON.stringify(content));
    return join(home, path);
  };

  return {
    ...place,
    home,
    provider,
    write,
    source: (changes: Partial<RecordSource> = {}): RecordSource => ({
      ...place,
      pids: [],
      launchedAt: Date.now(),
      ...changes,
    }),
    launch: (changes: Partial<LaunchRequest> = {}) =>
      provider.launch({
        ...place,
        ...{ name: 'api', prompt: null, role: null, model: null, permissions: 'ask', allow: [], noAsk: false },
        ...{ trust: false, sandbox: null, args: [], origin: null, gitDirs: [], drover: null, mcp: null },
        ...changes,
      } as LaunchRequest),
    /** Puts the first `count` rows of the recording where the program keeps them, and returns that path. */
    save(count = Number.POSITIVE_INFINITY, id = RECORDED[name as Recorded]): string {
      const rows = recordedRows(name as Recorded).slice(0, count);
      const text = `${rows.join('\n')}\n`.replaceAll(RECORDED[name as Recorded], id);
      if (name === 'gemini') write('.gemini/projects.json', { projects: { [cwd]: 'work' } });
      if (name !== 'opencode') return write(transcriptPath(name, cwd, id), text);
      const path = write('.local/share/opencode/opencode.db', '');
      const db = new DatabaseSync(path);
      db.exec(`begin;\n${text}commit;`);
      db.close();
      return path;
    },
  };
}

function transcriptPath(name: string, cwd: string, id: string): string {
  const paths: Record<string, string> = {
    claude: `.claude/projects/${cwd.replace(/\W/g, '-')}/${id}.jsonl`,
    codex: `.codex/sessions/2026/12/25/rollout-2026-12-25T08-15-32-${id}.jsonl`,
    copilot: `.copilot/session-state/${id}/events.jsonl`,
    grok: `.grok/sessions/${encodeURIComponent(cwd)}/${id}/updates.jsonl`,
    gemini: `.gemini/tmp/work/chats/session-2026-12-25T08-16-${id.slice(0, 8)}.jsonl`,
  };
  return paths[name] ?? '';
}
