import { findCaller } from '../../../agents/caller.ts';
import { type Context, openContext } from '../../../agents/context.ts';
import { permit } from '../../../agents/permit.ts';
import { wakeWatchdog } from '../../../agents/wake.ts';
import { getHost } from '../../../store/hosts.ts';
import { type NewEntry, record } from '../../../store/journal.ts';
import { pendingMessages } from '../../../store/messages.ts';
import { tryLock } from '../../../store/sqlite.ts';
import { recentUses } from '../../../system/budget.ts';
import { describeError, messageOf } from '../../../system/errors.ts';
import { plural } from '../../../system/text.ts';
import { decideStale, type Facts, guard, noop, respawn, type Step } from './decide.ts';
import type { Gateway } from './gateway.ts';
import { Ledger } from './ledger.ts';
import { findSubject } from './observe.ts';
import { CHECK_EXIT, type Details, type Outcome } from './outcome.ts';
import type { CheckSettings } from './settings.ts';
import type { Subject } from './subject.ts';

interface Stale {
  settings: CheckSettings;
  gateway: Gateway | null;
  /** When the cell last moved, in epoch seconds. Each step is taken once for one such time. */
  mtime: number;
  age: number;
}

type Check = Stale & { ctx: Context; ledger: Ledger; subject: Subject; facts: Facts };

/** Decisions that leave the cell stuck until a person comes. */
const NEEDS_A_PERSON = [
  'a2_circuit_open',
  'noop_pane_unsafe',
  'noop_a15_cannot_relaunch',
  'noop_stalled',
  'noop_tmux_unknown',
];

/** Observes a cell that has not moved for too long, decides, and acts. */
export async function checkStale(stale: Stale, details: Details): Promise<Outcome> {
  const { settings, gateway, mtime } = stale;
  const ledger = new Ledger(settings);
  const unlock = tryLock(ledger.path('running'));
  if (!unlock) return outcomeOf(noop('check_in_progress'));
  let ctx: Context | undefined;
  try {
    ctx = await openContext();
    await permit(ctx.db, await findCaller(ctx), { command: 'watchdog --check', flags: [] });
    // The gateway can take seconds, and the look at the pane has to be the fresher of the two.
    const atGateway = await gateway?.unread();
    const subject = await findSubject(ctx, settings);
    const facts: Facts = {
      ...subject.facts,
      unread: gateway ? (atGateway ?? null) : (await pendingMessages(ctx.db, subject.managed ?? settings.peer)).length,
      woken: Math.floor(Number(ledger.marker('a1-fired') ?? Number.NaN)) === mtime,
      swapped: Math.floor(Number(ledger.marker('a15-model') ?? Number.NaN)) === mtime,
      swaps: ledger.history('a15-swaps'),
      respawns: ledger.history('a2-respawns'),
    };
    const { held, mode } = await getHost(ctx.db, ctx.home.host);
    if (held) facts.veto = noop('held', 'drover is on hold');
    else if (mode === 'observe-only') facts.veto ??= noop('watchdog_off', `the watchdog is ${mode}`);
    details.process_alive = facts.alive;
    details.unread_count = facts.unread;
    details.pane_activity_age_sec = facts.activityAgeSec;
    if (subject.managed !== null) details.managed = subject.managed;

    const check = { ...stale, ctx, ledger, subject, facts };
    const outcome = await take(check, decideStale(facts, settings, Date.now()));
    await announce(check, outcome).catch((error: unknown) => settings.warnings.push(messageOf(error)));
    return outcome;
  } finally {
    unlock();
    await ctx?.close();
  }
}

/** Each step is written down before it is taken, so a check that is killed never repeats it or escapes its breaker. */
async function take(check: Check, step: Step): Promise<Outcome> {
  const { settings, ledger, subject, facts, mtime } = check;
  const now = Date.now();
  // What stopped the swap may be a dialog, so the pane is looked at again before anything is ended.
  const escalate = async (why: string): Promise<Outcome> => {
    const fresh = await findSubject(check.ctx, settings);
    const again = { ...facts, ...fresh.facts };
    return take({ ...check, subject: fresh, facts: again }, guard(respawn(why), again, settings, now));
  };
  const refused = (marker: 'a1-fired' | 'a15-model'): Outcome => {
    ledger.unmark(marker);
    return outcomeOf(noop('pane_unsafe', 'its pane is not taking keys'));
  };
  try {
    if (step.event === 'a1_send_keys') {
      ledger.mark('a1-fired', mtime);
      if (!(await subject.wake(wakeText(check)))) return refused('a1-fired');
    } else if (step.event === 'a15_model_swap') {
      try {
        ledger.mark('a15-model', mtime);
      } catch {
        return await escalate('a15_marker_unverified');
      }
      ledger.saveHistory('a15-swaps', [...recentUses(facts.swaps, settings.a15SwapWindowSec * 1000, now), now]);
      const sent = await subject.swap().catch((error: unknown) => {
        if (facts.swapBy !== 'keys') throw error;
        settings.warnings.push(messageOf(error));
        return null;
      });
      if (sent === null) return await escalate('a15_send_failed');
      if (!sent) return refused('a15-model');
    } else if (step.event === 'a2_respawn') {
      ledger.saveHistory('a2-respawns', [...recentUses(facts.respawns, settings.a2RespawnWindowSec * 1000, now), now]);
      await subject.respawn(step.decision);
      ledger.unmark('a1-fired', 'a15-model');
    }
    return outcomeOf(step);
  } catch (error) {
    const details = { decision: step.decision, error: describeError(error) };
    return { event: step.event, details, exit: CHECK_EXIT.failed };
  }
}

function outcomeOf({ event, ...details }: Step): Outcome {
  return { event, details, exit: CHECK_EXIT[event] };
}

function wakeText({ settings, gateway, age, facts }: Check): string {
  const where = gateway ? 'Read your inbox.' : `Read them with: drover inbox ${settings.peer}.`;
  return `watchdog wake: you have been quiet for ${age}s, with ${plural(facts.unread ?? 0, 'unread message')}. ${where} This message is automatic, and is no answer or approval.`;
}

/** Tells `--notify-peer` of each step, and a person, once, of what only a person can mend. */
async function announce(check: Check, { event, details, exit }: Outcome): Promise<void> {
  const { ctx, settings, gateway, ledger, subject } = check;
  const { decision = '', reason } = details;
  const stepped = event !== 'noop' && event !== 'a2_dry_run';
  const failed = exit === CHECK_EXIT.failed;
  const stuck = failed || NEEDS_A_PERSON.includes(decision);
  const cause = `${check.mtime} ${decision}`;
  const told = ledger.marker('alerted')?.split('\n') ?? [];
  if (stuck && told.includes(cause)) return;

  if (gateway && settings.token && settings.notifyPeer && stepped) {
    const notice = `watchdog event=${event} cell=${settings.role} decision=${decision}${failed ? ' failed=true' : ''}`;
    await gateway.message(settings.notifyPeer, notice);
  }
  if (stuck) ledger.mark('alerted', [...told.filter((each) => each.startsWith(`${check.mtime} `)), cause].join('\n'));
  // The watchdog has told a person of its own breaker.
  if (!(stepped || stuck) || check.facts.veto?.event === 'a2_circuit_open') return;
  const reset = event === 'a2_circuit_open' ? ` To allow more now, delete ${ledger.path('a2-respawns')}` : '';
  const why = failed ? ` failed; see ${settings.log}` : reason ? `: ${reason}.${reset}` : '';
  const entry: NewEntry = { event: 'check', text: `quiet for ${check.age}s; ${decision}${why}`, alert: stuck };
  await record(ctx.db, { host: ctx.home.host, agent: subject.managed ?? settings.role }, entry);
  if (stuck) await wakeWatchdog(ctx);
}
