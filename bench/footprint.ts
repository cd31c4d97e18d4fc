import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { getAgent } from '../src/store/agents.ts';
import { agentDir } from '../src/system/home.ts';
import { processTable } from '../src/system/process-table.ts';
import { family } from '../src/system/processes.ts';
import { run } from '../src/system/run.ts';
import { ENTRY, shimPath } from '../src/system/shim.ts';
import { median, ms, privateMb, type Result, sample, timed } from './measure.ts';
import { type Rig, withRig } from './rig.ts';

/** V8 gives back what starting took after about 8 seconds of rest. */
const REST_MS = 12_000;

/** What drover runs beside each agent, outside a sandbox and in one. */
export function footprint(): Promise<Result[]> {
  return withRig(async (rig) => {
    await rig.ok('spawn', 'plain', '--provider', 'scripted', '--detach');
    await rig.ok('spawn', 'confined', '--provider', 'scripted', '--detach', '--permissions', 'sandbox');
    const inSandbox = join(agentDir(rig.home, 'confined'), 'sandbox/bin/drover');
    const [server, relay] = [
      await startMcp(rig, shimPath(rig.home), 'plain'),
      await startMcp(rig, inSandbox, 'confined'),
    ];
    const hooks = [await hookMs(rig, shimPath(rig.home), 'plain'), await hookMs(rig, inSandbox, 'confined')];
    await sleep(REST_MS);

    const { placement } = await getAgent(rig.db, 'confined');
    const pane = placement ? family(placement.process, processTable.all()).map(({ pid }) => pid) : [];
    const isOwn = (pid: number): boolean =>
      processTable.argv(pid).some((word) => word === ENTRY || basename(word) === 'bwrap');
    const mb = (pids: number[]): string => `${Math.round(pids.reduce((sum, pid) => sum + privateMb(pid), 0))} MB`;
    return [
      { measure: 'Private memory beside an agent: its MCP server', value: mb([server]) },
      {
        measure: "The same in a sandbox: also the sandbox's parent, bubblewrap and the relay to that server",
        value: mb([...pane.filter(isOwn), relay]),
      },
      { measure: 'A hook call as an agent makes it, and from a sandbox, median', value: hooks.map(ms).join(', ') },
    ];
  });
}

/** Starts the server as an agent's program does, and returns its pid once it has answered a call. It ends with the rig. */
async function startMcp({ env }: Rig, drover: string, agent: string): Promise<number> {
  const child = spawn(drover, ['mcp', '--agent', agent, '--generation', '1'], { env });
  const call = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'status', arguments: {} } };
  child.stdin.write(`${JSON.stringify(call)}\n`);
  const [answer] = await Promise.race([once(child.stdout, 'data'), once(child, 'close')]);
  if (child.pid === undefined || !String(answer).includes(agent)) throw new Error(`drover mcp gave: ${answer}`);
  return child.pid;
}

async function hookMs(rig: Rig, drover: string, agent: string): Promise<number> {
  const env = { ...rig.env, DROVER_AGENT: agent, DROVER_GENERATION: '1' };
  const call = async (): Promise<void> => {
    const { status, stderr } = await run(drover, ['hook', 'claude', 'Stop'], { env, input: '{"session_id":"s"}' });
    if (status !== 0 || stderr !== '') throw new Error(`the hook exited with ${status}: ${stderr}`);
  };
  return median(await sample(15, () => timed(call)));
}
