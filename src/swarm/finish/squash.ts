import type { Context } from '../../agents/context.ts';
import { redact } from '../../store/redaction.ts';
import { git, sameFiles } from '../../system/git.ts';
import { oneLine, plural, present, unlinked } from '../../system/text.ts';
import { sourceOf } from '../sources/index.ts';
import type { TeamSnapshot } from '../tasks/snapshot.ts';
import { teamRef } from '../workspace/layout.ts';
import { fallbackAuthor } from '../workspace/merge.ts';
import { commitAsOwner, ownerSigns, SQUASHES } from '../workspace/signing.ts';

const MAX_SUBJECT = 72;

/** One commit of the owner's on top of `base`, with the files of `combined`, whose new commits are `gained`. */
export async function squashWork(
  ctx: Context,
  snapshot: TeamSnapshot,
  { base, combined }: { base: string; combined: string },
  gained: readonly string[],
): Promise<string> {
  const { repo, name } = snapshot.team;
  if (await sameFiles(repo, base, combined)) return base;
  await git(repo, ['update-ref', teamRef(name, `squashed/${combined}`), combined]);
  const text = await redact(ctx.db, { team: name }, describeWork(snapshot, new Set(gained)));
  const message = `${text}\n\n${SQUASHES}: ${combined}`;
  return commitAsOwner(repo, combined, [base], message, await ownerSigns(repo, {}), await fallbackAuthor(repo));
}

/** It names the tasks that the commit adds. One that was reverted is named only if the base had it. */
function describeWork({ team, tasks }: TeamSnapshot, gained: ReadonlySet<string>): string {
  const added = tasks.filter(
    ({ status, commits, terms }) => status === 'done' && !terms?.brings && commits.some((id) => gained.has(id)),
  );
  const undone = (team.settings.reverted ?? []).filter(
    ({ task, revert, commits }) =>
      gained.has(revert ?? '') && commits.some((id) => !gained.has(id)) && !added.some(({ id }) => id === task),
  );
  const removed = tasks.filter(({ id }) => undone.some(({ task }) => task === id));
  const lines = [
    ...added.map(({ id, title }) => ({ id, text: oneLine(title, 200) })),
    ...removed.map(({ id, title }) => ({ id, text: `Revert "${oneLine(title, 200)}"` })),
  ];
  const more = lines.length > 1 ? `, and ${plural(lines.length - 1, 'more task')}` : '';
  const message = present([
    oneLine(lines[0]?.text ?? `Merge the work of ${team.name}`, MAX_SUBJECT - more.length) + more,
    `The work of the drover team ${team.name}${lines.length > 0 ? ':' : '.'}`,
    lines.map(({ id, text }) => `- ${text} (task ${id})`).join('\n'),
  ]).join('\n\n');
  // An issue's title may say that it fixes another.
  return sourceOf(team).closes ? unlinked(message) : message;
}
