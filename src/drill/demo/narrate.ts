import { kindOf } from '../../store/events.ts';
import type { JournalEntry } from '../../store/schema.ts';

/** A journal entry as a line of the demo; null for one that would only be noise. */
export function narrate({ event, text, agent, alert }: JournalEntry): string | null {
  const [line = ''] = text.split('\n');
  const who = (agent ?? 'team').replace(/^demo-/, '');
  if (event === 'spawn') return step(who, 'starts in tmux');
  if (event === 'task-started') return step(who, `takes ${line}`);
  if (event === 'created') return step(who, line.replace(/, in .*/, ''));
  const resumed = event === 'launch' && line.includes('resuming');
  return kindOf(event).narrated || resumed || alert ? step(who, line) : null;
}

export function step(who: string, what: string): string {
  return `${who.padEnd(8)} ${what}`;
}
