import { spawnSync } from 'node:child_process';
import { closeSync, constants, openSync, readFileSync, watch, writeSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { getAgent, listAgents } from '../src/store/agents.ts';
import { getHost } from '../src/store/hosts.ts';
import { writeWhole } from '../src/system/files.ts';
import { processTable } from '../src/system/process-table.ts';
import {
  cpuMs,
  cpuPerSecond,
  median,
  ms,
  peakResidentMb,
  percentile,
  type Result,
  sample,
  timed,
  until,
} from './measure.ts';
import { type Rig, withRig } from './rig.ts';

const AGENTS = 200;
const REDRAWING = 50;
/** The quiet stretch is long enough to hold one look at every agent. */
const CPU_SECONDS = { quiet: 200, busy: 20, alone: 10 };

/** Stands in for Claude Code: it leaves the records that one does, and its screen is drawn from outside. */
const STAND_IN = `#!/bin/sh
touch "$HOME/started/$DROVER_AGENT"
project="$HOME/.claude/projects/$(pwd | tr -c 'a-zA-Z0-9\\n' -)"
mkdir -p "$project" "$HOME/.claude/sessions"
echo '{"type":"assistant","timestamp":"2020-01-01T00:00:00Z","message":{"stop_reason":"end_turn","content":"Done."}}' >> "$project/$2.jsonl"
echo "{\\"kind\\":\\"interactive\\",\\"sessionId\\":\\"$2\\",\\"status\\":\\"idle\\",\\"startedAt\\":$(date +%s)999}" > "$HOME/.claude/sessions/$$.json"
cat "$HOME/idle"
exec sleep 100000
`;

const FRAMES = { idle: frame('idle--after-turn'), working: frame('working--long-tool') };

/** What 200 agents cost, and how soon a change in one is seen. Their screens are recordings of Claude Code. */
export function herd(): Promise<Result[]> {
  return withRig(async (rig) => {
    const home = rig.env.HOME ?? '';
    writeWhole(join(home, 'claude'), STAND_IN, 0o700);
    writeWhole(join(home, 'idle'), FRAMES.idle);
    writeWhole(join(home, 'started/.keep'), '');
    rig.configure({ providers: { claude: { program: join(home, 'claude') } }, timings: { stall: '1d' } });
    const names = Array.from({ length: AGENTS }, (_, index) => `a${index}`);
    const limit = pLimit(3);
    const spawn = (some: string[]): Promise<unknown> =>
      Promise.all(some.map((name) => limit(() => rig.ok('spawn', name, '--detach'))));
    const status = async (): Promise<number> => median(await sample(15, () => timed(() => rig.ok('status'))));

    await spawn(names.slice(0, AGENTS / 10));
    const few = await status();
    await spawn(names.slice(AGENTS / 10));
    const many = await status();
    const growth = {
      measure: '`status` with 20 agents, and 200',
      value: `${ms(few)}, ${ms(many)}`,
      target: '≤ 10×',
      met: many <= 10 * few,
    };
    return [...(await relaunch(rig, names)), ...(await noticing(rig, names)), ...(await cost(rig, names)), growth];
  });
}

async function relaunch(rig: Rig, names: string[]): Promise<Result[]> {
  const times = await sample(30, async (index) => {
    const name = names[index] ?? '';
    const { placement, generation } = await getAgent(rig.db, name);
    await sleep(Math.random() * 250);
    const time = await timed(async () => {
      const watcher = watch(join(rig.env.HOME ?? '', 'started', name));
      process.kill(placement?.process.pid ?? Number.NaN, 'SIGKILL');
      await new Promise((resolve) => watcher.once('change', resolve));
      watcher.close();
    });
    await until('the relaunch', () =>
      getAgent(rig.db, name).then((now) => now.generation > generation && now.state === 'idle'),
    );
    return time;
  });
  return [
    {
      measure: '`kill -9` of an agent to its replacement process, median',
      value: ms(median(times)),
      target: '≤ 150 ms',
      met: median(times) <= 150,
    },
  ];
}

async function noticing(rig: Rig, names: string[]): Promise<Result[]> {
  const terminals = openTerminals(rig, names.slice(-40));
  const times: number[] = [];
  for (const state of ['working', 'idle'] as const) {
    for (const [name, terminal] of terminals) {
      await sleep(Math.random() * 250);
      writeSync(terminal, FRAMES[state]);
      times.push(
        await timed(() =>
          until(`${name} to be ${state}`, async () => (await getAgent(rig.db, name)).state === state, 5),
        ),
      );
    }
  }
  for (const terminal of terminals.values()) closeSync(terminal);
  const p95 = percentile(times, 0.95);
  return [
    {
      measure: 'Screen change to new state in the store, 200 agents, p95',
      value: ms(p95),
      target: '≤ 500 ms',
      met: p95 <= 500,
    },
  ];
}

async function cost(rig: Rig, names: string[]): Promise<Result[]> {
  const watchdog = (await getHost(rig.db, rig.home.host)).watchdog?.pid ?? Number.NaN;
  // Its tmux clients come and go, and their time is added to its own as they end.
  const own = [watchdog, processTable.one(watchdog)?.parent ?? Number.NaN];
  const server = Number(rig.tmux('display', '-p', '#{pid}'));
  await sleep(3000);
  const quiet = await cpuPerSecond([...own, server], CPU_SECONDS.quiet);

  const terminals = [...openTerminals(rig, names.slice(0, REDRAWING)).values()];
  for (const terminal of terminals) writeSync(terminal, FRAMES.working);
  let beat = 0;
  const spinner = setInterval(() => {
    for (const terminal of terminals)
      writeSync(terminal, `\x1b7\x1b[1;1H${'·✢✳✶✻✽'[beat % 6]} ${Math.floor(beat / 10)}s\x1b8`);
    beat++;
  }, 100);
  await until(
    '50 agents at work',
    async () => (await listAgents(rig.db)).filter(({ state }) => state === 'working').length === REDRAWING,
    200,
  );
  const busy = await cpuPerSecond([...own, server], CPU_SECONDS.busy);
  const clients = processTable.all().flatMap(({ pid, parent }) => (parent === watchdog ? pid : []));
  const memory = [...own, ...clients].reduce((sum, pid) => sum + peakResidentMb(pid), 0);
  await rig.ok('watchdog', 'stop');
  const alone = await cpuPerSecond([server], CPU_SECONDS.alone);
  clearInterval(spinner);
  for (const terminal of terminals) closeSync(terminal);

  const sweep = median(
    await sample(3, async () => {
      const before = cpuMs(process.pid) + cpuMs(server);
      for (const name of names)
        spawnSync('tmux', ['-S', rig.env.DROVER_TMUX_SOCKET ?? '', 'capture-pane', '-p', '-t', `=${name}:`]);
      return cpuMs(process.pid) + cpuMs(server) - before;
    }),
  );
  const share = (perSecond: number): string => `${(perSecond / 10).toFixed(1)}% of a core`;
  return [
    { measure: '200 quiet agents: CPU of watchdog and tmux', value: share(quiet), target: '≤ 3%', met: quiet <= 30 },
    {
      measure: 'The same per second, against one capture of each pane by a process',
      value: `${ms(quiet)} of ${ms(sweep)}, or 1/${Math.floor(sweep / quiet)}`,
      target: '≤ 1/40',
      met: quiet <= sweep / 40,
    },
    {
      measure: '200 agents, 50 redrawing ten times a second: CPU above tmux alone',
      value: `${share(busy - alone)}, over ${share(alone)}`,
      target: '≤ 10%',
      met: busy - alone <= 100,
    },
    {
      measure: 'Peak memory of the watchdog, its parent and its tmux clients, 200 agents',
      value: `${Math.round(memory)} MB`,
      target: '≤ 120 MB',
      met: memory <= 120,
    },
  ];
}

function openTerminals(rig: Rig, names: string[]): Map<string, number> {
  const open = (name: string): number =>
    openSync(rig.tmux('display', '-p', '-t', `=${name}:`, '#{pane_tty}'), constants.O_WRONLY | constants.O_NOCTTY);
  return new Map(names.map((name) => [name, open(name)]));
}

function frame(name: string): string {
  const recorded = readFileSync(
    new URL(`../test/fixtures/screens/claude/${name}--120x40.ansi`, import.meta.url),
    'utf8',
  );
  return `\x1b[0m\x1b[H\x1b[J${recorded.trimEnd()}`;
}
