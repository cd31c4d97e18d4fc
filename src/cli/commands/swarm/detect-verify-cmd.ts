import { resolve } from 'node:path';
import { DroverError } from '../../../system/errors.ts';
import { isDirectory } from '../../../system/files.ts';
import { detectSetupCommand, detectVerifyCommand } from '../../../system/project.ts';
import type { Command } from '../../define.ts';
import { type JsonOption, report } from '../../output.ts';

export function define(command: Command): void {
  command
    .argument('[dir]', "the project's folder", '.')
    .jsonOption()
    .action((dir: string, options: JsonOption) => {
      if (!isDirectory(dir)) throw new DroverError('usage', `there is no folder ${resolve(dir)}.`);
      const verify = detectVerifyCommand(dir);
      // `:` is the shell's command that does nothing, and `--verify-cmd` takes it for none.
      report(options, { command: verify, setup: detectSetupCommand(dir) }, verify ?? ':');
    });
  command.example('drover swarm detect-verify-cmd ~/src/api');
}
