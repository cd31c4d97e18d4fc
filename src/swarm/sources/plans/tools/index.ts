import { parseUserJson } from '../../../../system/json.ts';
import { listSome, oneLine } from '../../../../system/text.ts';
import { type Reading, refusal } from '../reading.ts';
import { readBacklogTask } from './backlog.ts';
import { isTaskFile } from './backlog-file.ts';
import { isFields } from './fields.ts';
import { readRalph } from './ralph.ts';
import { readTaskMaster } from './task-master.ts';

/** A Markdown plan may start with `[ ] a task` or `[a link]`. */
const STARTS_AS_JSON = /^\s*(\{\s*["}]|\[\s*\{)/;

/** Reads a file of one of the planning tools. Null for any other text. */
export function readToolFile(text: string, name: string): Reading | null {
  if (isTaskFile(text, name)) return readBacklogTask(text, name);
  if (!STARTS_AS_JSON.test(text) && !/\.json$/i.test(name)) return null;
  const json = parseUserJson(text, name);
  const reading = readTaskMaster(json, name) ?? readRalph(json, name);
  if (reading) return reading;
  const keys = isFields(json.value) ? Object.keys(json.value).map((key) => oneLine(key, 30)) : [];
  throw refusal(
    name,
    null,
    `this is JSON, but has no tasks in the shape of Task Master's tasks.json or Ralph's prd.json.${keys.length > 0 ? ` Its keys are: ${listSome(keys)}.` : ''}`,
    'Task Master has "tasks", each with an "id", a "title" and a "status". Ralph has "userStories", each with a "title" and "passes".',
  );
}
