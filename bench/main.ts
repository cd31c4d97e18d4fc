// Measures drover against its targets, and prints the table of docs/performance.md. Name some parts to run only those.
import { execFileSync } from 'node:child_process';
import { cpus, loadavg } from 'node:os';
import { growth } from './growth.ts';
import { herd } from './herd.ts';
import { delivery, handOver } from './latency.ts';
import { month } from './month.ts';
import { pace } from './pace.ts';
import { queue } from './queue.ts';
import { hugeLine, size } from './size.ts';
import { startup } from './startup.ts';

const PARTS = { herd, delivery, handOver, pace, queue, startup, growth, size, hugeLine, month };

const chosen = process.argv.slice(2);
const unknown = chosen.find((name) => !Object.hasOwn(PARTS, name));
if (unknown !== undefined || process.platform !== 'linux') {
  console.error(`The benchmarks run on Linux, and their parts are: ${Object.keys(PARTS).join(', ')}`);
  process.exit(2);
}

const tmux = execFileSync('tmux', ['-V'], { encoding: 'utf8' }).trim();
console.log(`${cpus().length} × ${cpus()[0]?.model}, Node ${process.version}, ${tmux}, load ${loadavg()[0]}\n`);
console.log('| Measure | Result | Target |\n|---|---|---|');
for (const [name, part] of Object.entries(PARTS)) {
  if (chosen.length > 0 && !chosen.includes(name)) continue;
  for (const { measure, value, target, met } of await part()) {
    console.log(`| ${measure} | ${value} | ${target}${met ? '' : ', **missed**'} |`);
    if (!met) process.exitCode = 1;
  }
}
