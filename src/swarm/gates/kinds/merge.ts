import { git } from '../../../system/git.ts';
import { workspaceOf } from '../../workspace/index.ts';
import { teamRef } from '../../workspace/layout.ts';
import { trialMerge } from '../../workspace/merge.ts';
import type { Stretch } from '../change/own-work.ts';
import type { Gate } from '../gate.ts';

/** The hand-in must merge cleanly with the accepted work. */
export const mergeGate: Gate = {
  name: 'merge',
  slow: false,
  applies: (_team, task) => task.commit !== null,
  async judge(_ctx, { team, attempt, onto, commit }) {
    const message = `Merge task ${attempt.task} from ${attempt.agent}`;
    const { commit: merged, conflicts } = await trialMerge(team.repo, onto, commit, message);
    if (conflicts) {
      const why = `it conflicts with work that is already accepted, in: ${conflicts.join(', ')}`;
      return { kind: 'reject', why, evidence: { conflicts } };
    }
    await git(team.repo, ['update-ref', teamRef(team.name, `attempt-${attempt.id}`), merged]);
    const findings = !workspaceOf(team).isolated ? {} : { [attempt.task]: { landed: [onto, merged] as Stretch } };
    return { kind: 'pass', commit: merged, evidence: { onto, merged }, findings };
  },
};
