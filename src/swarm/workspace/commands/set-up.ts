import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Context } from '../../../agents/context.ts';
import type { Team } from '../../../store/schema.ts';
import { DroverError } from '../../../system/errors.ts';
import { realPath, removeFolder } from '../../../system/files.ts';
import { gitList } from '../../../system/git.ts';
import { linksIntoCheckout, shadowGlobalLinks } from '../../../system/own-code/copy.ts';
import { type Copy, layerOf } from '../../../system/own-code/paths.ts';
import { planPython } from '../../../system/own-code/python.ts';
import { LOCKFILES } from '../../../system/project.ts';
import { shellLine } from '../../../system/shell.ts';
import { markSetUp } from '../isolated/ignored.ts';
import { teamEnvironment } from '../layout.ts';
import { enter } from '../place.ts';
import { explainFailure } from './causes.ts';
import { type Check, runInWorkspace, runProjectCommand } from './project-command.ts';
import type { RunPlace } from './sandbox.ts';

/** A lockfile that the project does not keep, and that set-up has written, would count as a worker's uncommitted work. */
const IGNORE_NEW_LOCKFILES = [
  `new=$(git ls-files --others --exclude-standard -- ${shellLine(LOCKFILES.map((name) => `:(glob)**/${name}`))})`,
  `[ -z "$new" ] || { mkdir -p .git/info && { echo; echo "$new" | sed 's,^,/,'; } >> .git/info/exclude; }`,
].join('\n');

/**
 * Readies a new workspace to run its own code, and runs the set-up command in it. Returns the step that failed, or
 * null. Whatever runs a program or changes the workspace does so in the team's sandbox. `install` runs that command.
 */
export async function setUpWorkspace(
  ctx: Context,
  team: Team,
  place: RunPlace,
  install: typeof runProjectCommand = runProjectCommand,
): Promise<Check | null> {
  const copy = { root: place.root, repo: team.repo };
  const owners = teamEnvironment(ctx.home, team.name);
  const { setupCommand, folders } = team.settings;
  const failed = (check: Check, what: string): Check | null =>
    check.status === 'fail' ? { ...check, output: `${check.output}\n${what}` } : null;
  const step = async (script: string | null, what: string): Promise<Check | null> =>
    script === null ? null : failed(await runInWorkspace(ctx, team, script, place), what);

  await removeFolder(layerOf(place.root));
  mkdirSync(layerOf(place.root), { recursive: true });
  shadowGlobalLinks(copy, owners);
  const python = await step(await planPython(copy, place.cwd, owners), 'Its Python environment could not be made.');
  if (python !== null || setupCommand === null) return python;
  const cwd = join(place.root, folders?.setup ?? '');
  const check = await install(ctx, team, setupCommand, { ...place, cwd });
  const failure = failed(check, `The set-up command failed: ${setupCommand}`);
  return failure ?? step(await planRelinking(copy), 'Its links into your checkout could not be replaced.');
}

/** `setUpWorkspace` for a worker, whom a failure keeps from starting. */
export async function setUpWorker(ctx: Context, team: Team, worker: string, place: RunPlace): Promise<void> {
  await markSetUp(await enter(ctx, team, place.root), 'begun');
  const failure = await setUpWorkspace(ctx, team, place);
  const { setupCommand } = team.settings;
  if (failure === null) {
    if (setupCommand !== null) await runInWorkspace(ctx, team, IGNORE_NEW_LOCKFILES, { ...place, cwd: place.root });
    return markSetUp(await enter(ctx, team, place.root), 'ended');
  }
  throw new DroverError(
    'failed',
    `the set-up${setupCommand ? ' command' : ''} failed in the worktree of ${worker}${setupCommand ? `: ${setupCommand}` : '.'}`,
    ...(await explainFailure(ctx, team, failure.output)),
    ...(setupCommand ? ["Give another with --setup-cmd, or none with --setup-cmd ''."] : []),
  );
}

/** `npm link NAME` and a `file:` dependency with an absolute path install links to the checkout's packages. */
async function planRelinking(copy: Copy): Promise<string | null> {
  const manifests = await gitList(copy.repo, ['ls-files', '-z', '--', ':(glob)**/package.json']);
  const commands = manifests.flatMap((manifest) => {
    const folder = join(copy.root, dirname(manifest), 'node_modules');
    // A node_modules that is itself a link may be the checkout's own, which must stay as it is.
    if (realPath(folder) !== join(realPath(copy.root), dirname(manifest), 'node_modules')) return [];
    return linksIntoCheckout(copy, folder).map(([name, target]) =>
      shellLine(['ln', '-sfn', target, join(folder, name)]),
    );
  });
  return commands.length === 0 ? null : commands.join(' && ');
}
