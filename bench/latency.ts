import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { getAgent } from '../src/store/agents.ts';
import { getMessage } from '../src/store/messages.ts';
import { readIfExists, writeWhole } from '../src/system/files.ts';
import { commitSteps, workerScript } from '../src/testkit/model/worker.ts';
import { STATE_FOLDER } from '../src/testkit/scripted-agent/paths.ts';
import type { Row } from '../src/testkit/scripted-agent/transcript.ts';
import { median, ms, type Result, sample, until } from './measure.ts';
import { type Rig, withRig } from './rig.ts';

const TASKS = 16;

/** How soon an idle agent has a message. The agent's own transcript says when. */
export function delivery(): Promise<Result[]> {
  return withRig(async (rig) => {
    await rig.ok('spawn', 'a', '--provider', 'scripted', '--detach');
    const rested = async (): Promise<void> => {
      await until('an idle agent', async () => (await getAgent(rig.db, 'a')).state === 'idle');
      await sleep(300 + Math.random() * 250);
    };
    const heardAt = (text: string): Promise<number> =>
      until(
        text,
        async () => (await transcript(rig, 'a')).find((row) => row.type === 'user' && row.text.includes(text))?.at,
        200,
      );
    const sent = await sample(25, async () => {
      await rested();
      const { id } = JSON.parse(await rig.ok('send', 'a', 'hello', '--json'));
      return (await heardAt(id)) - (await getMessage(rig.db, id)).createdAt;
    });
    const bare = await sample(15, async (index) => {
      await rested();
      const started = Date.now();
      rig.tmux('set-buffer', `bare ${index}.`, ';', 'paste-buffer', '-p', '-t', '=a:');
      rig.tmux('send-keys', '-t', '=a:', 'Enter');
      return (await heardAt(`bare ${index}.`)) - started;
    });
    const value = `${ms(median(sent))}; a bare paste and Enter, ${ms(median(bare))}`;
    return [
      {
        measure: '`send` stored to text received by an idle agent, median',
        value,
        target: '≤ 150 ms',
        met: median(sent) <= 150,
      },
    ];
  });
}

/** How long a worker sits idle between the tasks of a chain. */
export function handOver(): Promise<Result[]> {
  const script = workerScript((id) => commitSteps(`Add ${id}`, { [id]: id }));
  return withRig(async (rig) => {
    const plan = join(rig.dir, 'plan.md');
    writeWhole(plan, Array.from({ length: TASKS }, (_, index) => `## Task ${index + 1}: Step`).join('\n'));
    const results: Result[] = [];
    for (const verify of ['end', 'each']) {
      const flags = ['--provider', 'scripted', '--isolation', 'worktree', '--agents', '1', '--no-leader'];
      await rig.ok(
        'swarm',
        'create',
        '--plan',
        plan,
        '--name',
        verify,
        ...flags,
        '--verify-cmd',
        'true',
        '--verify',
        verify,
      );
      await rig.ok('swarm', 'wait', verify);
      const rows = await transcript(rig, `${verify}-agent-1`);
      const idle = median(
        rows.flatMap((row, index) => (row.type === 'user' && index > 0 ? row.at - (rows[index - 1]?.at ?? 0) : [])),
      );
      const measure =
        verify === 'end'
          ? 'Worker idle after `task done` to next task received, median'
          : 'The same, with each task verified by a command that does nothing';
      results.push({ measure, value: ms(idle), target: '≤ 300 ms', met: idle <= 300 });
    }
    return results;
  }, script);
}

async function transcript(rig: Rig, name: string): Promise<(Row & { at: number })[]> {
  const { conversation } = await getAgent(rig.db, name);
  const lines = (readIfExists(join(rig.env.HOME ?? '', STATE_FOLDER, `${conversation}.jsonl`)) ?? '')
    .split('\n')
    .slice(0, -1);
  return lines.map((line) => JSON.parse(line)).map((row) => ({ ...row, at: Date.parse(row.at) }));
}
