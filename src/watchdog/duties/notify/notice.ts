import type { JournalEntry } from '../../../store/schema.ts';
import { isoTime } from '../../../system/clock.ts';
import { type Place, pathTo } from '../../../system/links.ts';
import { shellQuote } from '../../../system/shell.ts';
import { oneLine, present } from '../../../system/text.ts';

/** What every channel is given. A webhook and a command get it as JSON. */
export interface Notice extends Pick<JournalEntry, 'host' | 'agent' | 'team' | 'event' | 'text'> {
  /** The same on every try, so that a receiver can drop a repeat. */
  id: string;
  at: string;
  title: string;
  /** A dialog's labels, or the commands that deal with a blocked task. `text` ends with these and the link. */
  choices: string[];
  link: string | null;
}

type Entry = Omit<JournalEntry, 'alert' | 'detail'> & Partial<Pick<JournalEntry, 'detail'>>;

/** Under every service's limit on a message, at four bytes a character. */
const MAX_CHARACTERS = 1000;
const MAX_CHOICES_CHARACTERS = 600;

/** The rest of an entry's evidence stays behind: it can quote a screen. `dashboard` is the configured address. */
export function noticeOf(entry: Entry, dashboard?: string | null): Notice {
  const { seq, at, host, agent, team, event } = entry;
  const choices = choicesOf(entry);
  const link = dashboard ? dashboard + pathTo(placeOf(entry)) : null;
  const listed = choices.map(
    (choice) => `\n- ${oneLine(choice, Math.max(20, MAX_CHOICES_CHARACTERS / choices.length - 3))}`,
  );
  const ending = present([
    listed.length > 0 && cut(`\nChoices:${listed.join('')}`, MAX_CHOICES_CHARACTERS + 10),
    link && `\n${link}`,
  ]).join('');
  return {
    id: `${host}-${at}-${seq}`,
    at: isoTime(at),
    host,
    agent,
    team,
    event,
    title: `drover: ${agent ?? team ?? host} ${event}`,
    text: cut(entry.text, Math.max(100, MAX_CHARACTERS - [...ending].length)) + ending,
    choices,
    link,
  };
}

/** The task that an entry is about. */
export function taskOf({ detail }: Entry): string | undefined {
  return typeof detail?.task === 'string' ? detail.task : undefined;
}

function placeOf(entry: Entry): Place {
  const { agent, team, event } = entry;
  const task = taskOf(entry);
  if (team && task) return { team, task };
  if (team && (event === 'finalized' || event === 'plan-awaits-approval')) return { review: team };
  return agent ? { agent } : { team: team ?? undefined };
}

function choicesOf(entry: Entry): string[] {
  const task = taskOf(entry);
  if (entry.event === 'task-blocked' && task) {
    const which = `${shellQuote(task)} --team ${entry.team}`;
    return [`drover task retry ${which} --note "…"`, `drover task skip ${which}`];
  }
  return Array.isArray(entry.detail?.choices) ? entry.detail.choices : [];
}

function cut(text: string, most: number): string {
  const characters = [...text];
  return characters.length > most ? `${characters.slice(0, most - 1).join('')}…` : text;
}
