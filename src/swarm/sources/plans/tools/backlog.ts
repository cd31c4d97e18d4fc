import { existsSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { orNull } from '../../../../system/errors.ts';
import { entriesOf, isDirectory, readUserFile } from '../../../../system/files.ts';
import { listSome, oneLine } from '../../../../system/text.ts';
import { MAX_TASKS } from '../../../tasks/graph.ts';
import type { LeftOut } from '../../contract.ts';
import { type Reading, refusal, tooManyTasks } from '../reading.ts';
import { findTerms, termsOf } from '../terms.ts';
import { parseTaskFile, readKeys, type TaskFile } from './backlog-file.ts';
import { idOf, idsOf, textOf } from './fields.ts';
import { type Item, isToDo, paragraphs, section, toTasks } from './items.ts';
import { priorityOf, type State, stateOf } from './states.ts';

// A Backlog.md project has config.yml, and one task to a file in tasks/, completed/, drafts/ and archive/tasks/.

type Entry = Item & { parent: string };

interface Config {
  statuses: string[];
  priorities: string[];
}

/** Where else a dependency may be, and what that says of it. The tool gives an archived task's id to a new one. */
const SHELVES: [folder: string, state: State, why: string][] = [
  ['completed', 'done', ''],
  ['drafts', 'waiting', 'it is a draft'],
  ['archive/tasks', 'cancelled', 'it is archived'],
];
const OTHER_PLANS = [
  'tasks.md',
  'tasks.json',
  'prd.json',
  'plan.md',
  'tasks/tasks.json',
  '.taskmaster/tasks/tasks.json',
];

/** `path` is the folder of tasks, the backlog's own, or the project's. */
export function readBacklog(path: string): Reading {
  const folder = ['backlog/tasks', '.backlog/tasks', 'tasks'].map((each) => join(path, each)).find(isDirectory) ?? path;
  const config = configOf(folder);
  const entries: Entry[] = [];
  const unread: LeftOut[] = [];
  const files = filesIn(folder, basename(resolve(folder)) === 'tasks');
  if (files.length > MAX_TASKS) throw tooManyTasks(path);
  for (const file of files) {
    const [text, where] = [readUserFile(file, 'task'), relative(path, file)];
    const parsed = parseTaskFile(text, file);
    if (parsed) entries.push(entryOf(parsed, where, config));
    else if (!/^readme\.md$/i.test(basename(file)))
      unread.push({
        where,
        text: oneLine(text.replace(/^[-#\s]+/, '').split('\n', 1)[0] ?? '', 80),
        why: 'it has no front matter with an id',
      });
  }
  if (entries.length === 0) {
    const other = OTHER_PLANS.map((each) => join(path, each)).find((each) => existsSync(each));
    const why = `a folder is a plan only if it holds Backlog.md's tasks, each a Markdown file with an id in its front matter.`;
    throw refusal(path, null, why, other ? `Give the file: --plan ${other}` : 'For any other plan, give its file.');
  }
  const { tasks, leftOut, warnings } = toTasks(linked(entries, shelved(folder, path, config)), path);
  return { format: 'Backlog.md', order: 'priority', preamble: '', tasks, leftOut: [...leftOut, ...unread], warnings };
}

/** A person who names one task wants it done, whatever it waits for. */
export function readBacklogTask(text: string, path: string): Reading {
  const [folder, config] = [dirname(path), configOf(dirname(path))];
  const entry = entryOf(parseTaskFile(text, path) ?? { fields: {}, body: text }, 'line 1', config);
  const reading = toTasks([{ ...entry, needs: [] }], path);
  const beside = (): Entry[] => [
    ...filesIn(folder, false).flatMap((file) => quietly(file, file, config)),
    ...shelved(folder, path, config),
  ];
  const done = entry.needs.length > 0 ? beside().filter(({ state }) => state === 'done') : [];
  const unmet = entry.needs.filter((id) => !done.some((each) => keyOf(each.id) === keyOf(id)));
  if (unmet.length > 0 && isToDo(entry))
    reading.warnings.push(
      `${path}: the task depends on ${listSome(unmet)}, and goes ahead without. For those too, give the folder.`,
    );
  return { format: 'Backlog.md', order: 'parallel', preamble: '', ...reading };
}

function entryOf({ fields, body }: TaskFile, where: string, { statuses, priorities }: Config): Entry {
  const id = idOf(fields.id);
  const priority = textOf(fields.priority).toLowerCase();
  const ordinal = Number.parseFloat(textOf(fields.ordinal));
  const { state, why } = stateOf(textOf(fields.status));
  const unticked = body.match(/^\s*[-*+] \[ \]/gm)?.length ?? 0;
  return {
    id,
    title: textOf(fields.title),
    description: paragraphs([
      body.replace(/^<!-- [A-Z_:]+:(BEGIN|END) -->[ \t]*\n?/gm, '').trim(),
      section('References', textOf([fields.references, fields.documentation].flat())),
    ]),
    where,
    state: state === 'unknown' ? stateOfColumn(textOf(fields.status), statuses) : state,
    why,
    rank: [
      priorities.includes(priority) ? priorities.indexOf(priority) : (priorityOf(priority) ?? Number.MAX_VALUE),
      Number.isNaN(ordinal) ? Number.MAX_VALUE : ordinal,
    ],
    needs: idsOf(fields.dependencies),
    unticked,
    allTicked: unticked === 0 && /^[ \t]*[-*+] \[x\]/im.test(body),
    parent: idOf(fields.parent_task_id) || (/^(.+)\.\d+$/.exec(id)?.[1] ?? ''),
    terms: termsOf(findTerms(body.split('\n'))),
  };
}

/** In any language, the board's last column is for what is done, unless the board has more after its "Done". */
function stateOfColumn(status: string, statuses: readonly string[]): State {
  const column = statuses.indexOf(status.toLowerCase());
  const named = statuses.findIndex((each) => stateOf(each).state === 'done');
  const done = named < 0 ? statuses.findLastIndex((each) => stateOf(each).state === 'unknown') : named;
  if (column === 0) return 'open';
  if (column < 0 || column < done) return 'unknown';
  return column === done ? 'done' : 'waiting';
}

/** Spells each dependency as its task does. A task comes after its subtasks, and those after what it depends on. */
function linked(entries: readonly Entry[], shelves: readonly Entry[]): Item[] {
  const byKey = new Map<string, Entry>();
  for (const each of [...entries.filter(isToDo), ...entries, ...shelves])
    for (const key of [keyOf(each.id), keyOf(each.id).replace(/^(?!draft-)[a-z]+-/, '')])
      if (!byKey.has(key)) byKey.set(key, each);
  // A project that has changed its prefix still says "task-7" here and there.
  const find = (id: string): Entry | undefined => byKey.get(keyOf(id)) ?? byKey.get(keyOf(id).replace(/^task-/, ''));
  const spelled = (id: string): string => find(id)?.id ?? id;
  const children = new Map<Entry | undefined, Entry[]>(entries.map((each) => [each, []]));
  for (const each of entries) children.get(find(each.parent))?.push(each);

  const items = entries.map((entry): Item => {
    const wholes = new Set<Entry>();
    for (let up = find(entry.parent); up && !wholes.has(up); up = find(up.parent)) wholes.add(up);
    const [parent] = wholes;
    const stopped = [...wholes].find(
      (whole) => children.has(whole) && (whole.state === 'cancelled' || whole.state === 'waiting'),
    );
    const parts = children.get(entry)?.map(({ id }) => id) ?? [];
    return {
      ...entry,
      description: paragraphs([
        entry.description,
        parent && `It is a subtask of ${parent.id}, "${oneLine(parent.title, 200)}", in ${parent.where} of the plan.`,
        parts.length > 0 && `Its subtasks, ${listSome(parts, 30)}, are tasks of their own. Do only what they leave.`,
      ]),
      ...(stopped &&
        isToDo(entry) && { state: stopped.state, why: `it is a subtask of ${stopped.id}, which is left out` }),
      needs: entry.needs.map(spelled),
      implied: [...parts, ...[...wholes].filter(isToDo).flatMap(({ needs }) => needs.map(spelled))],
    };
  });
  const needed = new Set(items.filter(isToDo).flatMap(({ needs }) => needs.map(find)));
  const unfinished = shelves.filter(({ state }) => state !== 'done');
  // Under another name, a shelved task whose id was given again is not mistaken for the new one.
  const apart = (each: Entry): Entry => (find(each.id) === each ? each : { ...each, id: `${each.id} (old)` });
  return [...items, ...shelves.filter((each) => each.state === 'done' && needed.has(each)), ...unfinished.map(apart)];
}

/** The tasks beside the folder of tasks. */
function shelved(folder: string, path: string, config: Config): Entry[] {
  if (basename(resolve(folder)) !== 'tasks') return [];
  return SHELVES.flatMap(([shelf, state, why]) =>
    filesIn(join(folder, '..', shelf), true)
      .flatMap((file) => quietly(file, relative(path, file), config))
      .map((entry) => ({ ...entry, unticked: 0, ...(entry.state !== 'done' && { state, why }) })),
  );
}

/** A fault in a file that is only looked at must not get the plan refused. */
function quietly(file: string, where: string, config: Config): Entry | [] {
  const parsed = orNull(() => parseTaskFile(readUserFile(file, 'task'), file));
  return parsed ? entryOf(parsed, where, config) : [];
}

/** In the order of their numbers. */
function filesIn(folder: string, deep: boolean): string[] {
  const numbered = (name: string): string => name.replace(/(\.md$| - .*)/i, '');
  return entriesOf(folder)
    .filter(({ name }) => !name.startsWith('.'))
    .sort((a, b) => numbered(a.name).localeCompare(numbered(b.name), 'en', { numeric: true }))
    .flatMap((entry) => {
      const path = join(folder, entry.name);
      return entry.isDirectory() ? (deep ? filesIn(path, true) : []) : /\.md$/i.test(entry.name) ? path : [];
    });
}

function configOf(folder: string): Config {
  const path = ['../config.yml', '../config.yaml', '../../backlog.config.yml']
    .map((each) => join(folder, each))
    .find((each) => existsSync(each));
  const fields = path === undefined ? {} : readKeys(readUserFile(path, 'config'), /^(statuses|priorities):/, path);
  const list = (value: unknown): string[] => [value ?? []].flat().map((each) => textOf(each).toLowerCase());
  return { statuses: list(fields.statuses), priorities: list(fields.priorities) };
}

/** TASK-007 is task-7. */
function keyOf(id: string): string {
  return id.toLowerCase().replace(/(?<!\d)0+(?=\d)/g, '');
}
