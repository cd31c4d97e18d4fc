import type { Provider } from '../providers/provider.ts';
import { addMessage, WATCHDOG } from '../store/messages.ts';
import type { Agent, Db, Subagent } from '../store/schema.ts';
import { localTime } from '../system/clock.ts';
import { formatDuration } from '../system/duration.ts';
import { shellQuote } from '../system/shell.ts';
import { oneLine } from '../system/text.ts';
import { eventLine, type SubagentEvent } from './assess.ts';
import { isAtCap, reportCap } from './cap.ts';
import { listRows, MAIL_TYPE, registryOf } from './rows.ts';

export interface Parent {
  agent: Agent;
  provider: Provider;
}

const AUTOMATIC = 'This notice is automatic, and is no answer or approval.';
const LANDED = 'Check whether its work landed (files, commits, comments)';

/** Mails the event to the parent, with the next step spelled out. `filed` mail does not wake it. */
export async function tellParent(
  tx: Db,
  parent: Parent,
  row: Subagent,
  event: SubagentEvent,
  filed = false,
): Promise<void> {
  const registry = registryOf(parent.agent);
  const generations = await listRows(tx, registry, row.name);
  const atCap = isAtCap(generations);
  const spent = atCap && !filed && /^(FAILED|INTERRUPTED|INCOMPLETE|FENCE)$/.test(event.kind);
  const text = [
    eventLine(row, event),
    ...advice(parent.provider, row, event, atCap),
    ...(spent ? [await reportCap(tx, registry, generations)] : []),
    AUTOMATIC,
  ].join('\n');
  await addMessage(tx, parent.agent, { sender: WATCHDOG, type: MAIL_TYPE, text, filed });
}

function advice(provider: Provider, row: Subagent, event: SubagentEvent, atCap: boolean): string[] {
  const tools = provider.subagents?.tools;
  const command = (verb: string, flags: Record<string, string | number> = {}): string => {
    const all = { name: row.name, ...(verb !== 'get' && { gen: row.gen }), ...flags };
    if (provider.needsMcp) return `the tool subagent_${verb} with ${JSON.stringify(all)}`;
    const words = Object.entries(all).map(([flag, value]) => `--${flag} ${shellQuote(String(value))}`);
    return `\`drover subagent ${verb} ${words.join(' ')}${verb === 'get' ? ' --json' : ''}\``;
  };
  const it = `Your subagent${row.agentId ? ` (id ${row.agentId})` : ''}`;
  const probe = `ask it for its status${tools ? ` with ${tools.message}` : ''}`;
  const stop = `stop it${tools?.stop ? ` with ${tools.stop}` : ''}`;
  const same = row.observed ? 'with the same description' : 'under the same name';
  const respawn = atCap
    ? 'tell your user, and do not respawn it: its attempts are used up'
    : `respawn it ${same}, saying what is already done`;
  const replace = `${stop}, fence it with ${command('fence')}, and ${respawn}`;
  const extend =
    row.extensions > 0
      ? 'It has had its one extension.'
      : `If it is alive but slow, extend it once with ${command('extend', { minutes: 15 })}.`;
  const close = `${LANDED}. If so, close it with ${command('update', { status: 'done' })}.`;
  const noReply = row.observed
    ? 'No reply proves nothing; you will be told when to probe again.'
    : `No reply proves nothing; record it with ${command('update', { status: 'probe_failed' })}.`;
  const silence = formatDuration(event.idleMs ?? 0);
  const { ending } = row;
  const salvage = [
    ...(ending?.output ? [`Its last output: ${JSON.stringify(oneLine(ending.output, 400))}`] : []),
    `Its prompt and partial output are kept: ${command('get')}.`,
  ];

  switch (event.kind) {
    case 'STALE':
    case 'OVERDUE':
      return [
        `${it} ${event.kind === 'STALE' ? `has made no progress for ${silence}` : 'is past its deadline'}.`,
        `1. ${close}`,
        `2. If not, probe it: ${probe}. ${noReply}`,
        `3. ${extend}`,
        `4. Only if it is dead${event.kind === 'OVERDUE' ? ' or out of time' : ''}: ${replace}.`,
      ];
    case 'PROBE':
      return [`${it} has not answered. Probe it again: ${probe}. ${extend}`];
    case 'FENCE':
      return [`${it} has answered no probe, and has been silent for ${silence}.`, `${close} If not, ${replace}.`];
    case 'ALIVE':
      return [`${it} has answered no probe, but its transcript still grows, so it is alive. Leave it to work.`];
    case 'UNREACHABLE':
      return [`${it} has answered no probe, and has no transcript to judge by.`, `${close} If not, tell your user.`];
    case 'FAILED':
    case 'INTERRUPTED': {
      const wait = ending?.resetsAt ? `wait until the limit resets at ${localTime(ending.resetsAt)}, then ` : '';
      const next = ending?.kind === 'stopped' ? 'Leave it off unless asked.' : `${LANDED}. If not, ${wait}${respawn}.`;
      return [`${it} ended without finishing: ${ending?.cause}`, next, ...salvage];
    }
    case 'INCOMPLETE':
      return [`${it} did not finish: ${ending?.cause}`, 'Resume it, do the rest yourself, or tell your user.'];
    case 'RESET':
      return [`The usage limit that ended it has reset. If its work is still needed, ${respawn}.`, ...salvage];
    case 'UNFENCED':
      return [`${it} is fenced, but may still be working. Now ${stop}, and do not rely on what it reports.`];
    case 'OVER_LIMIT':
      return [`${it} is one attempt more than is allowed. If it fails too, tell your user, and do not start another.`];
  }
}
