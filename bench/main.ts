// Measures drover against its targets, and prints the table of docs/performance.md. Name some parts to run only those.
import { execFileSync } from 'node:child_process';
import { cpus, loadavg } from 'node:os';
import { criticalPath } from './critical-path.ts';
import { footprint } from './footprint.ts';
import { growth } from './growth.ts';
import { herd } from './herd.ts';
import { delivery, handOver } from './latency.ts';
import type { Result } from './measure.ts';
import { month } from './month.ts';
import { pace } from './pace.ts';
import { queue } from './queue.ts';
import { hugeLine, size } from './size.ts';
import { startup } from './startup.ts';

const PARTS = {
  herd,
  footprint,
  delivery,
  handOver,
  pace,
  criticalPath,
  queue,
  startup,
  growth,
  size,
  hugeLine,
  month,
};

const chosen = process.argv.slice(2);
const unknown = chosen.find((name) => !Object.hasOwn(PARTS, name));
if (unknown !== undefined || process.platform !== 'linux') {
  console.error(`The benchmarks run on Linux, and their parts are: ${Object.keys(PARTS).join(', ')}`);
  process.exit(2);
}

const tmux = execFileSync('tmux', ['-V'], { encoding: 'utf8' }).trim();
const machine = `${cpus().length} cores (${cpus()[0]?.model}), Linux, Node ${process.versions.node} and ${tmux}`;
console.log(`One run on ${machine}, begun at a load of ${loadavg()[0]?.toFixed(1)}:\n`);
console.log('| Measure | Result | Target |\n|---|---|---|');
const durations: string[] = [];
for (const [name, part] of Object.entries(PARTS)) {
  if (chosen.length > 0 && !chosen.includes(name)) continue;
  const started = performance.now();
  // One part that fails must not cost the figures of the rest.
  const results = await part().catch((error: unknown): Result[] => {
    console.error(error);
    return [{ measure: `The part \`${name}\``, value: 'It failed', target: 'a result', met: false }];
  });
  for (const { measure, value, target = 'none', met = true } of results) {
    console.log(`| ${measure} | ${value} | ${target}${met ? '' : ', **missed**'} |`);
    if (!met) process.exitCode = 1;
  }
  durations.push(`${name} ${Math.round((performance.now() - started) / 1000)} s`);
}
console.error(`\nThe parts took: ${durations.join(', ')}`);
