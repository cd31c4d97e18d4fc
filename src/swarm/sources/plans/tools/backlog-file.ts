import { basename } from 'node:path';
import { parseDocument } from 'yaml';
import { oneLine } from '../../../../system/text.ts';
import { refusal } from '../reading.ts';
import { type Fields, idOf, textOf } from './fields.ts';

/** One of Backlog.md's files: front matter, and Markdown below it. */
export interface TaskFile {
  fields: Fields;
  body: string;
}

const FRONT_MATTER = /^\s*---[ \t]*\n([\s\S]*?)\n---/;
/** Its documents, decisions and milestones have the same form. */
const NO_TASK = /^(doc|decision|m)-\d/i;
const TASK_KEYS = /^(id|title|status|priority|ordinal|dependencies|parent_task_id|references|documentation):/;

/** A plan of checkboxes may have front matter with an id and a status too, so one more sign is needed. */
export function isTaskFile(text: string, path: string): boolean {
  const [, head = ''] = FRONT_MATTER.exec(text) ?? [];
  const id = /^id:[ \t]*["']?([a-z]+-\d[\w.]*)/im.exec(head)?.[1]?.toLowerCase();
  if (id === undefined || NO_TASK.test(id) || !/^(status|title):/m.test(head)) return false;
  const isNamed = id.startsWith('task-') || basename(path).toLowerCase().startsWith(`${id} - `);
  return isNamed || /^(created_date|assignee):/m.test(head) || text.includes('<!-- AC:BEGIN');
}

/** Null for a file that has no task's id in its front matter. */
export function parseTaskFile(text: string, path: string): TaskFile | null {
  const [all, head = ''] = FRONT_MATTER.exec(text) ?? [];
  if (all === undefined) return null;
  const fields = readKeys(head, TASK_KEYS, path, all.slice(0, all.indexOf('---')).split('\n').length + 1);
  const id = idOf(fields.id);
  return id === '' || NO_TASK.test(id) ? null : { fields, body: text.slice(all.length) };
}

/**
 * Reads only the wanted keys, each by itself, since Backlog.md writes others that are no YAML, such as `assignee: @me`.
 * Every value is text, so that the id 1.10 is not 1.1.
 */
export function readKeys(yaml: string, wanted: RegExp, path: string, firstLine = 1): Fields {
  const fields: Fields = {};
  let line = firstLine;
  for (const entry of yaml.split(/\n(?=\w+:|[<=>]{7})/)) {
    const refuse = (why: string): Error => refusal(path, `line ${line}`, why);
    if (/^[<=>]{7}/.test(entry)) throw refuse("here are git's conflict markers.");
    const key = wanted.exec(entry)?.[1];
    if (key !== undefined) {
      const document = parseDocument(entry, { schema: 'failsafe', prettyErrors: false });
      const [fault] = document.errors;
      if (key in fields) throw refuse(`"${key}" is given twice.`);
      // People write "title: Fix: the #2 bug" with no quotes.
      if (key === 'title' && (fault || /^title:\s*[^"'>|\s]/.test(entry)))
        fields.title = oneLine(entry.slice('title:'.length));
      else if (fault) throw refuse(`"${key}" cannot be read: ${fault.message}`);
      else fields[key] = document.toJS()[key];
      if (/^(null|~)$/.test(textOf(fields[key]))) fields[key] = '';
    }
    line += entry.split('\n').length;
  }
  return fields;
}
