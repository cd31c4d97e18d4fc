import type { Context } from '../../agents/context.ts';
import { callerEnvironment } from '../../agents/launch/environment.ts';
import { type Installer, type InstallOptions, planInstall, planUninstall } from '../../setup/skills.ts';
import { applyChanges, type Change } from '../../setup/skills-change.ts';
import { DroverError } from '../../system/errors.ts';
import type { Command } from '../define.ts';
import { commaList } from '../options.ts';
import { hasTerminal, type JsonOption, notice, report } from '../output.ts';

type Options = JsonOption & InstallOptions & { dryRun?: boolean; yes?: boolean };
type Plan = (installer: Installer, options: Options) => Change[];

export function define(command: Command): void {
  command.example('drover skills install --provider claude');

  verb(command, 'install', 'Write the /swarm-* and subagent-liveness skills', 'those on PATH')
    .option('--hooks', "also add the hand-back guard to Claude Code's own settings")
    .option('--force', 'replace skills of the same name that are yours, keeping a copy')
    .operation(async (ctx, options: Options) => {
      const changes = await carryOut(ctx, planInstall, options);
      if (options.dryRun || !changes.some(({ action }) => action === 'keep')) return;
      const hint = 'To replace them, keeping a copy, add --force.';
      throw new DroverError('refused', 'the files marked "keep" are yours, so they were left as they are.', hint);
    });

  verb(command, 'uninstall', 'Remove the skills and hooks that install wrote', 'all').operation(
    (ctx, options: Options) => carryOut(ctx, planUninstall, options),
  );
}

function verb(parent: Command, name: string, summary: string, byDefault: string): Command {
  return parent
    .verb(name, summary, `drover skills ${name} --provider claude --dry-run`)
    .option('--provider <names>', `the programs (default: ${byDefault})`, commaList)
    .option('--dry-run', 'only show what would change')
    .option('--yes', 'do not ask first on a terminal')
    .jsonOption();
}

/** Shows the plan, and then applies it. */
async function carryOut({ home, providers }: Context, plan: Plan, options: Options): Promise<Change[]> {
  const planNow = (): Change[] => plan({ home, providers, env: callerEnvironment() }, options);
  const changes = planNow();
  const lines = changes.flatMap(({ action, path, details }) => [
    `${action.padEnd(9)}  ${path}`,
    ...details.map((detail) => `${' '.repeat(13)}${detail}`),
  ]);
  report(options, { dryRun: options.dryRun ?? false, changes }, lines.join('\n') || 'Nothing is installed.');
  if (options.dryRun) {
    notice('Nothing was changed.');
    return changes;
  }
  const alters = changes.some(({ action }) => action !== 'unchanged' && action !== 'keep');
  if (alters && hasTerminal() && !options.yes && !options.json) {
    const { confirm } = await import('@clack/prompts');
    if ((await confirm({ message: 'Make these changes?' })) !== true) {
      throw new DroverError('failed', 'nothing was changed.');
    }
  }
  applyChanges(changes, planNow);
  return changes;
}
