import type { JournalEntry } from '../../../store/schema.ts';
import { isoTime } from '../../../system/clock.ts';

/** What every channel is given. A webhook and a command get it as JSON. */
export interface Notice extends Pick<JournalEntry, 'host' | 'agent' | 'team' | 'event' | 'text'> {
  /** The same on every try, so that a receiver can drop a repeat. */
  id: string;
  at: string;
  title: string;
}

/** Under every service's limit on a message, at four bytes a character. */
const MAX_CHARACTERS = 1000;

/** An entry's evidence stays behind: it can quote a screen. */
export function noticeOf({ seq, at, host, agent, team, event, text }: Omit<JournalEntry, 'alert' | 'detail'>): Notice {
  const characters = [...text];
  return {
    id: `${host}-${at}-${seq}`,
    at: isoTime(at),
    host,
    agent,
    team,
    event,
    title: `drover: ${agent ?? team ?? host} ${event}`,
    text: characters.length > MAX_CHARACTERS ? `${characters.slice(0, MAX_CHARACTERS - 1).join('')}…` : text,
  };
}
