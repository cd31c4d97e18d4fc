import { SOCKET_VARIABLE } from '../system/environment.ts';
import { DroverError, describeError, EXIT } from '../system/errors.ts';
import { plainText } from '../system/text.ts';

main(process.argv.slice(2)).catch((error: unknown) => {
  process.stderr.write(`drover: ${plainText(describeError(error))}\n`);
  if (process.env.DROVER_DEBUG) console.error(error);
  process.exitCode = error instanceof DroverError ? EXIT[error.kind] : EXIT.failed;
});

async function main(words: string[]): Promise<void> {
  const socket = process.env[SOCKET_VARIABLE];
  if (socket) {
    process.exitCode = await (await import('../agents/sandbox/relay.ts')).relay(socket, words);
  } else if (words[0] === '--in-sandbox') {
    // This is how a launch starts a sandbox's parent, and no command for people.
    await (await import('../agents/sandbox/main.ts')).runPlan(words[1] ?? '');
  } else if (
    words[0] === 'watchdog' &&
    words[1]?.startsWith('-') &&
    !words.includes('--help') &&
    !words.includes('-h')
  ) {
    // swarph's check has exit statuses of its own, and runs so often that it is spared loading the other commands.
    process.exitCode = await (await import('./commands/watchdog/check.ts')).runSwarphFlags(words.slice(1));
  } else if (words[0] === 'hook' && words.length === 3 && !words.some((word) => word.startsWith('-'))) {
    // An agent waits for its hooks, so they are spared that too.
    await (await import('../hooks/run.ts')).runHook(words[1] ?? '', words[2] ?? '');
  } else await (await import('./program.ts')).runProgram(words);
}
