import { runChecks } from '../../setup/doctor.ts';
import { EXIT } from '../../system/errors.ts';
import { oneLine } from '../../system/text.ts';
import type { Command } from '../define.ts';
import { columns, type JsonOption, report } from '../output.ts';

export function define(command: Command): void {
  command.option('--notify', 'send a test through each notification channel');
  command.jsonOption().action(async (options: JsonOption & { notify?: boolean }) => {
    const checks = await runChecks(options);
    const ok = checks.every(({ status }) => status !== 'fail');
    const rows = checks.flatMap(({ status, name, detail, remedy }) => [
      [status, name, oneLine(detail)],
      ...(remedy ? [['', '', remedy]] : []),
    ]);
    report(options, { ok, checks }, columns(rows));
    if (!ok) process.exitCode = EXIT.failed;
  });
  command.example('drover doctor', 'drover doctor --notify');
}
