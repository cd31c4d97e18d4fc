import type { Context } from '../../../agents/context.ts';
import { redactorFor } from '../../../store/redaction.ts';
import type { Team } from '../../../store/schema.ts';
import { type Check, runProjectCommand } from '../../workspace/commands/project-command.ts';
import type { RunPlace } from '../../workspace/commands/sandbox.ts';
import { watchReports } from './junit.ts';
import type { TestResult } from './result.ts';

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
  const readReports = await watchReports(place, team.settings.verifyReport);
  const check = await runProjectCommand(ctx, team, command, place);
  const tests = await readReports();
  const redactor = await redactorFor(ctx.db, { team: team.name, workspace: place.root });
  return { ...check, ...(tests && { tests: redactor.data(tests) }) };
}
