import type { Context } from '../../agents/context.ts';
import type { GateName, Terms } from '../../store/tables/checks.ts';
import { isoTime } from '../../system/clock.ts';
import { teamDir } from '../../system/home.ts';
import { shellLine } from '../../system/shell.ts';
import { sourceOf } from '../sources/index.ts';
import { describePushing } from '../tasks/following.ts';
import { inboxPath, logSession } from '../workspace/layout.ts';
import { rootOf } from '../workspace/place.ts';
import type { Blueprint } from './blueprint.ts';
import { trialCommand } from './checks.ts';

/** What `swarm create --dry-run` shows. */
export interface Preview extends Partial<NonNullable<Blueprint['understood']>> {
  team: string;
  dir: string;
  agents: string[];
  base: { repo: string; branch: string | null; commit: string };
  isolation: string;
  until: string | null;
  tasks: { id: string; title: string; after: string[]; done: boolean; terms?: Terms }[];
  verifyReport: string | null;
  gatesOff: GateName[];
  /** The reviewer's program. */
  reviewer: string | null;
  /** What drover would push unasked. */
  pushes: string | null;
  inboxes: string[];
  worktrees: { path: string; branch: string }[];
  sessions: string[];
  commands: { setup: string | null; verify: string | null; source: string | null; launch: Record<string, string> };
  warnings: string[];
}

export async function previewSwarm(ctx: Context, blueprint: Blueprint): Promise<Preview> {
  const { team, tasks, understood, members, env, warnings } = blueprint;
  const { settings } = team;
  const dir = teamDir(ctx.home, team.name);
  const names = members.map(({ name }) => name);
  const launch: Record<string, string> = {};
  for (const member of members) {
    if (member.host !== team.host) {
      launch[member.name] = `${member.provider}, on host ${member.host}`;
      continue;
    }
    const { argv } = await trialCommand(ctx, team, member, env);
    launch[member.name] = shellLine(argv.map((word) => (word === team.repo ? member.spec.cwd : word)));
  }
  const workers = members.filter(({ spec, host }) => spec.workplace?.kind === 'clone' && host === team.host);
  return {
    team: team.name,
    dir,
    agents: names,
    base: { repo: team.repo, branch: team.baseBranch, commit: team.baseCommit },
    isolation: settings.isolation,
    until: isoTime(settings.until),
    ...understood,
    tasks: tasks.map(({ id, title, after, status, terms }) => ({
      id,
      title,
      after,
      done: status === 'done',
      ...(terms && { terms }),
    })),
    verifyReport: settings.verifyReport ?? null,
    gatesOff: settings.gatesOff ?? [],
    reviewer: settings.reviewer ?? null,
    pushes: describePushing(team),
    inboxes: names.map((name) => inboxPath(ctx.home, team.name, name)),
    worktrees: workers.map(({ name, spec }) => ({ path: rootOf({ spec }), branch: name })),
    sessions: [...names, ...(settings.watchdog ? [logSession(team.name)] : [])],
    commands: {
      setup: settings.setupCommand,
      verify: settings.verifyCommand,
      source: sourceOf(team).tracker?.registers ?? null,
      launch,
    },
    warnings,
  };
}
