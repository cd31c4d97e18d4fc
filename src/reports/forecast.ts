import { kindOf } from '../store/events.ts';
import { isoTime } from '../system/clock.ts';
import { oneLine } from '../system/text.ts';
import type { Action } from '../watchdog/agent/actions.ts';
import { decide } from '../watchdog/agent/decide.ts';
import type { Situation } from '../watchdog/agent/situation.ts';
import { gist } from './activity.ts';

export interface Forecast {
  /** Null for now. */
  at: string | null;
  steps: string[];
}

/** A wait is made of a few shorter ones, such as the samples of a stall. */
const MOST_LOOKS = 20;

/** The first thing that the watchdog would do if nothing about the agent changed; null for nothing. Pure. */
export function forecast(situation: Situation, now: number): Forecast | null {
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
    case 'block-task':
      return 'block its task, and pass its question to the leader';
    case 'cancel':
      return 'close its dialog, approving nothing';
    case 'renew':
      return 'start it in a new conversation';
    case 'journal':
      if (action.entry.event === 'would') return `only note that ${action.entry.text}`;
      return kindOf(action.entry.event).alert ? `alert you: ${oneLine(gist(action.entry.text), 120)}` : null;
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
