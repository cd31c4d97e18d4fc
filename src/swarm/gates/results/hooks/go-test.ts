// Stands in for `go test`: runs it with -json, records the results, and prints what it would have printed without.
import { spawn, spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { orNull } from '../../../../system/errors.ts';
import type { TestResult } from '../result.ts';
import { claim, Records } from './record.ts';

type Status = TestResult['status'];

interface Event {
  Action: string;
  Package?: string;
  Test?: string;
  Output?: string;
}

interface Package {
  folder: string;
  /** The file that declares each test function. */
  files: Map<string, string>;
  /** Undefined while a test runs. */
  statuses: Map<string, Status | undefined>;
  /** The tests whose result has been printed, and is yet to come as an event. */
  announced: Set<string>;
  output: Event[];
}

const BEST_FIRST: readonly unknown[] = ['pass', 'skip', 'fail'];

const [go = 'go', nodeOptions = '', ...args] = process.argv.slice(2);
process.env.NODE_OPTIONS = nodeOptions;
claim();

// `-C FOLDER` must be the first flag, before or after `test`.
const others = args.toSpliced(args.indexOf('test'), 1);
const chdir = others.splice(0, others[0] === '-C' ? 2 : Number(others[0]?.startsWith('-C=') ?? false));
const hasFlag = (names: string): boolean =>
  new RegExp(`(^| )--?(test\\.)?(${names})(?!=false)([= ]|$)`).test([process.env.GOFLAGS, ...others].join(' '));
const shows = hasFlag('json') ? 'json' : hasFlag('v|bench') ? 'all' : 'failures';
const namesPackages = others.some((each) => !each.startsWith('-') && /[./]/.test(each));

const listed = spawnSync(go, ['list', ...chdir, '-m', '-f', '{{.Path}}/\t{{.Dir}}'], { encoding: 'utf8' }).stdout ?? '';
const modules = listed
  .split('\n')
  .toSorted()
  .toReversed()
  .map((line) => line.split('\t'));
const packages = new Map<string, Package>();
const records = new Records();

const child = spawn(go, ['test', ...chdir, '-json', ...others], { stdio: ['inherit', 'pipe', 'inherit'] });
child.on('close', (status: number | null) => {
  process.exitCode = status ?? 1;
});
// Its reader may stop early, as `grep -q` does.
process.stdout.on('error', () => {});
createInterface(child.stdout).on('line', (line: string) => {
  const event: Event | null = line.startsWith('{') ? orNull(() => JSON.parse(line)) : null;
  if (event === null || shows === 'json') process.stdout.write(`${line}\n`);
  else if (shows === 'all' || !event.Package) process.stdout.write(event.Output ?? '');
  if (event?.Package) follow(event, packageAt(event.Package));
  // Before Go 1.24, a package that does not compile has no events.
  const broken = /^FAIL\t(\S+) \[\w+ failed\]$/.exec(line)?.[1];
  if (broken) packageAt(broken);
});

function packageAt(path: string): Package {
  const known = packages.get(path);
  if (known) return known;
  const [prefix, top] = modules.find(([each]) => each && `${path}/`.startsWith(each)) ?? [];
  const folder = prefix && top ? join(top, path.slice(prefix.length)) : process.cwd();
  const files = new Map<string, string>();
  for (const name of orNull(() => readdirSync(folder, { recursive: !top, encoding: 'utf8' })) ?? []) {
    const source = name.endsWith('_test.go') ? orNull(() => readFileSync(join(folder, name), 'utf8')) : null;
    for (const [, test = ''] of source?.matchAll(/\bfunc\s+((?:Test|Example|Fuzz)[^\s(]*)\s*\(/g) ?? [])
      files.set(test, join(folder, name));
  }
  const found: Package = { folder, files, statuses: new Map(), announced: new Set(), output: [] };
  packages.set(path, found);
  records.whole(folder, 'fail');
  return found;
}

function follow(event: Event, from: Package): void {
  const { Action, Test, Output = '' } = event;
  if (Action === 'output') from.output.push(event);
  if (Test && Output.includes(`: ${Test} (`)) from.announced.add(Test);
  if (Test && Action === 'run') note(from, Test, undefined);
  if (!BEST_FIRST.includes(Action)) return;
  // Before Go 1.20, when a test ends the process, the package's result comes under that test's name.
  if (Test && from.announced.delete(Test)) note(from, Test, Action as Status);
  else finish(from, Action as Status);
}

/** Before Go 1.20 a test can print a result. So only one that is declared counts, and by the worst that is said of it. */
function note({ files, statuses }: Package, name: string, status: Status | undefined): void {
  const file = files.get(name.split('/')[0] ?? '');
  if (!file || BEST_FIRST.indexOf(status) < BEST_FIRST.indexOf(statuses.get(name))) return;
  statuses.set(name, status);
  records.add({ id: `${file} ${name}`, file, name, status: status ?? 'fail' });
}

function finish(from: Package, outcome: Status): void {
  const { folder, statuses } = from;
  const output = from.output.splice(0);
  const text = output.map(({ Output }) => Output).join('');
  // Those versions also miss a result that follows output with no line ending.
  if (/^(PASS|FAIL)$/m.test(text))
    for (const [, word = '', name = ''] of text.matchAll(/--- (PASS|SKIP|FAIL): (\S+) \(/g))
      if (statuses.has(name) && !statuses.get(name)) note(from, name, word.toLowerCase() as Status);
  const isExplained = [...statuses.values()].includes('fail');
  if (outcome !== 'fail' || isExplained) records.whole(folder, undefined);
  if (shows !== 'failures') return;
  const shown = output.filter(
    ({ Test = '', Output = '' }) => (statuses.get(Test) ?? 'fail') === 'fail' && !Output.startsWith('=== '),
  );
  for (const { Output = '' } of outcome !== 'fail' && namesPackages ? shown.slice(-1) : shown)
    process.stdout.write(Output);
}
