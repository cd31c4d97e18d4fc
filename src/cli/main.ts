#!/usr/bin/env node
import { DroverError, describeError, EXIT, hasCode } from '../system/errors.ts';
import { plainText } from '../system/text.ts';

// A reader such as `head` may leave before the end.
process.stdout.on('error', (error) => process.exit(hasCode(error, 'EPIPE') ? 0 : EXIT.failed));

try {
  const { runProgram } = await import('./program.ts');
  await runProgram(process.argv.slice(2));
} catch (error) {
  process.stderr.write(`drover: ${plainText(describeError(error))}\n`);
  if (process.env.DROVER_DEBUG) console.error(error);
  process.exitCode = error instanceof DroverError ? EXIT[error.kind] : EXIT.failed;
}
