import { assignsTasks } from '../../../store/teams.ts';
import type { TaskSource } from '../contract.ts';
import { type EpicTeam, withTracker } from './bd.ts';

// Most of the code loads only when it is used, since workers run the `task` commands all the time.

/** An epic that drover keeps in step both ways or, if the team's members keep it themselves, only copies. */
export function epicSource(team: EpicTeam): TaskSource {
  const { source } = team;
  return {
    label: `epic ${source.epic}`,
    tracker: {
      ...source,
      registers: `bd swarm create ${source.epic}`,
      rule: 'Each task is a bead, which drover claims and closes for you. Do not change it with bd, whatever the project says.',
      paths: /(^|\/)\.beads\//,
      environment: (member) => ({ BEADS_DIR: source.dir, BEADS_ACTOR: member }),
    },
    register: async (ctx) => ({ ...source, swarm: await withTracker(ctx, team, (bd) => bd.createSwarm(source.epic)) }),
    claim: async (ctx, task, worker) => (await import('./start.ts')).claimBead(ctx, team, task, worker),
    add: async (ctx, task) => (await withTracker(ctx, team, (bd) => bd.create(source.epic, task))).id,
    follow: assignsTasks(team)
      ? async (ctx) => (await import('./follow.ts')).followEpic(ctx, team)
      : async (ctx) => (await import('./mirror.ts')).mirrorEpic(ctx, team),
  };
}
