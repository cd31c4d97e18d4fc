#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import module from 'node:module';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { SOCKET_VARIABLE } from '../system/environment.ts';
import { EXIT, hasCode } from '../system/errors.ts';
import { reportFailure } from '../system/text.ts';

/** These may run for hours. An upgrade meanwhile removes the chunks, so they keep a copy. */
const LASTING = [
  /^(mcp|web|wait|swarm wait|swarm review|subagent watch)( |$)/,
  /^send .*--wait\b/s,
  /^log( .*)? (-f|--follow)( |$)/,
  // In a person's own pane, it stays as the agent's parent.
  /^spawn(?!.* --detach\b)( |$)/s,
];

// From version 22, Node can keep the code that it has compiled. Its default folder is one that all users share.
const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'drover');
(module as { enableCompileCache?(folder: string): void }).enableCompileCache?.(cache);
if (process.env.DROVER_DEBUG) process.setSourceMapsEnabled(true);

// A reader such as `head` may leave before the end. The command goes on, since its exit status must still be true.
process.stdout.on('error', (error) => {
  if (!hasCode(error, 'EPIPE')) process.exitCode = EXIT.failed;
});

main(process.argv.slice(2)).catch((error: unknown) => {
  process.exitCode = reportFailure(error);
});

async function main(words: string[]): Promise<void> {
  const socket = process.env[SOCKET_VARIABLE];
  if (socket) {
    process.exitCode = await (await import('../agents/sandbox/relay.ts')).relay(socket, words);
  } else if (words[0] === '--in-sandbox') {
    // This and the next are no commands for people: a launch starts a sandbox's parent so, and the parent reports so.
    await (await import('../agents/sandbox/parent.ts')).runPlan(words[1] ?? '');
  } else if (words[0] === '--sandbox-report') {
    const { takeReport } = await import('../agents/sandbox/reports.ts');
    await takeReport(words[1], readFileSync(0, 'utf8'));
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
    await (await import('../hooks/hook.ts')).runHook(words[1] ?? '', words[2] ?? '');
  } else if (words[0] === 'status' && words.length <= 2 && [undefined, '--json', '--line'].includes(words[1])) {
    // A status bar or a script runs these every few seconds. Any agent may too, so no rights need checking.
    const options = { json: words[1] === '--json', line: words[1] === '--line' };
    await (await import('./show-status.ts')).showStatus(undefined, options);
  } else {
    if (LASTING.some((command) => command.test(words.join(' '))))
      (await import('./keep-code.ts')).keepCode(import.meta.dirname);
    await (await import('./program.ts')).runProgram(words);
  }
}
