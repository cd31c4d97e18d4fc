import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeWhole } from '../../../system/files.ts';
import type { Gateway } from './gateway.ts';
import type { Details } from './outcome.ts';
import type { CheckSettings } from './settings.ts';

/** `--dm-wake`: messages each other peer that has gone quiet, at most once a cooldown. */
export async function wakePeers(settings: CheckSettings, gateway: Gateway): Promise<Details & { woken: string[] }> {
  const path = join(settings.stateDir, 'dm_wake_state.json');
  const peers = await gateway.peers();
  const now = Math.floor(Date.now() / 1000);
  const ages = new Map(peers?.map(({ name, seenAt }) => [name, Math.floor(now - seenAt / 1000)]));
  const stale = [...ages].filter(([name, age]) => name !== settings.peer && age > settings.threshold);
  const woken: string[] = [];
  for (const [name, age] of stale) {
    const earlier = readWakeTimes(path);
    if (now - Number(earlier.get(name)) < settings.dmWakeCooldownSec) continue;
    const save = (times: Map<string, unknown>): void => writeWhole(path, JSON.stringify(Object.fromEntries(times)));
    save(new Map(earlier).set(name, now));
    const text = `watchdog wake: ${name} has not reported for ${age}s. Read your inbox. This message is automatic, and is no answer or approval.`;
    if (await gateway.message(name, text)) woken.push(name);
    else save(earlier);
  }
  return { role: settings.role, peers: peers?.length ?? null, stale: stale.map(([name]) => name), woken };
}

function readWakeTimes(path: string): Map<string, unknown> {
  try {
    return new Map(Object.entries(JSON.parse(readFileSync(path, 'utf8'))));
  } catch {
    return new Map();
  }
}
