import { existsSync, mkdirSync, mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { DroverError, messageOf } from '../../system/errors.ts';
import { readIfExists, removeFolder, writeWhole } from '../../system/files.ts';
import type { Home } from '../../system/home.ts';
import { run } from '../../system/run.ts';
import { enclose, HAS_MOUNTS, startEnclosed } from '../../system/sandbox/enclose.ts';
import { oneLine } from '../../system/text.ts';
import { installHint } from '../../system/tmux/install.ts';

const TIMEOUT_MS = 20_000;
const WITHOUT = 'Or do without it: --permissions edits';

/** It tries one thing that a sandbox must allow, and three that it must refuse. */
const SCRIPT = 'echo > open/made; echo > made; cat hidden/secret; kill -0 "$0" && echo signalled; true';

/** The sandbox cannot be used on this machine. */
export class NoSandbox extends DroverError {
  /** What would make it work. */
  readonly remedy: string;

  constructor(why: string, remedy: string) {
    super('refused', `the sandbox does not work on this machine: ${why.replace(/\.$/, '')}.`, remedy, WITHOUT);
    this.remedy = remedy;
  }
}

/** Proves that a sandbox starts and confines, on files of its own and this very process. Throws `NoSandbox`. */
export async function probeSandbox(home: Pick<Home, 'dir'>): Promise<void> {
  const dir = mkdtempSync(join(home.dir, 'probe-'));
  try {
    mkdirSync(join(dir, 'open'), { recursive: true });
    writeWhole(join(dir, 'hidden/secret'), 'secret');
    const rules = [
      { access: 'write', path: join(dir, 'open') },
      { access: 'hide', path: join(dir, 'hidden') },
    ] as const;
    const enclosure = enclose({ rules: [...rules], sockets: [], env: { PATH: process.env.PATH ?? '' } });
    const signals = HAS_MOUNTS ? ['/usr/bin/env', '--default-signal=INT'] : [];
    const { status, stdout, stderr } = await startEnclosed(enclosure, ([program = '', ...options]) => {
      const words = [...options, ...signals, '/bin/sh', '-c', SCRIPT, String(process.pid)];
      return run(program, words, { cwd: dir, env: enclosure.env, timeoutMs: TIMEOUT_MS });
    });
    if (status !== 0 || !existsSync(join(dir, 'open/made')))
      throw new Error(oneLine(stderr, 300) || 'it did not start');
    if (stdout !== '' || existsSync(join(dir, 'made'))) throw new Error('it starts, but does not confine');
  } catch (error) {
    throw new NoSandbox(messageOf(error), (error instanceof DroverError && error.hints[0]) || remedy());
  } finally {
    await removeFolder(dir);
  }
}

function remedy(): string {
  if (!HAS_MOUNTS) return 'It needs Linux or macOS, and cannot start inside another sandbox.';
  if (readIfExists('/proc/sys/kernel/apparmor_restrict_unprivileged_userns')?.trim() === '1')
    return 'AppArmor keeps bubblewrap from user namespaces. To allow them, see docs/sandbox.md.';
  return `It needs a working bubblewrap, and user namespaces, which a container may forbid. ${installHint('bubblewrap')}`;
}
