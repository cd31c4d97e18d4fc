import type { Context } from '../../../agents/context.ts';
import { redact } from '../../../store/redaction.ts';
import type { Team } from '../../../store/schema.ts';
import type { WatchedBase } from '../../../store/tables/teams.ts';
import { changeSettings } from '../../../store/teams.ts';
import {
  gitError,
  gitList,
  NO_HOOKS,
  remoteOf,
  resolveCommit,
  tryGit,
  withoutRepository,
} from '../../../system/git.ts';
import { oneLine } from '../../../system/text.ts';
import { teamEnvironment } from '../../workspace/layout.ts';
import { baseTip } from '../survey.ts';
import { fetchedRef } from './meet.ts';

const FETCH_TIMEOUT_MS = 60_000;
/** With these a fetch does nothing but what its refspecs say. */
export const FETCH_ONLY = [
  '--quiet',
  '--refmap=',
  '--no-tags',
  '--no-prune',
  '--no-write-fetch-head',
  '--no-recurse-submodules',
  '--no-auto-gc',
];
/** Nobody is there to type a password, in a terminal or in a window. */
const NO_PROMPT = { GIT_TERMINAL_PROMPT: '0', GIT_ASKPASS: '', SSH_ASKPASS_REQUIRE: 'never', GCM_INTERACTIVE: 'never' };

/**
 * Stores where the base stands, here and on its remote, which is fetched unless that was done within `restMs`. Returns
 * the team, which is the very same object if there is no news.
 */
export async function watchBase(ctx: Context, team: Team, restMs: number): Promise<Team> {
  const before = team.settings.watched;
  const { fetchedAt = 0, remote: known } = before ?? {};
  const isDue = Math.abs(Date.now() - fetchedAt) >= restMs;
  const remote = isDue ? await fetchBase(ctx, team) : known;
  const local = await baseTip(team);
  if (!isDue && local === before?.local) return team;
  return changeSettings(ctx.db, team.name, { watched: { local, remote, fetchedAt: isDue ? Date.now() : fetchedAt } });
}

/** In a fork that is `upstream`, where the pull request goes. */
export async function baseRemote({ repo, baseBranch }: Team): Promise<string | null> {
  return (await gitList(repo, ['remote'])).includes('upstream') ? 'upstream' : remoteOf(repo, baseBranch);
}

/** It moves none of the person's refs. Undefined if there is no remote, or that has no such branch. */
async function fetchBase(ctx: Context, team: Team): Promise<WatchedBase['remote']> {
  const { repo, baseBranch } = team;
  if (baseBranch === null) return undefined;
  const name = await baseRemote(team);
  if (name === null) return undefined;
  const ref = fetchedRef(team);
  // The reflog shows what a forced push has taken out.
  const settings = [...NO_HOOKS, '-c', 'core.logAllRefUpdates=always'];
  const args = ['fetch', ...FETCH_ONLY, '--', name, `+refs/heads/${baseBranch}:${ref}`];
  const env = { ...withoutRepository(teamEnvironment(ctx.home, team.name)), ...NO_PROMPT, LANGUAGE: 'en' };
  const fetch = () => tryGit(repo, [...settings, ...args], { env, timeoutMs: FETCH_TIMEOUT_MS });
  let result = await fetch();
  // Of two processes that move the same ref at once, one fails.
  if (result.stderr.includes('cannot lock ref')) result = await fetch();
  if (result.stderr.includes("couldn't find remote ref")) return undefined;
  const commit = await resolveCommit(repo, ref);
  if (result.status === 0) return { name, commit };
  // git quotes the remote's address, which may hold a token.
  const said = gitError(args, result).message.replace(/\/\/[^/\s]*@/g, '//');
  return { name, commit, problem: oneLine(await redact(ctx.db, { team: team.name }, said), 300) };
}
