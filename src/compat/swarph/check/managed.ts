import type { Context } from '../../../agents/context.ts';
import { buildCommand } from '../../../agents/launch/command.ts';
import { loadEnvironment } from '../../../agents/launch/environment.ts';
import { waitUntilUp } from '../../../agents/lifecycle/ready.ts';
import { probe } from '../../../agents/observe/liveness.ts';
import { Observer } from '../../../agents/observe/observer.ts';
import type { Evidence } from '../../../agents/observe/verdict.ts';
import { requestRestart } from '../../../agents/state.ts';
import { wakeWatchdog } from '../../../agents/wake.ts';
import { getHost } from '../../../store/hosts.ts';
import type { NewEntry } from '../../../store/journal.ts';
import { addMessage, pendingMessages, WATCHDOG } from '../../../store/messages.ts';
import type { Agent } from '../../../store/schema.ts';
import { findTeam } from '../../../store/teams.ts';
import { atomically } from '../../../store/transaction.ts';
import { DroverError } from '../../../system/errors.ts';
import { listPanes } from '../../../system/tmux/panes.ts';
import { circuitOpen, noop, type Step } from './decide.ts';
import type { CheckSettings } from './settings.ts';
import { believe, reasonToKeep, type Subject, secondsSince } from './subject.ts';

/** A cell that drover supervises. Each step is stored for the watchdog, which alone types and launches. */
export async function managedSubject(ctx: Context, settings: CheckSettings, agent: Agent): Promise<Subject> {
  const evidence = await new Observer(ctx).look(agent);
  const live = evidence.kind === 'alive' ? evidence : null;
  // Its recorded process says whether it lives. Only a probe that the user chose can doubt that.
  const panes = live && settings.liveness && (await listPanes(ctx.tmux(agent.socket), live.pane.sessionId));
  const stalled = Boolean(settings.liveness && panes && !believe(await probe(settings.liveness, panes), settings));
  const kept = reasonToKeep(ctx, agent, evidence);
  return {
    managed: agent.name,
    facts: {
      alive: !stalled && (live !== null || evidence.kind === 'doubt'),
      sessionExists: live ? true : null,
      activityAgeSec: live && secondsSince(live.pane.activityAt),
      veto: await vetoOf(ctx, agent, evidence, stalled),
      noKeys: null,
      noEnding: agent.spec.restartable ? kept : 'it is only watched: drover does not know how to launch it',
      swapBy: agent.provider === 'claude' ? 'relaunch' : null,
    },
    async wake(text) {
      await atomically(ctx.db, async (tx) => {
        // Mail that is waiting wakes it by itself.
        if ((await pendingMessages(tx, agent.name)).length === 0)
          await addMessage(tx, agent, { sender: WATCHDOG, type: 'check', text });
      });
      await wakeWatchdog(ctx);
      return true;
    },
    swap: () => relaunch(ctx, agent, 'a15_model_swap', settings.stableModel).then(() => true),
    respawn: (decision) => relaunch(ctx, agent, decision),
  };
}

async function vetoOf(ctx: Context, agent: Agent, evidence: Evidence, stalled: boolean): Promise<Step | null> {
  const { mode } = await getHost(ctx.db, ctx.home.host);
  if (agent.wanted !== 'running' && agent.state === 'exited')
    return circuitOpen(`the watchdog gave up: ${agent.reason}`);
  if (agent.wanted !== 'running' || (evidence.kind === 'ended' && evidence.status === 0))
    return noop('stopped', `it was stopped or it quit; resume it with: drover restart ${agent.name}`);
  if (mode !== 'on') return noop('watchdog_off', `the watchdog is ${mode}`);
  if (agent.team !== null && (await findTeam(ctx.db, agent.team))?.held)
    return noop('held', `team ${agent.team} is on hold`);
  if (evidence.kind === 'ended') {
    await wakeWatchdog(ctx);
    return noop('watchdog_restarts', 'it crashed, and the watchdog restarts it within its budget');
  }
  if (stalled && agent.spec.onStall !== 'recover')
    return noop('stalled', 'its process lives, and the liveness probe calls it dead');
  return null;
}

/** Asks the watchdog for a new generation in the same conversation, and waits until that is up. */
export async function relaunch(ctx: Context, agent: Agent, decision: string, model?: string): Promise<void> {
  const spec = { ...agent.spec, model: model ?? agent.spec.model };
  // A launch that is bound to fail must not cost a running agent.
  await buildCommand(ctx, { ...agent, spec }, loadEnvironment(ctx.home, agent.name));
  const entry: NewEntry = {
    event: 'restart',
    text: `restarted by watchdog --check (${decision})${model ? `, on ${model}` : ''}`,
  };
  const cutOff = agent.state === 'working' || agent.state === 'stalled';
  if (!(await requestRestart(ctx.db, agent, { entry, changes: { spec }, cutOff })))
    throw new DroverError('refused', `agent "${agent.name}" was restarted or stopped meanwhile.`);
  await wakeWatchdog(ctx);
  await waitUntilUp(ctx, agent.name);
}
