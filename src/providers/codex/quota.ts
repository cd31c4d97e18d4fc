import { join } from 'node:path';
import { type Login, type LoginSource, NO_SUBSCRIPTION, type WindowReading, windowReading } from '../quota.ts';
import { inHome, readJson, readSmall } from '../shared/files.ts';
import { numberAt, textAt, timeAt, valueAt } from '../shared/json.ts';
import { codexHome } from './records.ts';

/**
 * The windows in a row of a rollout. They are written once the reply's tools have ended, which can be much later, and
 * again without a new request. So they are dated by the last reply, and read once for it.
 */
export function windowsIn(row: unknown, memory: Record<string, string>): WindowReading[] {
  if (textAt(row, 'type') === 'token_usage_record') memory.repliedAt = String(timeAt(row, 'timestamp'));
  const limits = valueAt(row, 'payload.rate_limits');
  // Another id is the separate limit of one model.
  if (!limits || (textAt(limits, 'limit_id') ?? 'codex') !== 'codex') return [];
  const at = Number(memory.repliedAt) || timeAt(row, 'timestamp');
  const windows = [valueAt(limits, 'primary'), valueAt(limits, 'secondary')];
  const seen = JSON.stringify([at, ...windows.map((each) => numberAt(each, 'used_percent'))]);
  if (memory.windows === seen) return [];
  memory.windows = seen;
  return windows.flatMap((each) => {
    const resetsAt = (numberAt(each, 'resets_at') ?? 0) * 1000;
    return windowReading(at, numberAt(each, 'window_minutes'), numberAt(each, 'used_percent'), resetsAt);
  });
}

export function login({ env, args }: LoginSource): Login {
  const home = codexHome(env);
  const name = home === inHome(env, '.codex') ? '' : home;
  // A profile's provider comes under a heading, and counts only if that profile is chosen.
  const config = (readSmall(join(home, 'config.toml')) ?? '').split(/^\s*\[/m)[0] ?? '';
  const choices = [config, ...args].join('\n').matchAll(/^(?:\s*|-c|--config=)model_provider\s*=\s*["']?([\w.-]+)/gm);
  const provider = [...choices].at(-1)?.[1] ?? 'openai';
  // A proxy in front of a subscription passes the windows on.
  if (provider !== 'openai') return { name: name || provider, doubt: `its model provider is "${provider}"` };
  const auth = readJson(join(home, 'auth.json'));
  const byKey = textAt(auth, 'auth_mode') === 'apikey' || (textAt(auth, 'OPENAI_API_KEY') && !valueAt(auth, 'tokens'));
  return byKey ? { name: NO_SUBSCRIPTION, silent: 'it is logged in with an API key' } : { name };
}
