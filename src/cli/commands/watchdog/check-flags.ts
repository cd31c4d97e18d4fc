import { Command, CommanderError, Option } from 'commander';
import { type CheckFlags, DEFAULTS } from '../../../compat/swarph/check/settings.ts';
import { DroverError } from '../../../system/errors.ts';
import { integerOption } from '../../options.ts';

export interface CheckOptions extends CheckFlags {
  check?: boolean;
  installService?: boolean;
  dryRun?: boolean;
  armRespawn?: boolean;
}

const FLAGS = {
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

export function addCheckFlags(command: Command): Command {
  for (const [flag, description] of Object.entries(FLAGS)) {
    const [name = '', value] = flag.split(' ');
    const option = value === '<n>' ? integerOption(name, description, 0) : new Option(flag, description);
    // As in swarph, `--no-model-rung` is a flag of its own, which wins wherever it stands.
    option.negate = false;
    if (value === '<n>')
      option.description += ` (default: ${DEFAULTS[option.attributeName() as keyof typeof DEFAULTS]})`;
    else if (value)
      option.argParser((text) => {
        // After a variable that is empty, the next flag would be taken for the value, and lost.
        if (text.startsWith('--')) throw usage(`${name} needs a value.`);
        return text;
      });
    command.addOption(option);
  }
  return command;
}

/** Like swarph, it takes any start of a flag that only one flag has. */
export function parseFlags(words: readonly string[]): CheckOptions {
  const command = addCheckFlags(new Command())
    .exitOverride()
    .configureOutput({ outputError: () => {} });
  const inFull = (start: string): string => {
    const [only, ...others] = command.options.filter(({ long }) => long?.startsWith(start));
    return only?.long && others.length === 0 ? only.long : start;
  };
  const args = words.map((word) => word.replace(/^--[\w-]+(?==|$)/, inFull));
  try {
    return command.parse(args, { from: 'user' }).opts();
  } catch (error) {
    throw error instanceof CommanderError ? usage(error.message.replace(/^error: /, '')) : error;
  }
}

export function usage(message: string): DroverError {
  return new DroverError('usage', message, 'See: drover watchdog --help');
}
