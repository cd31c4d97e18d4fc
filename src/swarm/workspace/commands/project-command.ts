import { basename, dirname } from 'node:path';
import pLimit from 'p-limit';
import type { Context } from '../../../agents/context.ts';
import { buildPolicy } from '../../../agents/sandbox/policy.ts';
import type { Environment } from '../../../providers/provider.ts';
import { redactorFor } from '../../../store/redaction.ts';
import type { Team } from '../../../store/schema.ts';
import { formatDuration } from '../../../system/duration.ts';
import { DroverError } from '../../../system/errors.ts';
import { readIfExists, removeFolder, writeWhole } from '../../../system/files.ts';
import { workspaceEnvironment } from '../../../system/own-code/environment.ts';
import { layerOf, movePaths } from '../../../system/own-code/paths.ts';
import { run } from '../../../system/run.ts';
import { type Enclosure, enclose, type Policy, startEnclosed } from '../../../system/sandbox/enclose.ts';
import type { Redactor } from '../../../system/secrets/redactor.ts';
import { lastLines } from '../../../system/text.ts';
import { privatePath, teamEnvironment } from '../layout.ts';

const LAST_OUTPUT = 'last-output';
const KEPT_OUTPUT = 200_000;
/** So much more is read, and dropped once it is redacted, so that what is kept does not begin inside a secret. */
const MARGIN = 20_000;

/** Set-up and verify runs are heavy, so all of this process's share one limit. */
const heavyRuns = pLimit(1);

export interface Check {
  status: 'pass' | 'fail' | 'not_run';
  /** Null when the command did not run to its end. */
  exitCode: number | null;
  durationMs: number;
  output: string;
}

/** Whose caches a run uses. */
export type User = 'agents' | 'verify';

/** A workspace's top folder, the folder in it that commands run in, and what they get beside the team's environment. */
export interface RunPlace {
  root: string;
  cwd: string;
  user: User;
  env: Environment;
}

/** Runs one of the project's own commands in a workspace. Where it names the owner's checkout, it gets the workspace. */
export function runProjectCommand(ctx: Context, team: Team, command: string, place: RunPlace): Promise<Check> {
  const moved = movePaths({ root: place.root, repo: team.repo }, command, teamEnvironment(ctx.home, team.name).HOME);
  return runInWorkspace(ctx, team, moved, place);
}

/** Runs a shell command in the team's sandbox, with the workspace's version of the environment that the team was created in. */
export function runInWorkspace(ctx: Context, team: Team, command: string, place: RunPlace): Promise<Check> {
  const timeoutMs = ctx.config.timings.verifyTimeout;
  heavyRuns.concurrency = ctx.config.limits.parallelRuns;
  return heavyRuns(async (): Promise<Check> => {
    const started = Date.now();
    const enclosure = await encloseCommand(ctx, team, place);
    const owner = { team: team.name, workspace: place.root };
    const isBaseline = place.user === 'verify' && team.baseline === null;
    const options = {
      cwd: place.cwd,
      env: enclosure.env,
      timeoutMs,
      keep: KEPT_OUTPUT + MARGIN,
      interruptible: true,
      ...(isBaseline && { watch: noteOutput(ctx, team, await redactorFor(ctx.db, owner)) }),
    };
    const result = await startEnclosed(enclosure, (prefix) => {
      const [program = '', ...args] = [...prefix, '/bin/sh', '-c', `exec 2>&1\n${command}`];
      return run(program, args, options);
    });
    // The command's own errors go to stdout, so this is the sandbox's.
    if (result.status !== 0 && /^(bwrap|sandbox-exec): /.test(result.stderr))
      throw new DroverError('failed', `the sandbox did not start: ${result.stderr.trim()}`);
    const late = result.timedOut ? `\nIt was ended after ${formatDuration(timeoutMs)}.` : '';
    const durationMs = Date.now() - started;
    const output = (await redactorFor(ctx.db, owner)).text(result.stdout + result.stderr).trimEnd();
    const dropped = result.stdout.length < options.keep ? 0 : Math.min(MARGIN, output.length / 2);
    return {
      status: result.status === 0 ? 'pass' : 'fail',
      exitCode: result.status,
      durationMs,
      output: output.slice(dropped) + late,
    };
  });
}

/** The newest line of output from the verify of the base, which another process may be running. */
export function lastOutput(ctx: Context, team: Team): string {
  return readIfExists(privatePath(ctx.home, team.name, LAST_OUTPUT)) ?? '';
}

function noteOutput(ctx: Context, team: Team, redactor: Redactor): (text: string) => void {
  let [tail, notedAt] = ['', 0];
  return (text) => {
    tail = (tail + text).slice(-10_000);
    // A line that is not ended yet may hold half of a secret.
    const ended = tail.slice(0, Math.max(tail.lastIndexOf('\n'), tail.lastIndexOf('\r'), 0));
    if (ended === '' || Date.now() - notedAt < 250) return;
    notedAt = Date.now();
    try {
      writeWhole(privatePath(ctx.home, team.name, LAST_OUTPUT), lastLines(redactor.text(ended), 1));
    } catch {
      // A full disk is no reason to end the run.
    }
  };
}

/**
 * The sandbox for whatever drover itself runs in the clone at `root`: set-up, verify, and git too, since the clone's
 * config and hooks are a worker's. Null for a team that has no sandbox. Use it for one operation, and do not keep it.
 */
export async function encloseWorkspace(ctx: Context, team: Team, root: string, user: User): Promise<Enclosure | null> {
  const policy = await policyFor(ctx, team, { root, user, env: teamEnvironment(ctx.home, team.name) });
  return policy && enclose(policy);
}

/** As `encloseWorkspace`, for the project's commands, which get the workspace's environment with or without a sandbox. */
async function encloseCommand(ctx: Context, team: Team, place: RunPlace): Promise<Omit<Enclosure, 'mounts'>> {
  const owners = { ...teamEnvironment(ctx.home, team.name), ...place.env };
  // Working the policy out runs git, which must not be looked for on a PATH that a worker can write to.
  const policy = await policyFor(ctx, team, { ...place, env: owners });
  const env = workspaceEnvironment({ root: place.root, repo: team.repo }, policy?.env ?? owners);
  return policy ? enclose({ ...policy, env }) : { prefix: () => [], env };
}

/** Removes the temporary folder of those runs, and the workspace's own environments. */
export async function removeTemp(ctx: Context, team: Team, root: string): Promise<void> {
  await removeFolder(tempOf(ctx, team, root));
  await removeFolder(layerOf(root));
}

async function policyFor(ctx: Context, team: Team, { root, user, env }: Omit<RunPlace, 'cwd'>): Promise<Policy | null> {
  const { permissions, grants } = team.settings.member;
  if (permissions !== 'sandbox') return null;
  const workplace = { kind: 'clone', root, repo: team.repo } as const;
  return buildPolicy(ctx, { workplace, grants, env, temp: tempOf(ctx, team, root), cache: user });
}

function tempOf({ home }: Context, team: Team, root: string): string {
  return privatePath(home, team.name, 'tmp', `${basename(dirname(root))}-${basename(root)}`);
}
