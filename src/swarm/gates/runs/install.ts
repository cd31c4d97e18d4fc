import { randomUUID } from 'node:crypto';
import { existsSync, promises, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Context } from '../../../agents/context.ts';
import type { Team } from '../../../store/schema.ts';
import { digestOf } from '../../../system/digest.ts';
import { orNull } from '../../../system/errors.ts';
import { copyFolder, isInside, readIfExists, realPath, removeFolder, writeWhole } from '../../../system/files.ts';
import { gitStatus } from '../../../system/git.ts';
import { linkTarget } from '../../../system/own-code/paths.ts';
import { type Check, runProjectCommand } from '../../workspace/commands/project-command.ts';
import type { RunPlace } from '../../workspace/commands/sandbox.ts';
import { enter } from '../../workspace/place.ts';
import { installInputs } from './install-inputs.ts';

// What an install has made is copied aside before any test runs, out of every sandbox's reach. A later run gets a new
// clone and a new copy of that, so nothing that a test writes outlasts its run.

/** A copy serves only the process that made it. Since then, the machine may have lost power or got another Node. */
const THIS_PROCESS = randomUUID();
const MODULES = /^(.*?\/)??node_modules(?=\/|$)/;
const DEPENDENCY = /\/node_modules\/((?:@[^/]+\/)?[^/]+)\/package\.json$/;
/** A dependency's install script may read the project, as Prisma's does. Those of these common ones do not. */
const SELF_CONTAINED =
  /^(esbuild|fsevents|core-js(-pure)?|sharp|better-sqlite3|protobufjs|unrs-resolver|@swc\/core|@parcel\/watcher|@biomejs\/biome|@tailwindcss\/oxide)$/;

/** Runs the set-up command in a scratch clone of `commit`, unless the folder `kept` has what it would make. */
export async function installOrReuse(
  ctx: Context,
  team: Team,
  command: string,
  place: RunPlace,
  { commit, kept }: { commit: string; kept: string },
): Promise<Check> {
  const inputs = await installInputs(team.repo, commit, command);
  if (inputs === null) return runProjectCommand(ctx, team, command, place);
  const key = digestOf([THIS_PROCESS, command, inputs]);
  const index = join(kept, 'index.json');
  const copyOf = (folder: string): string => join(kept, digestOf(folder));
  const root = realPath(place.root);
  // A hook of the commit's has run in the clone, and may have left a link on the way.
  const isPlain = (folder: string): boolean => realPath(join(root, folder)) === join(root, folder);

  const known: { key: string; folders: string[] } | null = orNull(() => JSON.parse(readIfExists(index) ?? ''));
  if (
    known?.key === key &&
    known.folders.every((folder) => isPlain(folder) && existsSync(dirname(join(root, folder))))
  ) {
    for (const folder of known.folders) await copyFolder(copyOf(folder), join(root, folder));
    return { status: 'pass', exitCode: 0, durationMs: 0, output: '' };
  }

  const before = await changesIn(ctx, team, place);
  const check = await runProjectCommand(ctx, team, command, place);
  if (check.status !== 'pass') return check;
  const { folders, others } = await changesIn(ctx, team, place);
  if (before.folders.length > 0 || others !== before.others) return check;
  for (const folder of folders) if (!isPlain(folder) || !(await standsAlone(root, join(root, folder)))) return check;
  // The index goes first and comes last, so a copy that was cut off is never used.
  rmSync(index, { force: true });
  await removeFolder(kept);
  for (const folder of folders) await copyFolder(join(root, folder), copyOf(folder));
  writeWhole(index, JSON.stringify({ key, folders }));
  return check;
}

/** Where the clone differs from its commit: in which node_modules folders, and a list of all else. */
async function changesIn(ctx: Context, team: Team, place: RunPlace): Promise<{ folders: string[]; others: string }> {
  const clone = await enter(ctx, team, place.root, place.user);
  const status = await gitStatus(clone, '--untracked-files=all', '--ignored=matching');
  return {
    folders: [...new Set(status.flatMap(({ path }) => MODULES.exec(path)?.[0] ?? []))],
    others: JSON.stringify(status.filter(({ path }) => !MODULES.test(path))),
  };
}

/** Whether nothing in the folder leads out of the clone, or may have been made from the project's source. */
async function standsAlone(root: string, folder: string): Promise<boolean> {
  for (const entry of await promises.readdir(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (entry.isDirectory() && !(await standsAlone(root, path))) return false;
    if (entry.isSymbolicLink() && !isInside(root, linkTarget(path))) return false;
    const name = entry.isFile() && DEPENDENCY.exec(path)?.[1];
    if (!name || SELF_CONTAINED.test(name)) continue;
    const scripts = orNull(() => JSON.parse(readIfExists(path)?.trim() ?? '').scripts) ?? {};
    if (scripts.preinstall || scripts.install || scripts.postinstall) return false;
    if (existsSync(join(folder, 'binding.gyp'))) return false;
  }
  return true;
}
