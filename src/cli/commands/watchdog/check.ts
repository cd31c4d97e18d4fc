import { CHECK_EXIT } from '../../../compat/swarph/check/outcome.ts';
import { runCheck } from '../../../compat/swarph/check/run.ts';
import { checkFlags, resolveSettings } from '../../../compat/swarph/check/settings.ts';
import { describeError } from '../../../system/errors.ts';
import { notice } from '../../output.ts';
import { parseFlags, usage } from './check-flags.ts';

const INSTALL_FAILED = 5;

/** Runs `watchdog --check` or `--install-service`, and returns swarph's exit status. */
export function runSwarphFlags(words: readonly string[]): Promise<number> {
  return run(words).catch((error: unknown) => fail(error, CHECK_EXIT.failed));
}

async function run(words: readonly string[]): Promise<number> {
  const { check, installService, dryRun, armRespawn = false, ...flags } = parseFlags(words);
  if (!check && !installService) throw usage('give --check or --install-service.');
  // Ignoring it would act when a person meant to look.
  if (dryRun && !installService) throw usage('--dry-run belongs to --install-service. A check takes --no-respawn.');
  if (!installService) return runCheck(await resolveSettings(flags));

  const { role } = await checkFlags(flags);
  const { defineTimer, installTimer } = await import('../../../compat/swarph/check/install.ts');
  const timer = defineTimer(role, flags, armRespawn);
  if (dryRun) {
    const files = { ...timer.units, [timer.defaults.path]: `${timer.defaults.line}\n` };
    for (const [path, content] of Object.entries(files)) notice(`# ${path}\n${content}`);
    return 0;
  }
  if (process.getuid?.() !== 0) throw usage('--install-service needs root. Use sudo, or see its files with --dry-run.');
  const [{ permitCommand }, { closeStore }] = [await import('../../permit.ts'), await import('../../context.ts')];
  await permitCommand({ command: 'watchdog --install-service', flags: [] }).finally(closeStore);
  try {
    await installTimer(timer);
  } catch (error) {
    return fail(error, INSTALL_FAILED);
  }
  notice(`${timer.timer} checks ${role} every 5 minutes. Put MESH_GATEWAY_TOKEN in ${timer.defaults.path}.`);
  return 0;
}

function fail(error: unknown, status: number): number {
  notice(`drover: ${describeError(error)}`);
  return status;
}
