import { readlinkSync } from 'node:fs';
import { USES_PS } from '../../system/process-table.ts';
import { recent } from '../../system/recent.ts';
import { run } from '../../system/run.ts';
import { namesIn, unlessMissing } from './files.ts';

/** How old a listing a routine look accepts where each one costs a run of `lsof`. */
export const ROUTINE_AGE_MS = 5000;

/**
 * The open files that match `pattern`, in the outermost process that has any: further down are the agent's tools,
 * which may be other agents.
 */
export async function openFiles(pids: readonly number[], pattern: RegExp, maxAgeMs: number): Promise<string[]> {
  const listed = USES_PS && pids.length > 0 ? await fromLsof(pids, maxAgeMs) : null;
  for (const pid of pids) {
    const matches = (listed ? (listed.get(pid) ?? []) : fromProc(pid)).filter((path) => pattern.test(path));
    if (matches.length > 0) return matches;
  }
  return [];
}

function fromProc(pid: number): string[] {
  const folder = `/proc/${pid}/fd`;
  return namesIn(folder).flatMap((fd) => unlessMissing(() => readlinkSync(`${folder}/${fd}`)) ?? []);
}

const listings = recent<{ at: number; files: Map<number, string[]> }>();

async function fromLsof(pids: readonly number[], maxAgeMs: number): Promise<Map<number, string[]>> {
  const key = String(pids[0]);
  const known = listings.get(key);
  if (known && Date.now() - known.at < maxAgeMs) return known.files;
  // macOS keeps lsof in /usr/sbin, which a service's PATH may lack. Without a locale, it escapes non-ASCII names.
  const env = { PATH: '/usr/sbin:/usr/bin:/usr/local/sbin', LC_ALL: 'en_US.UTF-8' };
  const { stdout, timedOut } = await run('lsof', ['-nPw', '-Fpn', '-p', pids.join(',')], { env, timeoutMs: 5000 });
  if (timedOut) throw new Error('lsof did not answer within 5 s');
  const files = new Map<number, string[]>();
  for (const block of stdout.split(/^p/m).slice(1)) {
    const names = block.split('\n').flatMap((line) => (line.startsWith('n') ? line.slice(1) : []));
    files.set(Number.parseInt(block, 10), names);
  }
  listings.set(key, { at: Date.now(), files });
  return files;
}
