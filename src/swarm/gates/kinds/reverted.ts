import { lastRevert } from '../../../store/reverts.ts';
import type { Team } from '../../../store/schema.ts';
import type { Revert } from '../../../store/tables/reverts.ts';
import { listAttempts } from '../../../store/tasks.ts';
import { contains, git, sameFiles } from '../../../system/git.ts';
import { listSome } from '../../../system/text.ts';
import { AGAIN } from '../../workspace/claim.ts';
import { workspaceOf } from '../../workspace/index.ts';
import { applyChange } from '../../workspace/merge.ts';
import { type Stretch, stretchesOf } from '../change/own-work.ts';
import type { Candidate, Gate, Ruling } from '../gate.ts';

const OR_BLOCK = 'If that cannot be done, run: drover task block --reason "why"';

/** What a person took out must not come back: neither as an unchanged redo, nor inside another task's work. */
export const revertedGate: Gate = {
  name: 'reverted',
  slow: false,
  applies: (team, task) => team.settings.reverted !== undefined && task.commit !== null,
  async judge(ctx, candidate) {
    const { team, task, onto } = candidate;
    const stretches = await stretchesOf(team, onto, task);
    const own = lastRevert(team, task.id);
    const fault = own && (await judgeRedo(candidate, own, stretches));
    if (fault) return fault;

    // Only a task that was begun by then can have that work in its own. A later one may be meant to write it anew.
    const begunAt = (await listAttempts(ctx.db, team.name, [task.id]))[0]?.startedAt ?? 0;
    const others = team.settings.reverted?.filter((each) => each.task !== task.id && each.at >= begunAt) ?? [];
    for (const revert of others.filter(({ as }) => as !== 'built-on')) {
      const files = await findReturned(team, revert, stretches);
      if (files.length === 0) continue;
      const why = `it brings back the work of task ${revert.task}, which a person took out, in: ${listSome(files)}`;
      return refuse(why, `Take that work out and commit, then ${AGAIN}`);
    }
    return { kind: 'pass' };
  },
};

async function judgeRedo(
  { team, task }: Candidate,
  { as, note, revert, restore }: Revert,
  stretches: readonly Stretch[],
): Promise<Ruling | null> {
  const { repo } = team;
  const same = refuse(
    'it is the same work that a person rejected',
    `They said: ${note}\nChange that and commit, then ${AGAIN}`,
  );
  if (revert === null || restore === null) return as === 'rejected' && task.commit === null ? same : null;
  // A branch from before the revert would be merged without the earlier work.
  if (task.commit === null || (workspaceOf(team).isolated && !(await contains(repo, task.commit, revert))))
    return refuse(
      'its earlier work was reverted',
      `Run \`drover task sync\`, go on from there and commit, then ${AGAIN}`,
    );
  const [start] = stretches[0] ?? [];
  if (as !== 'rejected' || start === undefined) return null;
  let now: string | null = start;
  for (const stretch of stretches) now &&= (await applyChange(repo, now, ...stretch)).commit;
  const { commit: before } = await applyChange(repo, start, revert, restore);
  return now && before && (await sameFiles(repo, now, before)) ? same : null;
}

/** The files in which these stretches add the reverted lines again. None, unless they add most of them. */
async function findReturned(team: Team, { revert, restore }: Revert, stretches: readonly Stretch[]): Promise<string[]> {
  if (revert === null || restore === null) return [];
  const [gone, added] = [await addedLines(team, [[revert, restore]]), await addedLines(team, stretches)];
  const back = [...gone].filter(([line]) => added.has(line));
  return back.length > gone.size / 2 ? [...new Set(back.map(([, file]) => file))] : [];
}

/** Each added line that has a word in it, and each binary file's new id, with the file that it is in. */
async function addedLines({ repo }: Team, stretches: readonly Stretch[]): Promise<Map<string, string>> {
  const lines = new Map<string, string>();
  for (const stretch of stretches) {
    const patch = await git(repo, ['diff-tree', '-p', '-M', '-U0', '--full-index', ...stretch]);
    for (const part of patch.split(/^diff --git /m)) {
      const file = / "?b\/(.*?)"?$/m.exec(part)?.[1] ?? '';
      for (const [, text, id] of part.matchAll(/^\+(?!\+\+ )(.*\w.*)$|^index \w+\.\.(?!0{40})(\w+).*\nBinary /gm))
        lines.set(`${file}\0${text?.trim() ?? id}`, file);
    }
  }
  return lines;
}

function refuse(why: string, remedy: string): Ruling {
  return { kind: 'reject', why, evidence: { output: `${remedy}\n${OR_BLOCK}` } };
}
