// Injects faults into a running swarm and reports the harm done. See docs/testing.md.
import { readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import fc from 'fast-check';
import { readJournal } from '../../src/store/journal.ts';
import { waitFor } from '../../src/system/clock.ts';
import { readIfExists } from '../../src/system/files.ts';
import { tryGit } from '../../src/system/git.ts';
import { isAlive } from '../../src/system/processes.ts';
import { FAULTS, openBystander, send } from './faults.ts';
import { mergeOnFullDisk } from './merges.ts';
import { Person } from './person.ts';
import { setStage, TEAM } from './stage.ts';
import { findHarm, linesOf, transcripts } from './verdict.ts';

const number = (fallback: number) => ({ type: 'string', default: String(fallback) }) as const;
const { values } = parseArgs({
  options: { agents: number(20), faults: number(1000), seed: number(1), log: { type: 'string' } },
});
const [workers, total, seed] = [values.agents, values.faults, values.seed].map(Number) as [number, number, number];

const FAULT_EVERY_MS = 500;
const THINK_MS = 400 * workers;
/** How long the swarm may go without finishing a task, or an agent without answering, once the faults are over. */
const PATIENCE_MS = 120_000;

const draws = fc.sample(fc.noBias(fc.nat(999_999)), { seed, numRuns: 20 * total });
const between = (least: number, most: number) => least + ((draws.pop() ?? 0) % (most - least + 1));

const stage = await setStage(workers, Math.max(3 * workers, Math.round(total * 0.6)), THINK_MS);
for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => stage.close().finally(() => process.exit(1)));
try {
  const started = Date.now();
  const person = new Person(stage);
  await stage.start();
  await openBystander(stage);
  let present = true;
  const attending = waitFor(() => person.attend().then(() => !present), Number.POSITIVE_INFINITY, 500);
  const { injected, memory } = await injectFaults();
  const unrecovered = await finish();
  present = false;
  await attending;
  await mergeOnFullDisk(stage, between(1, 12));

  const harm = { ...(await findHarm(stage)), 'faults neither recovered nor reported': unrecovered };
  const tally = (names: string[]) =>
    [...new Set(names)].map((name) => `${names.filter((each) => each === name).length} ${name}`).join(', ');
  console.log(
    `Seed ${seed}: ${workers} workers, ${stage.ids.length} tasks, ${stage.sent.size} messages, ${Math.round((Date.now() - started) / 1000)} s`,
  );
  console.log(`Faults: ${tally(injected)}\nAlerts: ${tally(person.alerts.map(({ event }) => event))}`);
  console.log(`Commits left behind: ${linesOf(stage, 'commits.log').length}. Twins answered: ${stage.twins.answered}`);
  console.log(`Merges on a full disk: ${tally(stage.merges.outcomes)}`);
  console.log(`Memory of the last watchdog, in MB over its life: ${memory.join(' ')}`);
  for (const [kind, cases] of Object.entries(harm))
    console.log(
      `${String(cases.length).padStart(5)} ${kind}${cases
        .slice(0, 5)
        .map((each) => `\n        ${each.slice(0, 200)}`)
        .join('')}`,
    );
  process.exitCode = Object.values(harm).flat().length > 0 ? 1 : 0;
  if (values.log) await saveLog(values.log);
} finally {
  await stage.close();
}

async function injectFaults() {
  const bag = Object.entries(FAULTS).flatMap(([name, [weight]]) => Array<string>(weight * 2).fill(name));
  // Every kind comes at least once, however short the run.
  const kinds = Array.from({ length: total }, () => bag[between(0, bag.length - 1)] ?? '');
  for (const [index, kind] of Object.keys(FAULTS).entries()) kinds[2 * index] = kind;
  const busy = new Map<string, Promise<unknown>>();
  let samples: { pid: number; mb: number }[] = [];
  for (const [index, drawn] of kinds.entries()) {
    // The watchdog is spared for the last third, to see whether its memory grows.
    const kind = drawn === 'killed watchdog' && index > (total * 2) / 3 ? 'killed command' : drawn;
    kinds[index] = kind;
    const agent = await waitFor(async () => {
      const starts = readIfExists(`${stage.logs}/witness.jsonl`) ?? '';
      const free = (await stage.agents()).filter(
        ({ name, slot, placement }) =>
          slot &&
          !busy.has(name) &&
          isAlive(placement?.process ?? null) &&
          starts.includes(`"pid":${placement?.process.pid},`),
      );
      const ready = free.filter(({ state }) => state !== 'starting');
      return ready.length > 0 && ready[between(0, ready.length - 1)];
    }, PATIENCE_MS);
    if (!agent) throw new Error('no worker is left to harm');
    const fault = FAULTS[kind]?.[1](stage, agent, between).catch((error) => console.error(`${kind}: ${error}`));
    busy.set(
      agent.name,
      Promise.resolve(fault).finally(() => busy.delete(agent.name)),
    );
    const sample = await watchdogMemory();
    if (sample) samples = [...samples.filter(({ pid }) => pid === sample.pid), sample];
    if ((index + 1) % 100 === 0) console.error(`${index + 1} faults`);
    await sleep(FAULT_EVERY_MS);
  }
  await Promise.all(busy.values());
  return {
    injected: kinds,
    memory: [0, 1, 2, 3, 4].map((step) => samples[Math.floor((step / 4) * (samples.length - 1))]?.mb),
  };
}

async function watchdogMemory() {
  const { watchdog } = await stage.db.selectFrom('hosts').select('watchdog').executeTakeFirstOrThrow();
  try {
    const kb = Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${watchdog?.pid}/status`, 'utf8'))?.[1]);
    return watchdog && kb > 0 ? { pid: watchdog.pid, mb: Math.round(kb / 1024) } : null;
  } catch {
    return null;
  }
}

/** Waits for the plan to be finished, then for every agent to take one more message. Returns what never came. */
async function finish(): Promise<string[]> {
  stage.pace.thinkMs = 0;
  const missing: string[] = [];
  const handIns = () => transcripts(stage).filter(({ text }) => text.includes('is handed in')).length;
  for (
    let [done, at] = [0, Date.now()];
    (await stage.drover(['swarm', 'wait', TEAM, '--timeout', '5s'])).status !== 0;
    await sleep(500)
  ) {
    if (handIns() > done) [done, at] = [handIns(), Date.now()];
    if (Date.now() - at > PATIENCE_MS) return ['the plan was never finished'];
  }
  for (const agent of await stage.agents()) await send(stage, agent);
  const unheard = () => {
    const heard = transcripts(stage)
      .map(({ text }) => text)
      .join();
    return [...stage.sent].filter(([text, acknowledged]) => acknowledged && !heard.includes(text));
  };
  if (!(await waitFor(() => unheard().length === 0, PATIENCE_MS, 1000)))
    missing.push(`${unheard().length} messages never arrived`);
  return missing;
}

/** For finding the cause of a harm; the verdict does not use it. */
async function saveLog(path: string): Promise<void> {
  const entries = (await readJournal(stage.db)).map(
    ({ at, agent, event, text }) => `${new Date(at).toISOString()} ${agent} ${event}: ${text}`,
  );
  const mail = await stage.db.selectFrom('messages').select(['id', 'recipient', 'status', 'text']).execute();
  const history = await tryGit(stage.repo, ['log', '--all', '--graph', '--name-status', '--format=%h %aI %an %s%d']);
  const rest = [readIfExists(`${stage.home}/watchdog.log`), (await stage.drover(['status'])).stdout, history.stdout];
  writeFileSync(path, [...entries, ...mail.map((message) => JSON.stringify(message)), ...rest].join('\n'));
}
