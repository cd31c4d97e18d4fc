import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { writeWhole } from '../src/system/files.ts';
import { ENTRY } from '../src/system/shim.ts';
import { median, ms, type Result, timed } from './measure.ts';
import { withRig } from './rig.ts';

const ROUNDS = 40;
/** From version 22, Node keeps the code that it has compiled. */
const TARGET = Number.parseInt(process.versions.node, 10) >= 22 ? 2 : 3;

/** The commands that run all the time, against Node doing nothing. They take turns, so that all meet the same load. */
export function startup(): Promise<Result[]> {
  return withRig(async (rig) => {
    await rig.ok('spawn', 'a', '--provider', 'scripted', '--detach');
    const cursor = join(rig.dir, 'cursor.json');
    writeWhole(cursor, '{}');
    const inside = { DROVER_AGENT: 'a', DROVER_GENERATION: '1' };
    const commands = [
      { measure: '`node -e 0`', args: ['-e', '0'], env: {} },
      { measure: '`status`', args: [ENTRY, 'status'], env: {} },
      { measure: 'A hook call', args: [ENTRY, 'hook', 'claude', 'Stop'], env: inside },
      {
        measure: 'A healthy `watchdog --check`',
        args: [ENTRY, 'watchdog', '--check', '--cell', 'x', '--cursor', cursor],
        env: {},
      },
    ].map((command) => ({ ...command, times: [] as number[] }));
    for (let round = 0; round < ROUNDS; round++) {
      for (const { args, env, times } of commands) {
        const options = { env: { ...rig.env, ...env }, input: '{"session_id":"s"}', encoding: 'utf8' } as const;
        const once = (): void => {
          const { status, stderr } = spawnSync(process.execPath, args, options);
          if (status !== 0 || stderr !== '') throw new Error(`${args.join(' ')} exited with ${status}: ${stderr}`);
        };
        times.push(await timed(once));
      }
    }
    const bare = median(commands[0]?.times ?? []);
    return commands.slice(1).map(({ measure, times }) => {
      const ratio = median(times) / bare;
      return {
        measure: `${measure}, median`,
        value: `${ms(median(times))}, or ${ratio.toFixed(1)}× \`node -e 0\` (${ms(bare)})`,
        target: `≤ ${TARGET}×`,
        met: ratio <= TARGET,
      };
    });
  });
}
