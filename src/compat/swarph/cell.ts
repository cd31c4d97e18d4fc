import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { DroverError, messageOf } from '../../system/errors.ts';
import { expand } from '../../system/home.ts';
import { isName } from '../../system/names.ts';
import { readYaml } from '../../system/yaml.ts';
import { cellPath } from './paths.ts';

// swarph describes each long-lived agent, which it calls a cell, in a cell.yaml. drover only ever reads swarph's files.

const optional = <Type extends z.ZodType>(type: Type) => type.nullish().transform((value) => value ?? undefined);
const text = z.string({ error: ({ input }) => notText(input) }).trim();
const filled = text.min(1, 'it is empty');
const name = text.refine(isName, 'expected 1 to 64 of a-z, 0-9, - and _, starting with a letter or digit');

const pinFields = {
  cursor_path: optional(filled),
  tmux_session: optional(z.union([filled, z.int().transform(String)], 'expected text')),
  activity_marker_path: optional(filled),
};

/** A check needs nothing else, so the rest of the file may be out of date. */
const pinsSchema = z.object({
  name: optional(text),
  role: optional(text),
  ...pinFields,
  extra: optional(z.object(pinFields)),
});

/** Keys that are not listed are allowed, as in swarph. */
const cellSchema = z.object({
  schema_version: optional(z.literal('v1', 'only v1 is known')),
  name,
  role: name,
  cwd: filled,
  provider: optional(filled),
  session_id: optional(text.toLowerCase().pipe(z.guid('expected a UUID'))),
  starter_prompt_path: optional(filled),
  // swarph reads YAML 1.1, in which off, no, on and yes are booleans.
  sandbox: optional(z.union([filled, z.literal(false).transform(() => 'off')], 'expected the name of a sandbox')),
  always_approve: optional(z.union([z.boolean(), z.stringbool()], 'expected true or false')),
  git_identity: optional(z.object({ name: optional(filled), email: optional(filled) })),
  routing: optional(z.object({ native: optional(filled) })),
  assisted_memory: optional(z.object({ enabled: optional(z.unknown()) })),
});

/** A cell file's keys, with its paths made absolute. */
export type Cell = z.output<typeof cellSchema> & { path: string };

export function readCell(path: string, env: NodeJS.ProcessEnv = process.env): Cell {
  const cell = readYaml(path, 'cell file', cellSchema);
  const starter = cell.starter_prompt_path;
  return {
    ...cell,
    path,
    cwd: beside(path, cell.cwd, env),
    starter_prompt_path: starter && beside(path, starter, env),
  };
}

export interface FoundCell {
  path: string;
  /** The name that it was asked for by; null when it was found by path. */
  name: string | null;
  /** The name is `role-N`, and the file is the role's own, so this is one more agent of that cell. */
  instance: boolean;
}

/** swarph's lookup for `spawn`. Null when `target` is a plain name with no cell, or is left out with no cell here. */
export function findCell(target: string | undefined, env: NodeJS.ProcessEnv, cwd: string): FoundCell | null {
  const at = (path: string): FoundCell => ({ path: expand(cwd, path, env), name: null, instance: false });
  if (target === undefined) return existsSync(join(cwd, 'cell.yaml')) ? at('cell.yaml') : null;
  if (/^[a-z][\w+.-]*:\/\//i.test(target))
    throw new DroverError('usage', `a cell cannot be fetched from ${target}.`, 'Save it as a file, and give its path.');
  if (isCellPath(target)) return at(target === '.' ? 'cell.yaml' : target);

  const role = /^(.+)-([2-9]|[1-9]\d)$/.exec(target)?.[1];
  const [own, shared] = [cellPath(target, env), role && cellPath(role, env)];
  if (existsSync(own)) return { path: own, name: target, instance: false };
  return shared && existsSync(shared) ? { path: shared, name: target, instance: true } : null;
}

export function isCellPath(target: string): boolean {
  return /^\.$|[/\\]|\.ya?ml$/i.test(target);
}

export interface WatchdogPins {
  cursorPath?: string | undefined;
  tmuxSession?: string | undefined;
  activityMarkerPath?: string | undefined;
  /** Why a cell file that is there gave no pins. */
  problems: string[];
}

/** The pins of `./cell.yaml` if it describes this role, else of the role's file in the cells folder. Never throws. */
export function readWatchdogPins(role: string, env: NodeJS.ProcessEnv, cwd: string): WatchdogPins {
  const problems: string[] = [];
  const local = join(cwd, 'cell.yaml');
  for (const path of [local, cellPath(role, env)].filter((each) => existsSync(each))) {
    try {
      const cell = readYaml(path, 'cell file', pinsSchema);
      if (path === local && cell.role !== role && cell.name !== role) continue;
      const pinnedPath = (key: 'cursor_path' | 'activity_marker_path'): string | undefined => {
        const value = cell[key] ?? cell.extra?.[key];
        return value && beside(path, value, env);
      };
      return {
        cursorPath: pinnedPath('cursor_path'),
        tmuxSession: cell.tmux_session ?? cell.extra?.tmux_session,
        activityMarkerPath: pinnedPath('activity_marker_path'),
        problems,
      };
    } catch (error) {
      problems.push(messageOf(error));
    }
  }
  return { problems };
}

function beside(file: string, path: string, env: NodeJS.ProcessEnv): string {
  return expand(dirname(file), path, env);
}

function notText(value: unknown): string {
  if (value === undefined) return 'it is missing';
  return value === null ? 'it is empty (a bare ~ is too: write "~")' : 'expected text; put it in quotes';
}
