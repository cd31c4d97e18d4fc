// A small stand-in for a coding agent, driven by the scripted model. The demo and the tests run it in tmux.
import { constants } from 'node:os';
import { messageOf } from '../../system/errors.ts';
import { App } from './app.ts';
import { readOptions } from './options.ts';

start().catch((error: unknown) => {
  console.error(`scripted-agent: ${messageOf(error)}`);
  process.exit(1);
});

async function start(): Promise<void> {
  const options = readOptions();
  for (const signal of ['SIGTERM', 'SIGHUP'] as const) {
    process.on(signal, () => options.ignoreSignals || process.exit(128 + constants.signals[signal]));
  }
  await new App(options).start();
}
