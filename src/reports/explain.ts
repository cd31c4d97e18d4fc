import { DateTime } from 'luxon';
import type { Context } from '../agents/context.ts';
import { Observer } from '../agents/observe/observer.ts';
import type { LiveEvidence, Verdict } from '../agents/observe/verdict.ts';
import type { Provider, Records } from '../providers/provider.ts';
import type { Reading } from '../providers/screens/reading.ts';
import { readScreen } from '../providers/screens/rules.ts';
import { getAgent } from '../store/agents.ts';
import { kindOf } from '../store/events.ts';
import { isoTime } from '../system/clock.ts';
import { DroverError } from '../system/errors.ts';
import { readUserFile } from '../system/files.ts';
import { isAlive } from '../system/processes.ts';
import { oneLine } from '../system/text.ts';
import type { Action } from '../watchdog/agent/actions.ts';
import { decide } from '../watchdog/agent/decide.ts';
import { type Situation, situationOf } from '../watchdog/agent/situation.ts';
import { readWorld } from '../watchdog/world.ts';
import { gist } from './activity.ts';

/** A state, with the rule and the evidence that decided it. */
export interface Explanation extends Omit<Verdict, 'resetsAt'> {
  resetsAt: string | null;
  /** What the screen says by itself; null when there is none to read. */
  screen: Pick<Reading, 'state' | 'rule' | 'evidence' | 'composer' | 'dialog'> | null;
  /** What the program's own files say. */
  records: Pick<Records, 'activity' | 'conversation' | 'version'> & { turn?: string };
  /** What the watchdog would do first if nothing changed. Left out for a saved screen. */
  next?: Forecast | null;
}

export interface Forecast {
  /** Null for now. */
  at: string | null;
  steps: string[];
}

/** A wait is made of a few shorter ones, such as the samples of a stall. */
const MOST_LOOKS = 20;

/** Reads a saved `capture-pane -p -e`, as if it had been seen at `at`. */
export function explainScreen(
  provider: Provider,
  file: string,
  title: string | undefined,
  at: string | undefined,
): Explanation {
  const now = at === undefined ? Date.now() : DateTime.fromISO(at.replace(' ', 'T')).toMillis();
  if (Number.isNaN(now))
    throw new DroverError('usage', `--at takes a time such as 2026-03-01T22:15:00Z, not ${JSON.stringify(at)}.`);
  const reading = readScreen(provider.screen, { ansi: readUserFile(file, 'screen'), title }, now);
  const { state, rule, errorKind, background } = reading;
  const resetsAt = isoTime(reading.resetsAt);
  return { state, rule, resetsAt, reason: null, errorKind, background, screen: onScreen(reading), records: {} };
}

/** Looks at the agent now, as the watchdog does. It types nothing and stores nothing. */
export async function explainAgent(ctx: Context, name: string): Promise<Explanation> {
  const agent = await getAgent(ctx.db, name);
  const { state, reason, resetsAt } = agent;
  // No look can add to an end that has been dealt with, or to a step that is under way.
  if (agent.wanted !== 'running' || agent.pending || state === 'lost') {
    const rule = agent.pending ? `${agent.pending}-under-way` : 'as-recorded';
    const rest = { errorKind: null, background: agent.background, screen: null, records: {}, next: null };
    return { state, rule, resetsAt: isoTime(resetsAt), reason, ...rest };
  }
  const evidence = await new Observer(ctx).look(agent);
  const live = evidence.kind === 'alive' ? evidence : null;
  // The user's liveness probe is the watchdog's to run, so its last word stands.
  if (live && state === 'stalled' && agent.history.stall?.key.endsWith(' liveness-probe')) live.probeFailure = reason;
  const world = await readWorld(ctx.db, ctx.home.host, ctx.config.prices);
  const now = Date.now();
  const watch = { watchingSince: isAlive(world.host.watchdog) ? 0 : now, restoreAfter: null };
  const situation = situationOf(ctx, world, agent, { evidence, progress: null }, watch);
  const { verdict } = decide(situation, now);
  return {
    ...verdict,
    resetsAt: isoTime(verdict.resetsAt),
    screen: live && onScreen(live.reading),
    records: live ? inRecords(live) : {},
    next: forecast(situation, now),
  };
}

function onScreen({ state, rule, evidence, composer, dialog }: Reading): Explanation['screen'] {
  return { state, rule, evidence, composer, dialog };
}

function inRecords({ records: { activity, conversation, version, turn } }: LiveEvidence): Explanation['records'] {
  return { activity, conversation, version, turn: turn && `${turn.outcome} at ${isoTime(turn.at)}` };
}

/** The first thing that the watchdog would do if nothing about the agent changed; null for nothing. Pure. */
function forecast(situation: Situation, now: number): Forecast | null {
  let [current, at] = [situation, now];
  for (let look = 0; look < MOST_LOOKS; look++) {
    const { actions, changes, progress, lookAt } = decide(current, at);
    const steps = actions.flatMap((action) => describe(action) ?? []);
    if (steps.length > 0) return { at: at === now ? null : isoTime(at), steps };
    if (lookAt === null) break;
    [current, at] = [{ ...current, agent: { ...current.agent, ...changes }, progress }, lookAt];
  }
  return null;
}

/** Null for what is only bookkeeping. */
function describe(action: Action): string | null {
  switch (action.kind) {
    case 'relaunch':
      return `launch it again${action.model ? `, with the model ${action.model}` : ''}`;
    case 'retire':
      return `record it as ${action.state}`;
    case 'mail':
      return `tell it "${oneLine(action.text, 80)}"`;
    case 'tell-leader':
      return 'tell its leader';
    case 'take-task':
      return 'take its task back';
    case 'pass-task':
      return 'give its task to another worker, or block it';
    case 'block-task':
      return 'block its task, and pass its question to the leader';
    case 'cancel':
      return 'close its dialog, approving nothing';
    case 'renew':
      return 'start it in a new conversation';
    case 'journal':
      if (action.entry.event === 'would') return `only note that ${action.entry.text}`;
      return kindOf(action.entry.event).alert ? `alert you: ${oneLine(gist(action.entry.text), 120)}` : null;
    case 'quote':
      return action.entry.alert ? 'tell you what it last said' : null;
    case 'deliver':
      return 'type its mail';
    case 'confirm':
      return 'look for the mail that it typed';
    case 'enter':
      return 'press Enter on the unsent text';
    case 'interrupt':
      return 'interrupt its turn';
    case 'choose':
      return `choose "${action.label}"`;
    case 'withdraw':
      return null;
  }
}
