import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findAgent } from '../../store/agents.ts';
import { listPanes } from '../../system/tmux/panes.ts';
import type { Context } from '../context.ts';
import { planCommand } from '../launch/command.ts';
import { checkSessionIsFree } from '../launch/launch.ts';
import type { Preview } from '../launch/spec.ts';
import { withheldVariables } from '../sandbox/policy.ts';
import type { Site } from './site.ts';
import { isLive, resolveSpawn, type SpawnRequest } from './spawn.ts';

/** Works the launch out as the real one would, and writes nothing. */
export async function previewSpawn(ctx: Context, request: SpawnRequest, site: Site): Promise<Preview> {
  const inPlace = site.kind === 'in-place';
  const earlier = inPlace ? null : await findAgent(ctx.db, request.name);
  const running = earlier !== null && isLive(earlier);
  const agent = await resolveSpawn(ctx, request, earlier);
  const command = await planCommand(ctx, agent, request.env, inPlace ? join(tmpdir(), 'drover-XXXXXX') : undefined);
  if (site.kind === 'session')
    checkSessionIsFree(ctx, agent.name, await listPanes(ctx.tmux(site.socket)), earlier?.placement);
  const { cwd, permissions, billing } = agent.spec;
  const { argv, conversation, resumed, missing, env } = command;
  const withheld =
    permissions === 'sandbox' ? withheldVariables(env, agent.spec.grants, ctx.provider(agent.provider)) : [];
  return {
    ...{ name: agent.name, provider: agent.provider, site: site.kind, running, cwd, permissions, billing },
    ...{ argv, conversation, resumed, missing },
    env: {
      set: Object.keys(env).filter((name) => env[name] !== process.env[name]),
      dropped: Object.keys(request.env).filter((name) => !(name in env) || withheld.includes(name)),
    },
  };
}
