import { relative } from 'node:path';
import type { Context } from '../../../agents/context.ts';
import { redactorFor } from '../../../store/redaction.ts';
import type { Team } from '../../../store/schema.ts';
import { realPath } from '../../../system/files.ts';
import { layerOf, movePaths } from '../../../system/own-code/paths.ts';
import { escapeRegExp } from '../../../system/text.ts';
import { type Check, runProjectCommand } from '../../workspace/commands/project-command.ts';
import type { RunPlace } from '../../workspace/commands/sandbox.ts';
import { teamEnvironment } from '../../workspace/layout.ts';
import { watchReports } from './junit.ts';
import type { TestResult } from './result.ts';
import { installHooks } from './runners.ts';

const CAUSED_BY_HOOKS = /^warning: `--logfile` is deprecated\n/gm;

/**
 * Runs a command of the project's, and reads what became of each test. There are no `tests` if no known runner got as
 * far as running any, as when Rust does not compile, or the command has stopped calling its runner.
 */
export async function runTests(
  ctx: Context,
  team: Team,
  command: string,
  place: RunPlace,
): Promise<Check & { tests?: TestResult[] }> {
  const hooks = await installHooks(place.root, teamEnvironment(ctx.home, team.name));
  const pattern = movePaths({ root: place.root, repo: team.repo }, team.settings.verifyReport ?? '');
  const readReports = await watchReports(place, pattern);
  const run = await runProjectCommand(ctx, team, `${hooks.start} ${command}`, place);
  const check = { ...run, output: run.output.replace(CAUSED_BY_HOOKS, '') };
  const found = [hooks.read(), await readReports()].filter((each) => each !== undefined);
  if (found.length === 0) return check;

  const root = realPath(place.root);
  // Each run may have other ones.
  const folders = [place.root, layerOf(place.root)].flatMap((folder) => [realPath(folder), folder]);
  const ownFolders = new RegExp(folders.map(escapeRegExp).join('|'), 'g');
  const redactor = await redactorFor(ctx.db, { team: team.name, workspace: place.root });
  const tests = found.flat().map(({ file, name, status }) => ({
    file: file && relative(root, realPath(file)),
    name: redactor.text(name.replace(ownFolders, '.')),
    status,
  }));
  return { ...check, tests: tests.sort((a, b) => a.file.localeCompare(b.file)) };
}
