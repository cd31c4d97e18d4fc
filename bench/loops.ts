// Plays transcripts of Claude Code, Codex or Copilot through the watchdog's search for loops, and prints each alarm.
// A transcript does not show the workspace, so that is taken never to change, which can only add alarms.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { CallLog } from '../src/providers/call-log/log.ts';
import { addRow as addClaudeRow } from '../src/providers/claude/call-log.ts';
import { addRow as addCodexRow } from '../src/providers/codex/call-log.ts';
import { addRow as addCopilotRow } from '../src/providers/copilot/call-log.ts';
import { parseJson } from '../src/providers/shared/json.ts';
import { loadConfig } from '../src/system/config.ts';
import { describeCalls } from '../src/watchdog/agent/loops/loop.ts';
import { findRepetition, type Repetition } from '../src/watchdog/agent/loops/repetition.ts';

const { values, positionals } = parseArgs({ options: { repeats: { type: 'string' } }, allowPositionals: true });
const limit = Number(values.repeats ?? loadConfig(process.env).limits.repeats);
if (positionals.length === 0 || !(limit >= 2)) {
  console.error('usage: npm run bench:loops -- [--repeats N] FOLDER…');
  process.exit(2);
}

const totals = positionals.map((folder) => {
  const names = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.jsonl'));
  const total = { folder, runs: 0, calls: 0, 'workspace read': 0, alarms: 0 };
  for (const name of names) {
    const { calls, longest } = replay(join(folder, name));
    total.runs += Number(calls > 0);
    total.calls += calls;
    total['workspace read'] += Number(longest !== null);
    if (!longest || longest.repeats < limit) continue;
    total.alarms++;
    console.log(`${join(folder, name)}: ${longest.repeats} times\n${describeCalls(longest, (text) => text)}\n`);
  }
  return total;
});
console.table(totals);

function replay(path: string): { calls: number; longest: Repetition | null } {
  const log = new CallLog();
  const seen = new Set<unknown>();
  let longest: Repetition | null = null;
  for (const line of readFileSync(path, 'utf8').split('\n')) {
    const row = parseJson(line);
    for (const add of [addClaudeRow, addCodexRow, addCopilotRow]) add(log, row);
    for (const list of log.lists.filter((each) => !seen.has(each.at(-1)))) {
      for (const call of list) seen.add(call);
      const found = findRepetition(list);
      if (found && found.repeats > (longest?.repeats ?? 0)) longest = found;
    }
  }
  return { calls: seen.size, longest };
}
