import { readdirSync, readlinkSync, realpathSync } from 'node:fs';
import { basename, extname, join } from 'node:path';
import { isDirectory } from '../../system/files.ts';
import { HAS_MOUNTS } from '../../system/sandbox/enclose.ts';
import type { Placeholder, Rule } from '../../system/sandbox/rules.ts';
import { type Environment, type Launch, type LaunchRequest, STAND_INS } from '../provider.ts';

/** A program's folder in the owner's home. Whatever else is in it, such as settings and plug-ins, is read-only. */
export interface ProgramFolder {
  path: string;
  /** It must write in the folder itself, because it locks or renames its login there. */
  inPlace?: boolean;
  /** The login and the transcripts. A name that ends in `/` is a folder, which is made if it is missing. */
  shared: readonly string[];
  /** Entries that it rewrites as it runs, and from which nothing is run later. */
  state: RegExp;
  /** Folders that it writes, and that hold things to run or another session's environment. Each agent has its own. */
  own: readonly string[];
  /** Files of which each agent gets this copy. */
  copies?: Record<string, string>;
  /** What it would load if that appeared. Where the real folder is written, each is made empty and protected. */
  loaded: readonly string[];
  /** The same, for those that must not be made. */
  never?: readonly string[];
}

/** What a sandbox adds to a launch. */
export interface Confined {
  rules: Rule[];
  files?: Record<string, string>;
  env?: Environment;
  args?: string[];
}

const TEMPORARY = /\.lock(\.owner)?$|\.tmp(\.|$)|^\.DS_Store$/;

/** Where it can, this gives the agent a folder of its own, through which only `shared` reaches the real one. */
export function confineFolder({ dir }: Pick<LaunchRequest, 'dir'>, folder: ProgramFolder): Confined {
  const { path, own, copies = {}, never = [] } = folder;
  const from = (name = ''): string => join(standInFor(dir, path), name);
  const tops = folder.shared.map(topOf);
  const known = [...tops, ...own, ...Object.keys(copies)];
  const others = (isDirectory(path) ? readdirSync(path, { withFileTypes: true }) : []).filter((entry) => {
    if (entry.isSymbolicLink() && tops.includes(entry.name)) return true;
    return !known.includes(entry.name) && !folder.state.test(entry.name) && !TEMPORARY.test(entry.name);
  });
  const shared = folder.shared.map((name) => sharedRule(path, name));
  const files = Object.fromEntries(
    Object.entries(copies).map(([name, text]) => [join(standInFor('', path), name), text]),
  );

  if (HAS_MOUNTS && !folder.inPlace) {
    const shown = others.map((entry): Rule => {
      const at = join(path, entry.name);
      return entry.isSymbolicLink()
        ? { access: 'link', path: at, from: readlinkSync(at) }
        : { access: 'read', path: at };
    });
    return { files, rules: [{ access: 'write', path, from: from(), placeholder: 'folder' }, ...shown, ...shared] };
  }
  return {
    files,
    rules: [
      { access: 'write', path, placeholder: 'folder' },
      ...others.map(({ name }): Rule => ({ access: 'protect', path: join(path, name) })),
      ...folder.loaded.map((name): Rule => ({ access: 'protect', path: join(path, name), placeholder: emptyOf(name) })),
      ...never.map((name): Rule => ({ access: 'protect', path: join(path, name), evenIfMissing: true })),
      ...own.map(
        (name): Rule => ({ access: 'write', path: join(path, name), from: from(name), placeholder: 'folder' }),
      ),
      ...Object.keys(copies).map(
        (name): Rule => ({ access: 'write', path: join(path, name), from: from(name), placeholder: emptyOf(name) }),
      ),
      // A file here is writable already, and with a rule of its own it could not be replaced.
      ...shared.filter((rule) => 'placeholder' in rule),
    ],
  };
}

/** The agent's own copy of one file that is in no program's folder. */
export function confineFile({ dir }: Pick<LaunchRequest, 'dir'>, path: string, text: string): Confined {
  return { files: { [standInFor('', path)]: text }, rules: [{ access: 'write', path, from: standInFor(dir, path) }] };
}

/** Where the agent's own `path` is, seen from outside its sandbox. */
export function standInFor(dir: string, path: string): string {
  return join(dir, STAND_INS, path);
}

/** Where drover finds the folder that the agent knows as `path`: its own, if its launch gave it one. */
export function asAgentSees(dir: string, path: string): string {
  const own = standInFor(dir, path);
  return isDirectory(own) ? own : path;
}

export function together(...parts: Confined[]): Confined {
  return {
    rules: parts.flatMap(({ rules }) => rules),
    files: Object.assign({}, ...parts.map(({ files }) => files)),
    env: Object.assign({}, ...parts.map(({ env }) => env)),
    args: parts.flatMap(({ args = [] }) => args),
  };
}

/** The launch with what its sandbox adds, if it has one. */
export function withSandbox(confined: Confined | false, launch: Launch): Launch {
  if (!confined) return launch;
  const { rules, files, env, args = [] } = confined;
  return {
    ...launch,
    rules,
    files: { ...launch.files, ...files },
    env: { ...launch.env, ...env },
    args: [...args, ...launch.args],
  };
}

/** Shows what the sandbox would hide, such as a cloud's login. */
export function readable(paths: readonly (string | undefined)[]): Confined {
  return { rules: paths.flatMap((path) => (path ? { access: 'read', path } : [])) };
}

/** The owner may keep transcripts elsewhere, behind a link. A link in the place of a file could be an agent's. */
function sharedRule(folder: string, name: string): Rule {
  if (!name.endsWith('/')) return { access: 'write', path: join(folder, name) };
  const top = join(folder, topOf(name));
  const path = join(isDirectory(top) ? realpathSync(top) : top, name.slice(topOf(name).length));
  return { access: 'write', path, placeholder: 'folder' };
}

function topOf(name: string): string {
  return name.split('/')[0] ?? name;
}

function emptyOf(name: string): Placeholder {
  if (name.endsWith('/')) return 'folder';
  // Claude Code warns of this file if it has no list.
  if (basename(name) === 'keybindings.json') return { text: '{ "bindings": [] }\n' };
  return { text: extname(name) === '.json' ? '{}\n' : '' };
}
