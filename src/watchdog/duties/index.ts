import type { Context } from '../../agents/context.ts';
import { publishSolo } from '../../swarm/solo/work.ts';
import { noteCheckoutChanges } from '../../swarm/team/checkout-watch.ts';
import { workspaceOf } from '../../swarm/workspace/index.ts';
import { dropPassedRefs } from '../../swarm/workspace/passed-refs.ts';
import type { Watch } from '../agent/situation.ts';
import type { PeriodicDuty, World } from '../world.ts';
import { awakeDuty } from './awake.ts';
import { folderDuty } from './folders.ts';
import { hostDuties } from './hosts/duties.ts';
import { heartbeatSender } from './notify/channels.ts';
import { Notifier } from './notify/notifier.ts';
import { pruneOld } from './prune.ts';
import { subagentDuty } from './subagents.ts';

export function periodicDuties(ctx: Context, watch: Watch): PeriodicDuty[] {
  const notifier = new Notifier(ctx);
  const eachTick = Math.min(ctx.config.timings.tick, 60_000);
  return [
    { name: 'prune', everyMs: 3_600_000, run: () => pruneOld(ctx) },
    { name: 'checkouts', everyMs: eachTick, run: (world) => checkCheckouts(ctx, world) },
    { name: 'branches', everyMs: eachTick, run: branchPublisher(ctx) },
    { name: 'own-branches', everyMs: Math.min(eachTick, 5000), onChange: true, run: soloPublisher(ctx) },
    folderDuty(ctx),
    { name: 'notify', everyMs: 2000, onChange: true, run: () => notifier.pass() },
    { name: 'heartbeat', everyMs: 2000, run: heartbeatSender(ctx) },
    awakeDuty(ctx),
    ...hostDuties(ctx),
    subagentDuty(ctx, watch),
  ];
}

async function checkCheckouts(ctx: Context, { teams }: World): Promise<void> {
  for (const team of teams.filter(({ host }) => host === ctx.home.host)) await noteCheckoutChanges(ctx, team);
}

/** Copies commits out of the clones while workers are still at their tasks, so that a lost clone loses little. */
function branchPublisher(ctx: Context): PeriodicDuty['run'] {
  let since = 0;
  return async ({ teams, attempts }) => {
    // A file's time can be a little behind the clock.
    const began = Date.now() - 1000;
    const atWork = new Set([...attempts.values()].map(({ team }) => team));
    for (const team of teams.filter(({ name, host }) => host === ctx.home.host && atWork.has(name))) {
      await workspaceOf(team).publish(ctx, team, since);
      await dropPassedRefs(team);
    }
    since = began;
  };
}

/** The same for agents in no team, whose owner takes their work straight from the branch. */
function soloPublisher(ctx: Context): PeriodicDuty['run'] {
  let since = 0;
  return async ({ agents }) => {
    const began = Date.now() - 1000;
    // The owner may have deleted the branch of one that stopped long ago.
    for (const agent of agents)
      if (agent.wanted === 'running' || agent.since >= (since || began)) await publishSolo(ctx, agent, since);
    since = began;
  };
}
