// Loaded into each scripted agent of a chaos run. It keeps a log that drover has no part in, and takes the faults
// that must come from inside the program. A flag file named after the agent asks for one.
const { appendFileSync, existsSync, readFileSync, rmSync } = require('node:fs');
const { join } = require('node:path');

const { CHAOS_DIR: dir, DROVER_AGENT: agent } = process.env;
const flag = (name) => join(dir, `${agent}.${name}`);
const log = (event, more) =>
  appendFileSync(
    join(dir, 'witness.jsonl'),
    `${JSON.stringify({ at: Date.now(), pid: process.pid, agent, event, ...more })}\n`,
  );

if (existsSync(flag('crash'))) {
  log('crash');
  process.exit(1);
}
log('start');

let atDialog = false;
const write = process.stdout.write.bind(process.stdout);
process.stdout.write = (text, ...rest) => {
  // The note about a refusal quotes the dialog.
  atDialog = /(?<!")Run this command\?/.test(String(text));
  return write(text, ...rest);
};

const emit = process.stdin.emit.bind(process.stdin);
process.stdin.emit = (event, text, ...rest) => {
  // The person of the chaos run answers with a key that drover never presses. Escape is drover's refusal.
  if (event === 'data' && atDialog && [...text].some((key) => key !== '1' && key !== '\x1b'))
    log('key-at-dialog', { text });
  if (event !== 'data' || text !== '\r' || !existsSync(flag('deaf'))) return emit(event, text, ...rest);
  rmSync(flag('deaf'));
  return true;
};

process.on('SIGUSR2', () =>
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, Number(readFileSync(flag('freeze'), 'utf8'))),
);
