import type { Command } from 'commander';
import { runChecks } from '../../setup/doctor.ts';
import { EXIT } from '../../system/errors.ts';
import { oneLine } from '../../system/text.ts';
import { example } from '../define.ts';
import { jsonOption } from '../options.ts';
import { columns, type JsonOption, report } from '../output.ts';

export function define(command: Command): void {
  command.option('--notify', 'send a test through each notification channel');
  command.addOption(jsonOption()).action(async (options: JsonOption & { notify?: boolean }) => {
    const checks = await runChecks(options);
    const ok = checks.every(({ status }) => status !== 'fail');
    const rows = checks.flatMap(({ status, name, detail, remedy }) => [
      [status, name, oneLine(detail)],
      ...(remedy ? [['', '', remedy]] : []),
    ]);
    report(options, { ok, checks }, columns(rows));
    if (!ok) process.exitCode = EXIT.failed;
  });
  example(command, 'drover doctor', 'drover doctor --notify');
}
