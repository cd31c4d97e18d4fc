import { statSync } from 'node:fs';
import { describeError, orNull } from '../../../system/errors.ts';
import { Gateway, wakePeers } from './gateway.ts';
import { CHECK_EXIT, type Details, type Outcome, warn, writeRow } from './outcome.ts';
import type { CheckSettings } from './settings.ts';

const HEALTHY = /^(healthy_|noop_(no_unread|pane_activity_recent|a1_already_fired_this_window)$)/;

/** One pass over one cell. Returns the status to exit with. A healthy cell costs no store, config or tmux. */
export async function runCheck(settings: CheckSettings): Promise<number> {
  const gateway = settings.gateway === undefined ? null : new Gateway(settings, settings.gateway);
  const { warnings } = settings;
  const details: Details = { role: settings.role, tmux_session: settings.tmuxSession };
  const outcome = await checkCell(settings, gateway, details).catch(
    (error: unknown): Outcome => ({
      event: 'error',
      details: { error: describeError(error) },
      exit: CHECK_EXIT.failed,
    }),
  );
  const { decision, error } = outcome.details;
  const said = error ? { error: await withoutSecrets(String(error)) } : null;
  writeRow(settings, outcome.event, {
    ...details,
    ...outcome.details,
    ...said,
    ...(warnings.length > 0 && { warnings }),
  });
  if (said) warn(said.error);

  let { exit } = outcome;
  if (!gateway && (settings.emitHealth || settings.dmWake || settings.peerHealthPoll || settings.notifyPeer))
    warnings.push('there is no gateway, so no peer was asked or told anything: give --gateway');
  if (gateway && settings.token && settings.emitHealth && decision)
    await gateway.reportHealth(HEALTHY.test(decision) ? 'healthy' : 'degraded', decision);
  if (gateway && settings.dmWake) {
    const scan = await wakePeers(settings, gateway);
    writeRow(settings, 'dm_wake_scan', scan);
    if (exit === CHECK_EXIT.noop && scan.woken.length > 0) exit = CHECK_EXIT.wokePeers;
  }
  for (const warning of warnings) warn(warning);
  return exit;
}

/** An error may quote the screen of a respawn, which has this process's environment. */
async function withoutSecrets(text: string): Promise<string> {
  const { Redactor } = await import('../../../system/secrets/redactor.ts');
  return new Redactor({ environments: [process.env], projects: [process.cwd()] }).text(text);
}

/** `details` gains each fact as it is found, so that an error's row shows how far the check got. */
async function checkCell(settings: CheckSettings, gateway: Gateway | null, details: Details): Promise<Outcome> {
  const { cursor, activityMarker } = settings;
  const times = [cursor, activityMarker].flatMap((path) => orNull(() => statSync(path).mtimeMs) ?? []);
  if (times.length === 0) {
    const error = `neither the cursor ${cursor} nor the activity marker ${activityMarker} can be read.`;
    return { event: 'error', details: { error }, exit: CHECK_EXIT.noCursor };
  }
  const mtime = Math.floor(Math.max(...times) / 1000);
  const age = Math.floor(Date.now() / 1000) - mtime;
  details.cursor_age_sec = age;

  if (age <= settings.threshold) {
    const reset =
      settings.peerHealthPoll && (await gateway?.sawLimitReset(Date.now() - settings.peerHealthWindowSec * 1000));
    if (!reset || age <= settings.peerHealthRecoveryThreshold) {
      const decision = reset ? 'healthy_cursor_fresh_recovery_too_recent' : 'healthy_cursor_fresh';
      return { event: 'noop', details: { decision }, exit: CHECK_EXIT.noop };
    }
    details.usage_limit_reset = true;
  }
  return (await import('./stale.ts')).checkStale({ settings, gateway, mtime, age }, details);
}
