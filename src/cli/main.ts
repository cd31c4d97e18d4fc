#!/usr/bin/env node
import { quickStatus } from './quick-status.ts';

// A reader such as `head` may leave before the end.
process.stdout.on('error', ({ code }: NodeJS.ErrnoException) => process.exit(code === 'EPIPE' ? 0 : 1));

try {
  const words = process.argv.slice(2);
  // swarph's check has exit statuses of its own, and runs so often that it is spared loading the other commands.
  if (words[0] === 'watchdog' && words[1]?.startsWith('-') && !words.includes('--help') && !words.includes('-h')) {
    process.exitCode = await (await import('./commands/watchdog/check.ts')).runSwarphFlags(words.slice(1));
  } else if (words[0] === 'hook' && words.length === 3 && !words.some((word) => word.startsWith('-'))) {
    // An agent waits for its hooks, so they are spared that too.
    await (await import('../hooks/run.ts')).runHook(words[1] ?? '', words[2] ?? '');
  } else if (!(await quickStatus(words))) await (await import('./program.ts')).runProgram(words);
} catch (error) {
  const { DroverError, describeError, EXIT } = await import('../system/errors.ts');
  const { plainText } = await import('../system/text.ts');
  process.stderr.write(`drover: ${plainText(describeError(error))}\n`);
  if (process.env.DROVER_DEBUG) console.error(error);
  process.exitCode = error instanceof DroverError ? EXIT[error.kind] : EXIT.failed;
}
