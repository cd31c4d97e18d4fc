import { join } from 'node:path';
import type { Agent } from '../../store/schema.ts';
import { isoTime } from '../../system/clock.ts';
import { sourceOf } from '../sources/index.ts';
import type { TeamSnapshot } from '../tasks/snapshot.ts';
import { workspaceOf } from '../workspace/index.ts';
import { isWorker, logSession, MAX_WORKERS, REPORT_FILES, shortName } from '../workspace/layout.ts';
import { rootOf } from '../workspace/place.ts';

// `team.json` and `watchdog.state`, which people's scripts read.

export interface TeamView extends Pick<TeamSnapshot, 'team' | 'members' | 'attempts'> {
  dir: string;
  tick: number;
  /** The watchdog's, while it runs and looks after this team. */
  pid: number | null;
}

type Json = Record<string, unknown>;

export function teamJson(view: TeamView, now: number): Json {
  const { team, members, attempts } = view;
  const { isolation } = team.settings;
  const epic = sourceOf(team).tracker;
  const own = settingsJson(view);
  const leader = members.find(({ slot }) => slot === 0);
  const describe = (worker: Agent): Json => ({
    name: shortName(team.name, worker.name),
    session: worker.name,
    status: memberStatus(worker),
    current_task: attempts.find(({ agent }) => agent === worker.name)?.task ?? null,
    provider: worker.provider,
    ...(workspaceOf(team).isolated && { worktree: rootOf(worker), branch: worker.name }),
  });
  return {
    team_id: team.name,
    created_at: isoTime(team.createdAt),
    epic_id: epic?.epic ?? null,
    beads_swarm_id: epic?.swarm ?? null,
    leader: leader ? { session: leader.name, status: leaderStatus(leader), role: 'orchestrator' } : null,
    members: members.filter(isWorker).map(describe),
    config: { max_members: MAX_WORKERS, isolation_mode: isolation, base_branch: team.baseBranch },
    isolation,
    ...(epic && { beads_dir: epic.dir }),
    ...own,
    ci: { pr_template_path: null, ...own.ci },
    watchdog: { last_tick: isoTime(now), ...own.watchdog },
  };
}

/** Sets drover's keys in a `team.json` that another tool wrote, and keeps every other as it is. */
export function withSettings(json: Json, view: TeamView): Json {
  const merged: Json = { ...json, ci: json.ci ?? { pr_template_path: null } };
  for (const [key, value] of Object.entries(settingsJson(view)))
    merged[key] = typeof value === 'object' ? { ...(merged[key] as Json), ...value } : value;
  return merged;
}

function settingsJson({ team, dir, tick, pid }: TeamView): Json & { ci: Json; watchdog: Json } {
  const { settings } = team;
  return {
    ...(settings.shutdown && { status: 'shutdown', shutdown_at: isoTime(settings.shutdown.at) }),
    provider: settings.providers[0],
    commands: { verify: settings.verifyCommand ?? ':' },
    ci: { auto_pr: settings.autoPr },
    watchdog: {
      enabled: settings.watchdog,
      tick_min: tick / 60_000,
      session: logSession(team.name),
      pid_file: join(dir, 'watchdog.pid'),
      log_file: join(dir, 'watchdog.log'),
      use_loop: settings.useLoop,
      pid: pid?.toString(),
    },
    finalize: { policy: 'notify-only', report_path: join(dir, 'shared', REPORT_FILES.markdown) },
    worktree_path: team.repo,
  };
}

/** drover compares no hashes of screens, so `last_hash` is empty. `state` is its own word for the member. */
export function watchdogState({ team, members, tick }: TeamView, now: number): Json {
  const entries = members.map(({ name, state, since }) => {
    const last = COARSE_STATES[state];
    const cycles = last === 'STUCK' ? 1 + Math.floor(Math.max(now - since, 0) / tick) : 0;
    return [shortName(team.name, name), { stuck_cycles: String(cycles), last_hash: '', last_state: last, state }];
  });
  return Object.fromEntries(entries);
}

const COARSE_STATES: Record<Agent['state'], string> = {
  starting: 'ACTIVE',
  working: 'ACTIVE',
  retrying: 'ACTIVE',
  capped: 'CAPPED',
  idle: 'IDLE',
  stopped: 'IDLE',
  draft: 'STUCK',
  blocked: 'STUCK',
  errored: 'STUCK',
  unknown: 'STUCK',
  stalled: 'STUCK',
  exited: 'STUCK',
  lost: 'STUCK',
};

function leaderStatus({ state }: Agent): string {
  return state === 'starting' ? 'pending' : state === 'stopped' ? state : 'active';
}

function memberStatus({ state }: Agent): string {
  if (state === 'idle' || state === 'working' || state === 'blocked' || state === 'stopped') return state;
  return ['errored', 'stalled', 'exited', 'lost'].includes(state) ? 'error' : 'active';
}
