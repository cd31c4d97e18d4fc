import type { Agent } from '../store/schema.ts';

/** How an agent that has just been launched stands, with the way out if it is at a dialog. */
export function describeCameUp({ name, state, reason }: Pick<Agent, 'name' | 'state' | 'reason'>): string {
  const line = `${name} is ${state}${reason ? `: ${reason}` : '.'}`;
  if (state === 'idle' || state === 'working') return line;
  const answer = state === 'blocked' ? `\n  Answer it:  drover answer ${name} LABEL` : '';
  return `${line}\n  See it:     drover peek ${name}${answer}`;
}
