import pLimit from 'p-limit';
import type { Context } from '../agents/context.ts';
import type { Team } from '../store/schema.ts';
import { formatDuration } from '../system/duration.ts';
import { run } from '../system/run.ts';
import { plainText } from '../system/text.ts';
import { teamEnvironment } from './environment.ts';
import { encloseWorkspace } from './sandbox.ts';

const KEPT_OUTPUT = 200_000;

/** Set-up and verify runs are heavy, so all of this process's share one limit. */
const heavyRuns = pLimit(1);

export interface Check {
  status: 'pass' | 'fail' | 'not_run';
  /** Null when the command did not run to its end. */
  exitCode: number | null;
  durationMs: number;
  output: string;
}

/** A workspace's top folder, the folder in it that commands run in, and whose it is. */
export interface RunPlace {
  root: string;
  cwd: string;
  user: 'agents' | 'verify';
}

/** Runs one of the project's own commands in a workspace, with the environment that the team was created in. */
export function runProjectCommand(
  ctx: Context,
  team: Team,
  command: string,
  place: RunPlace,
  env: Record<string, string>,
): Promise<Check> {
  const timeoutMs = ctx.config.timings.verifyTimeout;
  heavyRuns.concurrency = ctx.config.limits.parallelRuns;
  return heavyRuns(async (): Promise<Check> => {
    const started = Date.now();
    const outside = { ...teamEnvironment(ctx.home, team.name), ...env };
    const enclosure = await encloseWorkspace(ctx, team, place.root, place.user, outside);
    const [program = '', ...args] = [...(enclosure?.prefix ?? []), '/bin/sh', '-c', `exec 2>&1\n${command}`];
    const result = await run(program, args, {
      cwd: place.cwd,
      env: enclosure?.env ?? outside,
      timeoutMs,
      keep: KEPT_OUTPUT,
      interruptible: true,
    });
    const late = result.timedOut ? `\nIt was ended after ${formatDuration(timeoutMs)}.` : '';
    return {
      status: result.status === 0 ? 'pass' : 'fail',
      exitCode: result.status,
      durationMs: Date.now() - started,
      output:
        withoutSecrets(plainText(result.stdout + result.stderr).trimEnd(), teamEnvironment(ctx.home, team.name)) + late,
    };
  });
}

/** A failing test may print its environment, and the output goes on into mail, the store and the report. */
export function withoutSecrets(output: string, env: Record<string, string>): string {
  return Object.entries(env)
    .filter(([name, value]) => /KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL|DATABASE_URL/i.test(name) && value.length >= 8)
    .reduce((text, [name, value]) => text.replaceAll(value, () => `[${name}]`), output);
}
