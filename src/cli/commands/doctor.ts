import { runChecks } from '../../setup/doctor.ts';
import { DroverError, EXIT } from '../../system/errors.ts';
import type { Command } from '../define.ts';
import { commaList } from '../options.ts';
import { type JsonOption, report } from '../output.ts';
import { checkTable } from './doctor-text.ts';

type Options = JsonOption & { notify?: boolean; full?: boolean; provider?: string[] };

export function define(command: Command): void {
  command
    .option('--full', 'also rehearse a night, with no tokens: the sandbox, each program, and a short swarm')
    .option('--provider <names>', 'with --full, rehearse only these programs; the swarm runs the first', commaList)
    .option('--notify', 'send a test through each notification channel')
    .jsonOption()
    .action(doctor);
  command.example('drover doctor', 'drover doctor --full', 'drover doctor --notify');
}

async function doctor(options: Options): Promise<void> {
  if (options.full) return (await import('./doctor-full.ts')).fullDoctor(options);
  if (options.provider) throw new DroverError('usage', '--provider needs --full.');
  const checks = await runChecks(options);
  const ok = checks.every(({ status }) => status !== 'fail');
  report(options, { ok, checks }, checkTable(checks));
  if (!ok) process.exitCode = EXIT.failed;
}
