import { join } from 'node:path';
import type { Config } from './config.ts';
import { orNull } from './errors.ts';
import { readIfExists, stampOf, writeWhole } from './files.ts';
import { configPath } from './home.ts';

// What spending is counted by is kept from the last config file that was right. `status` is then spared checking that
// file again, and a mistake that is later made in it weakens no budget.

type Kept = Pick<Config, 'prices' | 'providers'>;

/** Take it before the file is read, so that an edit made meanwhile counts as a change. */
export function configStamp(env: NodeJS.ProcessEnv = process.env): string | null {
  return stampOf(configPath(env));
}

export function readGoodConfig(dir: string): { stamp: string | null; kept: Kept } | null {
  return orNull(() => JSON.parse(readIfExists(notePath(dir)) ?? 'null'));
}

/** A full disk must not stop the command. The next one tries again. */
export function noteGoodConfig(dir: string, stamp: string | null, { prices, providers }: Config): void {
  if ((readGoodConfig(dir)?.stamp ?? null) === stamp) return;
  orNull(() => writeWhole(notePath(dir), JSON.stringify({ stamp, kept: { prices, providers } })));
}

function notePath(dir: string): string {
  return join(dir, 'config.checked');
}
