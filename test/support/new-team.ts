import { onTestFinished } from 'vitest';
import { type Context, openContext } from '../../src/agents/context.ts';
import { updateHost } from '../../src/store/hosts.ts';
import { drawBlueprint, type SwarmRequest } from '../../src/swarm/team/blueprint.ts';
import { createSwarm } from '../../src/swarm/team/create.ts';
import { failureOf } from './failure.ts';
import type { Lab } from './lab.ts';

/** What `swarm create` would make of a plan with one task, "Tonight", for the team "t" with one worker. */
export function drawTeam(lab: Lab, ctx: Context, request: Partial<SwarmRequest> = {}) {
  return drawBlueprint(ctx, {
    name: 't',
    source: { kind: 'plan', file: lab.write('../plan.md', '- [ ] Tonight\n') },
    providers: ['scripted'],
    isolation: 'worktree',
    workers: 1,
    leader: false,
    settings: {},
    member: { cwd: lab.repo, permissions: 'ask' },
    env: lab.env,
    socket: lab.env.DROVER_TMUX_SOCKET,
    ...request,
  });
}

/** `swarm create` in this process, for a team that fails before any member is launched. */
export async function failToCreate(lab: Lab, request: Partial<SwarmRequest> = {}) {
  await updateHost(lab.db, lab.home.host, { mode: 'stopped' });
  const ctx = await openContext(lab.env);
  onTestFinished(() => ctx.close());
  return failureOf(drawTeam(lab, ctx, request).then((blueprint) => createSwarm(ctx, blueprint)));
}
