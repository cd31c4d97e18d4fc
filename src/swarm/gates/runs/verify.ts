import { rmSync } from 'node:fs';
import type { Context } from '../../../agents/context.ts';
import type { Team } from '../../../store/schema.ts';
import { digestOf } from '../../../system/digest.ts';
import { orNull } from '../../../system/errors.ts';
import { readIfExists, removeFolder, writeWhole } from '../../../system/files.ts';
import { recallGit } from '../../../system/git-recall.ts';
import { privatePath } from '../../workspace/layout.ts';
import { retryFailure } from './retry.ts';
import { NOT_RUN, type Purpose, runInScratch, type Verified } from './scratch.ts';

export const DISK_FULL = /No space left|ENOSPC|quota exceeded/;
/** From this status on, the shell says that a program is missing or was killed. */
const NOT_ITS_OWN_EXIT = 126;

export interface VerifyOptions {
  /** Runs it even if there is a result, and replaces that. */
  again?: true;
  /** Runs this in the place of the team's verify command. */
  command?: string;
  /** A failure for which this is true gets no second try. */
  expected?: (check: Verified) => boolean;
}

/** How the set-up and verify commands do on `commit`. A result is reused while its files and commands are the same. */
export async function verifyCommit(
  ctx: Context,
  team: Team,
  commit: string,
  purpose: Purpose,
  options: VerifyOptions = {},
): Promise<Verified> {
  const { verifyCommand, setupCommand, verifyReport } = team.settings;
  const command = options.command ?? verifyCommand;
  if (command === null) return NOT_RUN;
  const tree = await recallGit(team.repo, ['rev-parse', `${commit}^{tree}`]);
  const key = digestOf([tree, command, setupCommand, verifyReport]);
  const pathOf = (status: Verified['status']): string => privatePath(ctx.home, team.name, 'results', status, key);
  const paths = [pathOf('fail'), pathOf('pass')];
  if (options.again) for (const path of paths) rmSync(path, { force: true });
  // A power cut may have left half a file.
  const known = paths.map((path): Verified | null => orNull(() => JSON.parse(readIfExists(path) ?? ''))).find(Boolean);
  if (known) return known;

  const run = (): Promise<Verified> => runInScratch(ctx, team, commit, purpose, command);
  const first = await run();
  // A set-up usually needs the network, so it gets a second try.
  const check = await retryFailure(first.inconclusive ? await run() : first, run, command, options.expected);
  if (check.status === 'fail' && DISK_FULL.test(check.output)) return { ...check, inconclusive: true };
  if (!check.inconclusive && (check.exitCode ?? NOT_ITS_OWN_EXIT) < NOT_ITS_OWN_EXIT)
    writeWhole(pathOf(check.status), JSON.stringify(check));
  return check;
}

/** Whoever is told of a failure may mend the machine and ask again, and must then get a new run. */
export function forgetFailures({ home }: Context, team: Team): Promise<void> {
  return removeFolder(privatePath(home, team.name, 'results', 'fail'));
}
