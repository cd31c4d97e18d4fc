import { parseArgs } from 'node:util';
import { type CheckFlags, DEFAULTS } from '../../../compat/swarph/check/settings.ts';
import { DroverError, messageOf } from '../../../system/errors.ts';

export interface CheckOptions extends CheckFlags {
  check?: boolean;
  installService?: boolean;
  dryRun?: boolean;
  armRespawn?: boolean;
}

export const FLAGS = {
  '--check': 'check one cell once, as swarph does, for cron or a timer',
  '--cell <role>': 'the cell (default: $SWARPH_SELF, $SWARPH_CELL)',
  '--cursor <file>': 'a file that it touches as it works',
  '--activity-marker <file>': 'another; the newer of the two counts',
  '--threshold <n>': 'seconds after which it is stale',
  '--pane-activity-threshold <n>': 'type nothing this many seconds after tmux activity',
  '--tmux-session <name>': 'its session (default: the role)',
  '--peer <name>': 'whose mail counts (default: the role)',
  '--gateway <url>': "where its mail is (default: $MESH_GATEWAY_URL, else drover's inbox)",
  '--process-name <pattern>': 'alive while such a process runs in its session (default: claude)',
  '--liveness-cmd <command>': 'alive while this shell command exits 0',
  '--no-respawn': 'only log a respawn',
  '--model-rung': 'after a wake that fails, swap its model, and then respawn it',
  '--no-model-rung': 'overrule --model-rung',
  '--stable-model <id>': `the model to swap to (default: ${DEFAULTS.stableModel})`,
  '--a15-max-swaps <n>': 'swaps allowed in their window',
  '--a15-swap-window-sec <n>': 'that window',
  '--a2-max-respawns <n>': 'respawns allowed in their window',
  '--a2-respawn-window-sec <n>': 'that window',
  '--peer-health-poll': 'wake early when the gateway has seen a usage limit reset',
  '--peer-health-window-sec <n>': 'how far back to look for one',
  '--peer-health-recovery-threshold <n>': 'seconds after which it is stale then',
  '--dm-wake': 'also message other peers that are stale',
  '--dm-wake-cooldown-sec <n>': 'at most this often',
  '--notify-peer <name>': 'tell this peer of each step',
  '--emit-health': 'post the verdict to the gateway',
  '--log <file>': 'the log (default: ~/.local/state/swarph/watchdog.log)',
  '--verbose': 'copy the log to stderr',
  '--install-service': 'install a systemd timer for the check, as root',
  '--arm-respawn': 'let that timer respawn',
  '--dry-run': 'print its files, and install nothing',
  '--json': "print the check's row of the log",
};

/** Like swarph, it takes any start of a flag that only one flag has, and each `--no-x` is a flag of its own. */
export function parseFlags(words: readonly string[]): CheckOptions {
  const values = new Map(
    Object.keys(FLAGS)
      .map((flag) => flag.slice(2).split(' ') as [string, string?])
      .map(([name, value]) => [name, value]),
  );
  const args = words.map((word) =>
    word.replace(/^--([\w-]+)(?==|$)/, (given, start: string) => {
      const fitting = [...values.keys()].filter((name) => name.startsWith(start));
      return fitting.length === 1 ? `--${fitting[0]}` : given;
    }),
  );
  const options = Object.fromEntries(
    [...values].map(([name, value]) => [name, { type: value ? 'string' : 'boolean' } as const]),
  );
  try {
    const given = Object.entries(parseArgs({ args, options }).values).map(([name, value]) => {
      if (values.get(name) !== '<n>') return [keyOf(name), value];
      if (/^\d{1,12}$/.test(String(value))) return [keyOf(name), Number(value)];
      throw new Error(`--${name} takes a whole number, not ${JSON.stringify(value)}.`);
    });
    return Object.fromEntries(given);
  } catch (error) {
    throw usage(messageOf(error));
  }
}

/** `--a2-max-respawns <n>` is `a2MaxRespawns`. */
export function keyOf(flag: string): string {
  return flag.replace(/^--| .*/g, '').replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());
}

export function usage(message: string): DroverError {
  return new DroverError('usage', message, 'See: drover watchdog --help');
}
