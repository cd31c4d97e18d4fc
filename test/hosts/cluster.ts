import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { networkInterfaces, tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { findLease } from '../../src/store/hosts.ts';
import { readJournal } from '../../src/store/journal.ts';
import { openPostgres } from '../../src/store/open-shared.ts';
import { markHome } from '../../src/store/sharing.ts';
import { readIfExists } from '../../src/system/files.ts';
import { findByVariable } from '../../src/system/processes.ts';
import { type RunOptions, run, signal } from '../../src/system/run.ts';
import { ENTRY } from '../../src/system/shim.ts';
import type { Script } from '../../src/testkit/model/script.ts';
import { openSandbox } from '../../src/testkit/sandbox.ts';
import { compileCacheEnv } from '../support/compile-cache.ts';
import { eventually } from '../support/lab.ts';
import { sweepIfKilled } from '../support/sweeper.ts';
import { startPostgres } from './postgres.ts';

// This process's own network namespace is the switch, with PostgreSQL and the git remote on it. Each host is a
// namespace of its own, with its own home, tmux server and clone.

/** Test files that run at once each have a network of their own. */
const NETWORK = Number(process.env.VITEST_POOL_ID);
const SWITCH = `switch${NETWORK}`;
const SERVER = `10.77.${NETWORK}.1`;
const REMOTE = `git://${SERVER}/project.git`;

/** Keeps a host's namespace open, and its scripted model within reach even when its cable is pulled. */
const HOLDER = `
  const { connect, createServer } = require('node:net');
  const [, port, socket] = process.argv;
  createServer((near) => {
    const far = connect(socket).on('error', () => near.destroy());
    near.on('error', () => far.destroy()).pipe(far).pipe(near);
  }).listen(port, () => console.log('listening'));`;

const ip = (line: string) => execFileSync('ip', line.split(' '));

export async function openCluster() {
  const outside = Object.keys(networkInterfaces()).filter((name) => !/^(switch|cable)\d/.test(name));
  expect(outside, 'run this through `npm run test:hosts`').toEqual(['lo']);
  const dir = mkdtempSync(join(tmpdir(), 'drover-cluster-'));
  for (const line of [`link add ${SWITCH} type bridge`, `addr add ${SERVER}/24 dev ${SWITCH}`, `link set ${SWITCH} up`])
    ip(line);
  const postgres = await startPostgres({ port: 5432 + NETWORK });
  const database = await postgres.createDatabase();
  const db = markHome(await openPostgres(postgres.url(database), 'the test'), { dir: '', id: '', host: 'the test' });
  const remote = join(dir, 'project.git');
  execFileSync('git', ['init', '--quiet', '--bare', '--initial-branch=main', remote]);
  const serving = ['daemon', '--export-all', '--enable=receive-pack', '--reuseaddr', `--base-path=${dir}`];
  const daemon = spawn('git', [...serving, `--listen=${SERVER}`], { detached: true, stdio: 'ignore' });
  const hosts: { name: string; log(): string; close(): Promise<void> }[] = [];

  async function addHost(name: string, script: Script, config: Record<string, object> = {}, variables = {}) {
    const offer = { repositories: '~/../repo', providers: 'scripted', lease: '8s', grace: '3s', ...config.host };
    const timings = { quiet: '300ms', stop: '1s', ...config.timings };
    const sandbox = await openSandbox({ providers: ['scripted'], script, config: { ...config, timings, host: offer } });
    const callOffSweep = sweepIfKilled(sandbox.dir);
    const { env, repo } = sandbox;
    Object.assign(env, compileCacheEnv());
    const git = (...args: string[]) => execFileSync('git', args, { cwd: repo, env, encoding: 'utf8' }).trimEnd();
    if (hosts.length === 0) git('push', '--quiet', remote, 'main');
    git('fetch', '--quiet', remote, 'main');
    git('reset', '--quiet', '--hard', 'FETCH_HEAD');
    git('remote', 'add', 'origin', REMOTE);

    const [port, socket] = [new URL(sandbox.model.url).port, join(sandbox.dir, 'model.sock')];
    const relay = createServer((near) => {
      const far = connect(Number(port), '127.0.0.1').on('error', () => near.destroy());
      near
        .on('error', () => far.destroy())
        .pipe(far)
        .pipe(near);
    }).listen(socket);
    const holder: ChildProcess = spawn('unshare', ['-n', process.execPath, '-e', HOLDER, port, socket]);
    await once(holder.stdout, 'data');
    const inside = ['-t', String(holder.pid), '-n'];
    const [cable, address] = [`cable${NETWORK}${name}`, `10.77.${NETWORK}.${hosts.length + 2}/24`];
    ip(`link add ${cable} type veth peer name eth0 netns ${holder.pid}`);
    ip(`link set ${cable} master ${SWITCH} up`);
    for (const line of ['link set lo up', `addr add ${address} dev eth0`, 'link set eth0 up'])
      execFileSync('nsenter', [...inside, 'ip', ...line.split(' ')]);

    const shared = { DROVER_DATABASE_URL: postgres.url(database, SERVER), DROVER_HOST: name, ...variables };
    const host = {
      ...sandbox,
      name,
      git,
      run: (args: string[], options: RunOptions = {}) =>
        run('nsenter', [...inside, process.execPath, ENTRY, ...args], {
          cwd: repo,
          ...options,
          env: { ...env, ...shared, ...options.env },
        }),
      async ok(...args: string[]) {
        const { status, stdout, stderr } = await host.run(args);
        expect(status, `on ${name}: drover ${args.join(' ')}\n${stderr}${stdout}`).toBe(0);
        return stdout;
      },
      json: async (...args: string[]) => JSON.parse(await host.ok(...args, '--json')),
      async join() {
        await host.ok('watchdog', 'start');
        await eventually(async () => expect(await findLease(db, name)).toMatchObject({ live: true }));
      },
      /** Its packets vanish, and nobody is told. */
      cutOff: () => void ip(`link set ${cable} nomaster`),
      reconnect: () => void ip(`link set ${cable} master ${SWITCH}`),
      /** As in a power cut. */
      async kill() {
        host.cutOff();
        await eventually(() => {
          const left = findByVariable(`DROVER_SANDBOX=${sandbox.dir}/`);
          for (const { pid } of left) signal(pid, 'SIGKILL');
          expect(left).toEqual([]);
        });
      },
      log: () => readIfExists(join(sandbox.dir, 'state/watchdog.log')) ?? '',
      async close() {
        await sandbox.close();
        callOffSweep();
        ip(`link delete ${cable}`);
        holder.kill();
        relay.close();
      },
    };
    hosts.push(host);
    return host;
  }

  const journal = async (event: string) => (await readJournal(db)).filter((entry) => entry.event === event);
  onTestFinished(async ({ task }) => {
    if (task.result?.state === 'fail') {
      const entries = (await readJournal(db).catch(() => [])).filter(({ event }) => event !== 'state').slice(-90);
      const lines = entries.map(({ at, host, agent, event, text }) => `${at % 1e6} ${host} ${agent} ${event}: ${text}`);
      console.error([...lines, ...hosts.map(({ name, log }) => `--- ${name}\n${log()}`)].join('\n'));
    }
    await Promise.all(hosts.map((host) => host.close()));
    signal(-(daemon.pid as number), 'SIGKILL');
    await db.destroy();
    await postgres.close();
    ip(`link delete ${SWITCH}`);
    rmSync(dir, { recursive: true });
  });
  return {
    dir,
    db,
    postgres,
    remote,
    addHost,
    journal,
    /** Everything that the database holds, as text. */
    async dump() {
      const tables = await db.introspection.getTables();
      return JSON.stringify(await Promise.all(tables.map(({ name }) => db.selectFrom(name).selectAll().execute())));
    },
  };
}
