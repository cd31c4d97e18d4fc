import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { DroverError, messageOf } from '../../../system/errors.ts';
import { readIfExists, writeWhole } from '../../../system/files.ts';
import { ENTRY } from '../../../system/shim.ts';
import { serviceEnvironment } from '../../../watchdog/service/definition.ts';
import { tellManager } from '../../../watchdog/service/manager.ts';
import { environmentLines, execStart, literal, unitFile } from '../../../watchdog/service/systemd.ts';
import type { CheckFlags } from './settings.ts';

/** The timer that runs one cell's check. It has swarph's names, so installing it replaces swarph's. */
export interface CheckTimer {
  timer: string;
  /** Contents by absolute path. */
  units: Record<string, string>;
  /** The file for `MESH_GATEWAY_TOKEN` and the like, and the one line of it that is drover's. */
  defaults: { path: string; line: string };
}

const PATH_FLAGS = ['cursor', 'activityMarker', 'log'];

export function defineTimer(role: string, flags: CheckFlags, armRespawn: boolean, env = process.env): CheckTimer {
  const name = `swarph-watchdog-${role}`;
  const defaults = `/etc/default/${name}`;
  const carried = { ...flags, cell: role, noRespawn: flags.noRespawn || !armRespawn };
  const args = Object.entries(carried).flatMap(([key, value]) => {
    const flag = `--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
    if (typeof value === 'boolean') return value ? [flag] : [];
    return [flag, PATH_FLAGS.includes(key) ? resolve(String(value)) : String(value)];
  });
  const service = unitFile({
    Unit: [`Description=drover watchdog check of ${role}`],
    Service: [
      'Type=oneshot',
      // The session belongs to whoever ran sudo, and a respawned agent should not be root.
      `User=${literal(env.SUDO_USER || 'root')}`,
      'WorkingDirectory=~',
      execStart([process.execPath, ENTRY, 'watchdog', '--check', ...args]),
      ...environmentLines(serviceEnvironment(env, ['TMPDIR', 'SWARPH_BIN', 'MESH_GATEWAY_URL'])),
      `EnvironmentFile=-${defaults}`,
      'SuccessExitStatus=1 2 5',
      '# A tmux server that a respawn starts is in this unit, and must outlive the check.',
      'KillMode=process',
      'StandardOutput=append:/var/log/swarph-watchdog.log',
    ],
  });
  const timer = unitFile({
    Unit: [`Description=drover watchdog check of ${role}, every 5 minutes`],
    Timer: ['OnBootSec=2min', 'OnUnitActiveSec=5min', 'AccuracySec=1min', 'Persistent=true'],
    Install: ['WantedBy=timers.target'],
  });
  return {
    timer: `${name}.timer`,
    units: { [`/etc/systemd/system/${name}.service`]: service, [`/etc/systemd/system/${name}.timer`]: timer },
    defaults: { path: defaults, line: `SWARPH_CELL=${role}` },
  };
}

/** Writes the files under `root`, keeping whatever a person has added to the defaults, and starts the timer. */
export async function installTimer({ timer, units, defaults }: CheckTimer, root = '/'): Promise<void> {
  try {
    if (!existsSync(join(root, 'etc/systemd/system'))) throw new Error('this system has no systemd; use cron');
    for (const [path, content] of Object.entries(units)) writeWhole(join(root, path), content, 0o644);
    const path = join(root, defaults.path);
    const kept = (readIfExists(path) ?? '').split('\n').filter((line) => line && !line.startsWith('SWARPH_CELL='));
    writeWhole(path, `${[defaults.line, ...kept].join('\n')}\n`);
  } catch (error) {
    throw new DroverError('failed', `the timer was not installed: ${messageOf(error)}`);
  }
  await tellManager([
    ['systemctl', 'daemon-reload'],
    ['systemctl', 'enable', '--now', timer],
  ]);
}
