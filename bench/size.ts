import { randomUUID } from 'node:crypto';
import { appendFileSync, readFileSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from 'kysely';
import pLimit from 'p-limit';
import { getAgent } from '../src/store/agents.ts';
import { getHost } from '../src/store/hosts.ts';
import { run } from '../src/system/run.ts';
import { ENTRY } from '../src/system/shim.ts';
import { STATE_FOLDER } from '../src/testkit/scripted-agent/paths.ts';
import { peakResidentMb, type Result } from './measure.ts';
import { type Rig, withRig } from './rig.ts';

const ROWS = 1_000_000;
const MONTH_MS = 29 * 24 * 3_600_000;
const MOST_MB = 200;

interface Used {
  status: number | null;
  seconds: number;
  mb: number;
}

/** The memory and CPU time that very large input takes. */
export function size(): Promise<Result[]> {
  return withRig(async (rig) => {
    const results = [
      await refusal(rig, 'drover swarm create --plan /dev/zero'),
      await refusal(rig, 'yes | drover send a -'),
    ];
    await addMonth(rig);
    const reports = ['', ' --json', ' --format html'].map((format) => `report --since 30d${format}`);
    // Each counts only what it uses itself, so they may run side by side.
    const twoAtOnce = pLimit(2);
    const readings = [...reports, 'log', 'log --json'].map((command) =>
      twoAtOnce(async (): Promise<Result> => {
        const used = await measure(rig, `drover ${command}`);
        const met = used.status === 0 && used.mb < MOST_MB;
        return { measure: `\`${command}\` on a million journal rows`, ...shown(used), target: '< 200 MB', met };
      }),
    );
    return [...results, ...(await Promise.all(readings))];
  });
}

/** The watchdog reads across the line to count tokens, and to see that a message has arrived. */
export function hugeLine(): Promise<Result[]> {
  return withRig(async (rig) => {
    await rig.ok('spawn', 'a', '--provider', 'scripted', '--detach');
    await rig.ok('send', 'a', 'hello', '--wait', '2m');
    const path = join(rig.env.HOME ?? '', STATE_FOLDER, `${(await getAgent(rig.db, 'a')).conversation}.jsonl`);
    truncateSync(path, statSync(path).size + 300 * 2 ** 20);
    appendFileSync(path, '\n');
    for (const text of ['again', 'once more']) await rig.ok('send', 'a', text, '--wait', '2m');
    const mb = peakResidentMb((await getHost(rig.db, rig.home.host)).watchdog?.pid ?? 0);
    const measure = 'Peak memory of the watchdog with a 300 MB line in a transcript';
    return [{ measure, value: `${Math.round(mb)} MB`, target: '< 200 MB', met: mb > 0 && mb < MOST_MB }];
  });
}

async function refusal(rig: Rig, line: string): Promise<Result> {
  const used = await measure(rig, line);
  const met = used.status === 2 && used.seconds <= 1;
  return { measure: `Refusing \`${line.replace('|', '\\|')}\``, ...shown(used), target: 'status 2, ≤ 1 s', met };
}

function shown({ mb, seconds }: Used): Pick<Result, 'value'> {
  return { value: `${Math.round(mb)} MB, ${seconds.toFixed(1)} s of CPU` };
}

/** Runs a shell line, in which `drover` notes what it has used as it exits. */
async function measure(rig: Rig, line: string): Promise<Used> {
  const note = join(rig.dir, `used-${randomUUID()}.json`);
  const probe = `data:text/javascript,import { writeFileSync } from 'node:fs';
    process.on('exit', () => writeFileSync(process.env.NOTE, JSON.stringify(process.resourceUsage())))`;
  const env = { ...rig.env, NOTE: note, PROBE: probe, NODE: process.execPath, ENTRY };
  const script = `${line.replace('drover', '"$NODE" --import "$PROBE" "$ENTRY"')} > /dev/null`;
  const { status } = await run('sh', ['-c', script], { env, cwd: rig.repo, timeoutMs: 600_000 });
  const { maxRSS, userCPUTime, systemCPUTime }: NodeJS.ResourceUsage = JSON.parse(readFileSync(note, 'utf8'));
  return { status, seconds: (userCPUTime + systemCPUTime) / 1e6, mb: maxRSS / 1024 };
}

/** Twenty agents that go from working to idle and back. About one row in 200 is a nudge. */
async function addMonth({ db, home }: Rig): Promise<void> {
  const start = Date.now() - MONTH_MS;
  await sql`insert into journal (at, host, event, text, alert) values (${start}, ${home.host}, 'watchdog-start', '', 0)`.execute(
    db,
  );
  await sql`with recursive numbers (n) as (select 0 union all select n + 1 from numbers where n + 1 < ${ROWS}),
      rows as (select n, iif(n / 20 % 2, 'idle', 'working') as state from numbers)
    insert into journal (at, host, agent, event, text, alert, detail)
    select ${start} + n * ${Math.floor(MONTH_MS / ROWS)}, ${home.host}, 'a' || (n % 20),
      iif(n % 199, 'state', 'nudge'), iif(n % 199, state, 'told it to go on'), 0,
      json_object('state', state, 'rule', 'composer')
    from rows`.execute(db);
  await db.updateTable('hosts').set({ heartbeatAt: Date.now() }).execute();
}
