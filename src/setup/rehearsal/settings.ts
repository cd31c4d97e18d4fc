import { devNull, homedir } from 'node:os';
import { join } from 'node:path';
import { resolveGrants } from '../../agents/sandbox/grants.ts';
import { configHome } from '../../agents/sandbox/secrets.ts';
import type { Stage } from '../../drill/stage.ts';
import type { Grants } from '../../store/schema.ts';
import type { Config } from '../../system/config.ts';
import { neutralEnv } from '../../system/environment.ts';
import { isInside, realPath } from '../../system/files.ts';
import { run } from '../../system/run.ts';

// What the rehearsal takes over from the user's own set-up.

/** An option with a value of one plain word, which can hold no command for a shell. */
const PLAIN_OPTION = /^set-(window-)?option( -[gsw]+)* [a-z][a-z-]* [\w./+-]+$/;

/**
 * The config's grants, found from the user's own home. One that covers the folder of the stages is left out: it would open
 * the rehearsal's files, which stand for places that it does not cover. Throws as `swarm create` would.
 */
export function grantsOf(config: Config, parent: string): Grants {
  const { read, write, env, sockets } = resolveGrants([config.sandbox], neutralEnv());
  const apart = (paths: string[]): string[] => paths.filter((path) => !isInside(realPath(path), parent));
  return { read: apart(read), write: apart(write), env, sockets: apart(sockets) };
}

/** The plain options of the user's tmux config. tmux parses it and runs nothing, since a plugin could restore or save sessions. */
export async function readTmuxOptions({ dir, env }: Stage): Promise<string[]> {
  const files = [join(homedir(), '.tmux.conf'), join(configHome(neutralEnv()), 'tmux/tmux.conf')];
  const parse = ['start-server', ';', 'source-file', '-q', '-n', '-v', ...files];
  const { stdout } = await run('tmux', ['-S', join(dir, 'parse'), '-f', devNull, ...parse], { env, timeoutMs: 10_000 });
  return plainOptions(stdout);
}

/** tmux prints a command that is in braces twice: by itself, and in the condition or key binding that it belongs to. */
function plainOptions(parsed: string): string[] {
  const lines = parsed.split('\n').map((line) => line.replace(/^.*?:\d+: /, ''));
  const blocks = lines.filter((line) => line.includes(' { '));
  const commands = lines.filter((line) => !/["']| \{ /.test(line)).flatMap((line) => line.split(/ ;;? /));
  return commands.filter((each) => PLAIN_OPTION.test(each) && !blocks.some((block) => block.includes(each)));
}
