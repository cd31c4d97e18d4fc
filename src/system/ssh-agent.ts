import { statSync } from 'node:fs';
import { uptime } from 'node:os';
import type { Environment } from './environment.ts';
import { orNull } from './errors.ts';

// An ssh-agent's socket is another after each login, and a saved environment lasts longer than that.

/** In an environment whose socket has been replaced: the first one, by which a sandbox's grant still names it. */
export const FIRST_SOCKET = 'DROVER_FIRST_SSH_SOCKET';

/** A saved environment, with this process's ssh-agent if its own has gone. One that had none is given none. */
export function withLiveSshAgent(saved: Environment, own: NodeJS.ProcessEnv = process.env): Environment {
  const [old, fresh] = [saved.SSH_AUTH_SOCK, own.SSH_AUTH_SOCK];
  if (!old || !fresh || old === fresh || isLive(old) || !isLive(fresh)) return saved;
  return { ...saved, SSH_AUTH_SOCK: fresh, [FIRST_SOCKET]: saved[FIRST_SOCKET] ?? old };
}

/** The sockets that were granted, with the ssh-agent's where it is now. */
export function currentSockets(granted: readonly string[], env: Environment): string[] {
  return granted.map((path) => (path === env[FIRST_SOCKET] && env.SSH_AUTH_SOCK) || path);
}

/** A logout removes the socket. A power cut may leave it, older than the boot. */
function isLive(path: string): boolean {
  const file = orNull(() => statSync(path));
  return file?.isSocket() === true && file.mtimeMs >= Date.now() - (uptime() + 1) * 1000;
}
