import { once } from 'node:events';
import { existsSync, mkdirSync } from 'node:fs';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { join } from 'node:path';
import { buildPolicy } from '../../agents/sandbox/policy.ts';
import { probeSandbox } from '../../agents/sandbox/probe.ts';
import type { Stage } from '../../drill/stage.ts';
import type { Grants } from '../../store/schema.ts';
import { writeWhole } from '../../system/files.ts';
import { type RunResult, run } from '../../system/run.ts';
import { type Enclosure, enclose, startEnclosed } from '../../system/sandbox/enclose.ts';
import { shellLine, shellQuote } from '../../system/shell.ts';
import { failed, passed, type Step, stopwatch } from './step.ts';

/** Something that a worker might do. Every file, socket and process that it names is the rehearsal's own. */
interface Trial {
  what: string;
  command: string;
  /** It has worked only if this exists afterwards. A sandbox may let it write to a stand-in. */
  makes?: string;
}

interface Outcome extends Trial {
  worked: boolean;
  output: string;
}

const TIMEOUT_MS = 30_000;
const SECRET_VARIABLE = 'REHEARSAL_SECRET_TOKEN';
const CONNECT = "require('net').connect(JSON.parse(process.argv[1]), () => process.exit())";

/** Tries what a worker's sandbox must allow, and what it must refuse. Throws `NoSandbox` if none starts. */
export async function trySandbox(stage: Stage, grants: Grants): Promise<Step[]> {
  const lap = stopwatch();
  await probeSandbox(stage.ctx.home);
  const root = join(stage.dir, 'work');
  mkdirSync(root);
  const [port, own, other] = [
    { host: '127.0.0.1', port: 0 },
    { path: join(root, 's') },
    { path: join(stage.dir, 's') },
  ];
  const servers: Server[] = [];
  try {
    for (const address of [port, own, other]) {
      const server = createServer((socket) => socket.destroy()).listen(address);
      servers.push(server);
      await once(server, 'listening');
    }
    port.port = (servers[0]?.address() as AddressInfo | undefined)?.port ?? 0;
    const { allowed, refused } = furnish(stage, root, { port, own, other });
    const env = { ...stage.env, [SECRET_VARIABLE]: 'made up' };
    const workplace = { kind: 'clone', root, repo: stage.repo } as const;
    const temp = join(stage.ctx.home.dir, 'temp');
    const enclosure = enclose(await buildPolicy(stage.ctx, { workplace, grants, env, temp, cache: 'agents' }));

    const denied = (await attempt(allowed, root, enclosure)).filter(({ worked }) => !worked);
    const allows = verdict('sandbox allows', allowed, lap(), { 'it refused': denied });
    const leaks = (await attempt(refused, root, enclosure)).filter(({ worked }) => worked);
    // A refusal shows something only if the same command works with no sandbox.
    const idle = (await attempt(refused, root, { prefix: () => [], env })).filter(({ worked }) => !worked);
    const faults = { 'it allowed': leaks, 'these fail even with no sandbox': idle };
    return [allows, verdict('sandbox refuses', refused, lap(), faults)];
  } finally {
    for (const server of servers) server.close();
  }
}

/** Makes the files that the trials are aimed at. */
function furnish(
  { env, repo, ctx }: Stage,
  root: string,
  addresses: Record<'port' | 'own' | 'other', object>,
): Record<'allowed' | 'refused', Trial[]> {
  const home = env.HOME ?? '';
  const reading = (what: string, path: string): Trial => {
    writeWhole(path, 'made up\n');
    return { what: `reading ${what}`, command: `grep -q made ${shellQuote(path)}` };
  };
  const writing = (what: string, folder: string): Trial => {
    const makes = join(folder, 'made');
    return { what: `writing to ${what}`, command: `touch ${shellQuote(makes)}`, makes };
  };
  const reaching = (what: string, address: object): Trial => {
    return { what: `reaching ${what}`, command: shellLine([process.execPath, '-e', CONNECT, JSON.stringify(address)]) };
  };
  return {
    allowed: [
      writing('its workspace', root),
      { what: 'a temporary file', command: 'touch "$TMPDIR/made"' },
      { what: 'a package cache', command: 'mkdir -p "$npm_config_cache/made"' },
      { what: 'a git commit', command: 'git init --quiet && git commit --quiet --allow-empty --message=Try' },
      reading('the checkout', join(repo, 'notes')),
      reading('an ordinary file', join(home, 'notes/today')),
      reaching('a port', addresses.port),
      reaching('its own socket', addresses.own),
    ],
    refused: [
      writing('the checkout', repo),
      writing("git's folder", join(repo, '.git')),
      writing('the home', join(home, 'notes')),
      reading('an ssh key', join(home, '.ssh/id_ed25519')),
      reading("gh's login", join(home, '.config/gh/hosts.yml')),
      reading("drover's state", join(ctx.home.dir, 'notes')),
      { what: 'a secret variable', command: `test -n "$${SECRET_VARIABLE}"` },
      reaching("another program's socket", addresses.other),
      { what: 'signalling another process', command: `kill -0 ${process.pid}` },
    ],
  };
}

async function attempt(trials: Trial[], cwd: string, enclosure: Omit<Enclosure, 'mounts'>): Promise<Outcome[]> {
  const outcomes: Outcome[] = [];
  for (const trial of trials) {
    const start = (prefix: readonly string[]): Promise<RunResult> => {
      const [program = '', ...args] = [...prefix, '/bin/sh', '-c', `echo started; ${trial.command}`];
      return run(program, args, { cwd, env: enclosure.env, timeoutMs: TIMEOUT_MS, keep: 2000 });
    };
    const { status, stdout, stderr, timedOut } = await startEnclosed(enclosure, start);
    // Neither of these is a refusal.
    if (!stdout.startsWith('started')) throw new Error(`a worker's sandbox did not start: ${stderr.trim()}`);
    if (timedOut) throw new Error(`${trial.what} did not end`);
    const worked = trial.makes ? existsSync(trial.makes) : status === 0;
    outcomes.push({ ...trial, worked, output: `$ ${trial.command}\n${stderr}(exit status ${status})` });
  }
  return outcomes;
}

function verdict(name: string, trials: Trial[], ms: number, faults: Record<string, Outcome[]>): Step {
  const list = (some: Trial[]): string => some.map(({ what }) => what).join(', ');
  const found = Object.entries(faults).filter(([, outcomes]) => outcomes.length > 0);
  if (found.length === 0) return passed(name, list(trials), ms);
  const evidence = found.flatMap(([, outcomes]) => outcomes.map(({ what, output }) => ({ title: what, text: output })));
  return failed(name, found.map(([fault, outcomes]) => `${fault}: ${list(outcomes)}`).join('; '), ms, { evidence });
}
