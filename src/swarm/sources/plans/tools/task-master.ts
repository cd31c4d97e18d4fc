import { dirname, join } from 'node:path';
import { orNull } from '../../../../system/errors.ts';
import { readUserFile } from '../../../../system/files.ts';
import type { JsonPath, UserJson } from '../../../../system/json.ts';
import { listSome, oneLine } from '../../../../system/text.ts';
import { type Reading, refusal } from '../reading.ts';
import { type Fields, idOf, idsOf, isFields, sectionsOf, textOf } from './fields.ts';
import { type Item, isToDo, paragraphs, section, toTasks } from './items.ts';
import { priorityOf, stateOf } from './states.ts';

// Task Master's tasks.json: `{ tasks }`, or one of those for each tag. A task's subtasks are its steps.

interface Tag {
  name: string;
  path: JsonPath;
  tasks: unknown[];
}

const NOT_FOR_WORKERS =
  /^(id|title|description|status|previous status|priority|dependencies|subtasks|is subtask|parent.*|complexity.*|recommended subtasks|expansion prompt|\w+ at)$/;
const MEDIUM = 2;

/** Null for JSON of another shape. */
export function readTaskMaster(json: UserJson, name: string): Reading | null {
  const tags = tagsOf(json.value);
  if (!isTaskMaster(json.value, tags)) return null;
  const chosen = chooseTag(tags, name);
  const { tasks, leftOut, warnings } = toTasks(itemsOf(chosen, json, name), name);
  const others = tags.filter((tag) => tag !== chosen);
  for (const tag of others) {
    for (const [index, task] of tag.tasks.entries()) {
      if (!isFields(task) || ['done', 'cancelled'].includes(stateOf(textOf(task.status)).state)) continue;
      const text = oneLine(`${idOf(task.id)}: ${textOf(task.title)}`, 200);
      const why = `it has the tag "${oneLine(tag.name)}"`;
      leftOut.push({ where: `line ${json.lineOf([...tag.path, index])}`, text, why });
    }
  }
  if (others.length > 0)
    warnings.unshift(`${name} is read for the tag "${oneLine(chosen.name)}". For another: task-master use-tag NAME`);
  return { format: 'Task Master', order: 'priority', preamble: '', tasks, leftOut, warnings };
}

/** Some of Ralph's variants have `tasks` too, with other words for being done, and more beside them. */
function isTaskMaster(file: unknown, tags: readonly Tag[]): boolean {
  const keys = new Set(tags.flatMap(({ tasks }) => tasks.filter(isFields).flatMap(Object.keys)));
  if (!keys.has('title') || [...keys].some((key) => /^(passes|depends_?on|blocked_?by|done|completed?)$/i.test(key)))
    return false;
  const hasOnlyTasks = Object.entries(file ?? {}).every(
    ([key, value]) => /^(tasks|meta|metadata)$/.test(key) || Array.isArray(value?.tasks),
  );
  const isTagged = tags.some(({ path }) => path.length > 1);
  return keys.has('testStrategy') || keys.has('subtasks') || (hasOnlyTasks && (keys.has('dependencies') || isTagged));
}

/** Those that have tasks. A file from before tags has only the one. */
function tagsOf(file: unknown): Tag[] {
  return Object.entries(isFields(file) ? file : {}).flatMap(([name, value]) => {
    const isOld = name === 'tasks' && Array.isArray(value);
    const tasks = isOld ? value : isFields(value) && value.tasks;
    return Array.isArray(tasks) && tasks.length > 0 ? { name, path: isOld ? [name] : [name, 'tasks'], tasks } : [];
  });
}

/** The one that Task Master itself would work on. */
function chooseTag(tags: readonly Tag[], name: string): Tag {
  const setting = (file: string, pick: (json: Fields & { global?: Fields }) => unknown): unknown =>
    orNull(() => pick(JSON.parse(readUserFile(join(dirname(name), '..', file), 'settings'))));
  const current =
    setting('state.json', (json) => json.currentTag) ??
    setting('config.json', (json) => json.global?.defaultTag) ??
    'master';
  const tag = tags.length === 1 ? tags[0] : tags.find((each) => each.name === current);
  if (tag) return tag;
  const names = listSome(tags.map((each) => each.name));
  const why = `the current tag, "${textOf(current)}", has no tasks. These have: ${names}.`;
  throw refusal(name, null, why, 'Choose one: task-master use-tag NAME');
}

function itemsOf({ path, tasks }: Tag, json: UserJson, name: string): Item[] {
  const whereIs = (...more: JsonPath): string => `line ${json.lineOf([...path, ...more])}`;
  const read = tasks.map((task, index) => {
    if (!isFields(task)) throw refusal(name, whereIs(index), 'a task must be an object, with an id and a title.');
    const id = idOf(task.id) || String(index + 1);
    const steps = [task.subtasks ?? []].flat().map((each, at) => {
      const fields = isFields(each) ? each : { title: each };
      const own = idOf(fields.id) || String(at + 1);
      const status = fields.status ?? task.status;
      return { fields, id: /^\d+$/.test(own) ? `${id}.${own}` : own, ...stateOf(textOf(status)) };
    });
    return { task, id, steps, where: whereIs(index) };
  });
  const ids = new Set(read.map(({ id }) => id));
  const owners = new Map(read.flatMap(({ id, steps }) => steps.map((step) => [step.id, { id, step }] as const)));
  /** To depend on a subtask is to depend on its task, unless that subtask is done. */
  const resolve = (id: string): string | [] => {
    const owner = ids.has(id) ? undefined : owners.get(id);
    return owner?.step.state === 'done' ? [] : (owner?.id ?? id);
  };

  return read.map(({ task, id, steps, where }): Item => {
    const status = stateOf(textOf(task.status));
    const left = steps.filter(isToDo);
    const isReopened = status.state === 'done' && left.length > 0;
    const list = steps.map(({ id: own, fields, state, why }) => {
      const title = `${own} ${oneLine(textOf(fields.title))}`;
      if (state === 'done') return `- [x] ${title}`;
      if (!isToDo({ state })) return `- Leave out ${title}, since ${why}.`;
      const text = paragraphs([`- [ ] ${title}`, textOf(fields.description), ...sectionsOf(fields, [NOT_FOR_WORKERS])]);
      return text.replace(/\n(?=.)/g, '\n  ');
    });
    // In a subtask, a plain number means another subtask of the same task.
    const ofSteps = left
      .flatMap(({ fields }) => idsOf(fields.dependencies))
      .filter((each) => !owners.has(`${id}.${each}`));
    return {
      id,
      title: textOf(task.title),
      description: paragraphs([
        isReopened && 'This task is marked done, so do only the subtasks that are still unticked.',
        textOf(task.description),
        ...sectionsOf(task, [NOT_FOR_WORKERS]),
        section('Subtasks', list.join('\n')),
      ]),
      where,
      ...status,
      ...(isReopened && { state: 'unknown', why: 'it is marked done but has subtasks left' }),
      rank: [priorityOf(textOf(task.priority)) ?? MEDIUM],
      needs: idsOf(task.dependencies).flatMap((each) =>
        owners.get(each)?.id === id && each !== id ? [] : resolve(each),
      ),
      implied: ofSteps.flatMap(resolve).filter((each) => each !== id),
      unticked: steps.filter(({ state }) => state === 'waiting').length,
      allTicked: steps.length > 0 && steps.every(({ state }) => state === 'done'),
    };
  });
}
