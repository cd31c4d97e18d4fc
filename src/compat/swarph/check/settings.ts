import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Liveness } from '../../../agents/observe/liveness.ts';
import { DroverError, orNull } from '../../../system/errors.ts';
import { writeWhole } from '../../../system/files.ts';
import type { WatchdogPins } from '../cell.ts';
import { cellPath, swarphStateDir } from '../paths.ts';

/** swarph's defaults. Times are seconds. */
export const DEFAULTS = {
  threshold: 1800,
  paneActivityThreshold: 600,
  stableModel: 'claude-opus-4-8',
  a15MaxSwaps: 2,
  a15SwapWindowSec: 21_600,
  a2MaxRespawns: 3,
  a2RespawnWindowSec: 3600,
  peerHealthWindowSec: 600,
  peerHealthRecoveryThreshold: 120,
  dmWakeCooldownSec: 1800,
};

/** What was given on the command line, by the camel case of each flag. */
export interface CheckFlags extends Partial<typeof DEFAULTS> {
  cell?: string;
  cursor?: string;
  activityMarker?: string;
  tmuxSession?: string;
  peer?: string;
  gateway?: string;
  processName?: string;
  livenessCmd?: string;
  noRespawn?: boolean;
  modelRung?: boolean;
  noModelRung?: boolean;
  peerHealthPoll?: boolean;
  dmWake?: boolean;
  notifyPeer?: string;
  emitHealth?: boolean;
  log?: string;
  verbose?: boolean;
  json?: boolean;
}

export type CheckSettings = CheckFlags &
  typeof DEFAULTS & {
    role: string;
    cursor: string;
    activityMarker: string;
    tmuxSession: string;
    peer: string;
    /** Undefined when the user chose no probe. */
    liveness: Liveness | undefined;
    modelRung: boolean;
    log: string;
    stateDir: string;
    token: string | undefined;
    warnings: string[];
  };

/** A flag wins over a pin in the cell's file, and that over the default. */
export async function resolveSettings(
  flags: CheckFlags,
  env = process.env,
  cwd = process.cwd(),
): Promise<CheckSettings> {
  const { role, gateway, liveness } = await checkFlags(flags, env);
  const stateDir = swarphStateDir(env);
  const log = resolve(cwd, flags.log ?? join(stateDir, 'watchdog.log'));
  const pins = await readPins(role, dirname(log), env, cwd);
  const warnings = [...pins.problems];
  const modelIsValid = /^claude-[a-z0-9][a-z0-9.-]*$/.test(flags.stableModel ?? DEFAULTS.stableModel);
  if (!modelIsValid) warnings.push(`--stable-model is not a Claude model's id, so ${DEFAULTS.stableModel} is used`);

  const temporary = env.TMPDIR || '/tmp';
  const usualCursor = join(temporary, `${role}-cursor.json`);
  const cursor = role === 'lab' && !existsSync(usualCursor) ? '/tmp/lab-claude-cursor.json' : usualCursor;
  const marker = flags.activityMarker ?? pins.activityMarkerPath ?? join(temporary, `${role}-claude-active.txt`);
  return {
    ...DEFAULTS,
    ...flags,
    ...(!modelIsValid && { stableModel: DEFAULTS.stableModel }),
    role,
    cursor: resolve(cwd, flags.cursor ?? pins.cursorPath ?? cursor),
    activityMarker: resolve(cwd, marker),
    tmuxSession: flags.tmuxSession ?? pins.tmuxSession ?? role,
    peer: flags.peer ?? role,
    gateway,
    liveness,
    modelRung: Boolean(flags.modelRung && !flags.noModelRung),
    log,
    stateDir,
    token: env.MESH_GATEWAY_TOKEN || undefined,
    warnings,
  };
}

/** The cell's pins. Loading a YAML parser takes longer than a whole healthy check, so they are kept in `cacheDir`. */
async function readPins(role: string, cacheDir: string, env: NodeJS.ProcessEnv, cwd: string): Promise<WatchdogPins> {
  const versions = [join(cwd, 'cell.yaml'), cellPath(role, env)].flatMap((path) => {
    const file = orNull(() => statSync(path));
    return file ? [path, file.ino, file.size, file.ctimeMs] : [];
  });
  if (versions.length === 0) return { problems: [] };
  const key = JSON.stringify([env.HOME, cwd, ...versions]);
  const path = join(cacheDir, `pins-${role}.json`);
  const cached = orNull(() => JSON.parse(readFileSync(path, 'utf8')));
  if (cached?.key === key) return cached.pins;
  const pins = (await import('../cell.ts')).readWatchdogPins(role, env, cwd);
  orNull(() => writeWhole(path, JSON.stringify({ key, pins })));
  return pins;
}

/** Refuses flags that no check could run with. It reads no file. */
export async function checkFlags(
  flags: CheckFlags,
  env = process.env,
): Promise<Pick<CheckSettings, 'role' | 'gateway' | 'liveness'>> {
  const role = flags.cell ?? (env.SWARPH_SELF || env.SWARPH_CELL || 'unidentified-cell');
  if (!/^\w[\w.-]{0,99}$/.test(role)) {
    throw new DroverError(
      'usage',
      `${JSON.stringify(role)} is not a cell's name.`,
      'Use letters, digits, ".", "-" and "_".',
    );
  }
  if (flags.tmuxSession === '') throw new DroverError('usage', '--tmux-session is empty.');
  const gateway = (flags.gateway ?? env.MESH_GATEWAY_URL) || undefined;
  if (gateway !== undefined && !(/^https?:\/\//i.test(gateway) && URL.canParse(gateway)))
    throw new DroverError('usage', 'the gateway is not an http:// or https:// address.');
  if ((flags.processName ?? flags.livenessCmd) === undefined) return { role, gateway, liveness: undefined };
  const { chooseLiveness } = await import('../../../agents/launch/spec.ts');
  return { role, gateway, liveness: chooseLiveness(flags.processName, flags.livenessCmd) };
}
