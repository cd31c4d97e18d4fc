import { DroverError, describeError, EXIT } from '../system/errors.ts';
import { plainText } from '../system/text.ts';

main(process.argv.slice(2)).catch((error: unknown) => {
  process.stderr.write(`drover: ${plainText(describeError(error))}\n`);
  if (process.env.DROVER_DEBUG) console.error(error);
  process.exitCode = error instanceof DroverError ? EXIT[error.kind] : EXIT.failed;
});

async function main(words: string[]): Promise<void> {
  // swarph's check has exit statuses of its own, and runs so often that it is spared loading the other commands.
  if (words[0] === 'watchdog' && words[1]?.startsWith('-') && !words.includes('--help') && !words.includes('-h')) {
    process.exitCode = await (await import('./commands/watchdog/check.ts')).runSwarphFlags(words.slice(1));
  } else if (words[0] === 'hook' && words.length === 3 && !words.some((word) => word.startsWith('-'))) {
    // An agent waits for its hooks, so they are spared that too.
    await (await import('../hooks/run.ts')).runHook(words[1] ?? '', words[2] ?? '');
  } else await (await import('./program.ts')).runProgram(words);
}
