import type { Context } from '../../../agents/context.ts';
import { panesOf } from '../../../agents/launch/marks.ts';
import { listAgents } from '../../../store/agents.ts';
import { defaultSocket } from '../../../system/tmux/server.ts';
import { noop, type Step } from './decide.ts';
import { managedSubject } from './managed.ts';
import { findSession, pickTarget } from './session.ts';
import type { CheckSettings } from './settings.ts';
import type { Subject } from './subject.ts';
import { unmanagedSubject } from './unmanaged.ts';

/** Works out whether the cell is an agent of drover's or a program in somebody's session, and looks at it. */
export async function findSubject(ctx: Context, settings: CheckSettings): Promise<Subject> {
  const session = await findSession(ctx.tmux(defaultSocket()), settings.tmuxSession).catch((error: Error) => error);
  if (session instanceof Error) {
    settings.warnings.push(session.message);
    return outOfReach(noop('tmux_unknown', session.message));
  }
  const panes = typeof session === 'object' ? session.panes : [];
  const { liveness = { processName: 'claude' } } = settings;
  const untagged = panes.filter(({ tag }) => tag === '');
  const target = pickTarget(ctx, untagged, 'processName' in liveness ? liveness.processName : null);

  // An agent that never came up was stopped by nobody, and is spawned like a new one.
  const agents = (await listAgents(ctx.db, { host: ctx.home.host })).filter(
    ({ wanted, state, pending, proven }) => proven || wanted === 'running' || state !== 'exited' || pending === 'stop',
  );
  const inSession = agents.filter(({ name }) => panesOf(ctx.home, name, panes).length > 0);
  const named = agents.find(({ name }) => name === settings.role);
  if (named && inSession.includes(named)) return managedSubject(ctx, settings, named);
  if (target?.certain && (target.provider.name !== 'generic' || inSession.length === 0))
    return unmanagedSubject(ctx, settings, session, target);
  const agent = named ?? inSession[0];
  if (agent) return managedSubject(ctx, settings, agent);
  if (panes.some(({ tag }) => tag !== '' && !tag.startsWith(`${ctx.home.id}:`)))
    return outOfReach(noop('managed_elsewhere', 'it is supervised under another DROVER_HOME'));
  return unmanagedSubject(ctx, settings, session, target);
}

/** A cell that cannot be looked at counts as alive, and is left alone. */
function outOfReach(veto: Step): Subject {
  const refuse = (): Promise<never> => Promise.reject(new Error(veto.reason));
  return {
    managed: null,
    facts: {
      alive: true,
      sessionExists: null,
      activityAgeSec: null,
      veto,
      noKeys: null,
      noEnding: null,
      swapBy: null,
    },
    wake: refuse,
    swap: refuse,
    respawn: refuse,
  };
}
