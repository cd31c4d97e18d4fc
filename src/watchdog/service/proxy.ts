import { join } from 'node:path';
import { readIfExists, writeWhole } from '../../system/files.ts';
import type { Home } from '../../system/home.ts';
import { PROXY_VARIABLES } from '../../system/proxy.ts';

// A service gets none of a shell's variables. A proxy's address may hold a password, so it stays out of the service's file.

export function saveProxy(home: Pick<Home, 'dir'>, env: NodeJS.ProcessEnv = process.env): void {
  writeWhole(proxyPath(home), JSON.stringify(Object.fromEntries(PROXY_VARIABLES.map((name) => [name, env[name]]))));
}

/** The proxy variables that the service was installed with. */
export function savedProxy(home: Pick<Home, 'dir'>): Record<string, string> {
  return JSON.parse(readIfExists(proxyPath(home)) ?? '{}');
}

function proxyPath(home: Pick<Home, 'dir'>): string {
  return join(home.dir, 'service-proxy.json');
}
