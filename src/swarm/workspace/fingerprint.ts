import { join } from 'node:path';
import type { Context } from '../../agents/context.ts';
import { loadEnvironment } from '../../agents/launch/environment.ts';
import { buildPolicy } from '../../agents/sandbox/policy.ts';
import type { Agent, Team } from '../../store/schema.ts';
import { type Enclosed, runScript } from '../../system/git.ts';
import { agentDir } from '../../system/home.ts';
import { enclose } from '../../system/sandbox/enclose.ts';
import { enter, rootOf } from './place.ts';

/** The agent is not looked after while this runs. */
const TIMEOUT_MS = 20_000;

export interface Fingerprint {
  /** It changes when the files that the agent works on do. */
  print: string;
  /** No file at all has been written since the time that was asked about. */
  untouched: boolean;
}

/**
 * In a repository: its commit, the content of what is not committed, and the names of the ignored files, so that a batch
 * that fills an ignored folder counts and a cache that is rewritten does not. Elsewhere: the names of the files, and the
 * content of those that were written in the last hour. It writes nothing.
 */
const FINGERPRINT = `{
  if top=$(git rev-parse --show-toplevel 2>/dev/null) && cd "$top"; then
    git rev-parse --quiet --verify HEAD
    git diff-index --cached HEAD
    git diff-files --patch --full-index --no-ext-diff --no-textconv --submodule=diff
    git ls-files -z --others --exclude-standard |
      xargs -0 -n 200 sh -c 'for path; do shift; set -- "$@" "./$path"; done
        test $# = 0 || find "$@" -name .git -prune -o -type f -exec cksum {} +' sh
    git ls-files --others --exclude=node_modules --exclude='.*/' --exclude=venv --exclude=target --exclude='*.log'
  else
    find . \\( -name '.?*' -o -name node_modules \\) -prune -o -print -type f -mmin -60 -exec cksum {} +
  fi
} 2>/dev/null | cksum
test -z "$1" || written=$(find . \\( -name .git -o -name node_modules \\) -prune -o -newermt "$1" -print -quit 2>&1)
test -z "$1" || test -n "$written" || echo untouched`;

/** It throws if the files cannot be read in time. */
export async function fingerprintWorkspace(
  ctx: Context,
  agent: Agent,
  team: Team | undefined,
  since: number | null,
): Promise<Fingerprint> {
  // A leader and a reviewer have no files of their own.
  if (agent.spec.workplace?.kind === 'reader') return { print: '', untouched: true };
  return fingerprintAt(await placeOf(ctx, agent, team), since);
}

export async function fingerprintAt(place: Enclosed, since: number | null = null): Promise<Fingerprint> {
  const time = since === null ? '' : new Date(since).toISOString().replace('T', ' ').replace('Z', ' UTC');
  const [print = '', untouched] = (await runScript(place, FINGERPRINT, [time], { timeoutMs: TIMEOUT_MS })).split('\n');
  return { print, untouched: untouched !== undefined };
}

/** git runs what a repository's config names, so it never runs outside the sandbox of the agent that can write that. */
async function placeOf(ctx: Context, agent: Agent, team: Team | undefined): Promise<Enclosed> {
  const { workplace, permissions, grants, cwd } = agent.spec;
  if (team && workplace?.kind === 'clone') return enter(ctx, team, rootOf(agent));
  if (permissions !== 'sandbox' || !workplace) return { dir: cwd, enclosure: null };
  const policy = await buildPolicy(ctx, {
    workplace: { ...workplace, kind: 'reader', read: [workplace.root] },
    grants,
    env: loadEnvironment(ctx.home, agent.name),
    temp: join(agentDir(ctx.home, agent.name), 'fingerprint-tmp'),
    cache: 'agents',
  });
  return { dir: workplace.root, enclosure: enclose(policy) };
}
