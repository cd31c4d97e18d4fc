import { lastLines } from '../../../system/text.ts';
import { verifiesEachTask } from '../../workspace/index.ts';
import { verifyBase } from '../baseline.ts';
import type { Change, Gate } from '../gate.ts';
import { verifyCommit } from '../runs/verify.ts';

const QUOTED_LINES = 60;
const QUOTED_CHARACTERS = 5000;

/** The verify command must pass on the hand-in, unless it is known to fail on the base too. */
export const verifyGate: Gate<Change> = {
  name: 'verify',
  slow: true,
  applies: (team, task) => task.commit !== null && verifiesEachTask(team) && team.baseline !== 'fail',
  async judge(ctx, { team, commit }) {
    if (team.baseline === null) return { kind: 'pending' };
    const command = team.settings.verifyCommand;
    const { status, exitCode, durationMs, output, inconclusive } = await verifyCommit(ctx, team, commit, 'task');
    const facts = { command, commit, exitCode, durationMs };
    if (status === 'pass') return { kind: 'pass', evidence: facts };
    const evidence = { ...facts, output: lastLines(output, QUOTED_LINES).slice(-QUOTED_CHARACTERS) };
    // The work is blamed only if the base does better now.
    if (inconclusive || team.baseline === 'not_run') {
      const base = await verifyBase(ctx, team);
      if (base === 'not_run')
        return { kind: 'error', why: `verify cannot be run on the base either: ${lastLines(output, 1)}`, evidence };
      if (base === 'fail' && team.baseline === 'not_run') return { kind: 'pass', evidence: { ...evidence, base } };
    }
    return { kind: 'reject', why: `\`${command}\` fails on it together with the team's accepted work`, evidence };
  },
};
