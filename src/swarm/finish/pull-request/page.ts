import { z } from 'zod';
import type { Context } from '../../../agents/context.ts';
import type { Team } from '../../../store/schema.ts';
import { changePullRequest } from '../../../store/teams.ts';
import { orNull } from '../../../system/errors.ts';
import { readIfExists, writeWhole } from '../../../system/files.ts';
import { baseRepository, gh, remoteRepository } from '../../../system/gh.ts';
import { oneLine, unlinked } from '../../../system/text.ts';
import { reportPath } from '../../workspace/layout.ts';
import type { FinalizeReport } from '../report.ts';
import { renderPullRequest } from '../report-markdown.ts';
import { digestOfText, hasPart, marked, withPart } from './body.ts';
import { type ResultBranch, wasPushed } from './branch.ts';

// The pull request on GitHub: finding it, opening it, and its title and text. Nothing here changes its state.

const foundSchema = z.object({
  url: z.string(),
  state: z.string(),
  isDraft: z.boolean(),
  title: z.string().default(''),
  body: z.string().default(''),
  headRefOid: z.string().default(''),
  /** Null once the fork that it came from is deleted. */
  headRepositoryOwner: z.object({ login: z.string().optional() }).nullish(),
});

export type Found = z.infer<typeof foundSchema>;

/** How gh is told which pull request is meant. */
export interface Page {
  branch: ResultBranch;
  /** The account that has the branch; null if the remote is not known to be on GitHub. */
  owner: string | null;
  head: string;
  /** Runs a `gh pr` command on the repository that the pull request goes to. */
  pr(...args: string[]): Promise<string>;
}

const BODY_FILE = 'pull-request.md';

export async function pageOf(branch: ResultBranch): Promise<Page> {
  const place = { cwd: branch.team.repo, env: branch.options.env };
  const [base, own] = [await baseRepository(place), await remoteRepository(place, branch.remote)];
  const isFork = base && own && `${base.owner}/${base.name}`.toLowerCase() !== `${own.owner}/${own.name}`.toLowerCase();
  const repo = base ? ['--repo', `${base.host}/${base.owner}/${base.name}`] : [];
  const head = isFork ? `${own.owner}:${branch.name}` : branch.name;
  return { branch, owner: own?.owner ?? null, head, pr: (...args) => gh(place, ['pr', ...args, ...repo]) };
}

/** An answer that cannot be read throws: it must not pass for "there is none". */
export async function findPullRequest({ branch, owner, pr }: Page): Promise<Found | null> {
  const fields = Object.keys(foundSchema.shape).join();
  // gh takes no owner here, so other forks' branches of this name are listed too.
  const output = await pr('list', '--head', branch.name, '--state', 'all', '--limit', '1000', '--json', fields);
  const listed = orNull(() => z.array(foundSchema).parse(JSON.parse(output)));
  if (!listed) throw new Error('gh pr list did not say whether there is a pull request');
  const known = listed.find(({ url }) => url === branch.team.settings.pullRequest?.url);
  for (const each of known ? [] : listed) {
    const isOwn = owner === null || each.headRepositoryOwner?.login?.toLowerCase() === owner.toLowerCase();
    // One that has ended may be from an earlier use of the name.
    if (isOwn && (each.state === 'OPEN' || (await wasPushed(branch.team, each.headRefOid)))) return each;
  }
  return known ?? null;
}

export async function openDraft(ctx: Context, { branch, head, pr }: Page, report: FinalizeReport): Promise<string> {
  const { team } = branch;
  const title = await noteTitle(ctx, team, report);
  const part = marked(renderPullRequest(report));
  await changePullRequest(ctx.db, team.name, { text: { digest: digestOfText(part), inComment: false } });
  const text = ['--title', title, ...bodyFlags(ctx, team, part)];
  const output = await pr('create', '--draft', '--head', head, '--base', team.baseBranch ?? '', ...text);
  const url = output.match(/https?:\/\/\S+/g)?.at(-1);
  if (!url) throw new Error('gh pr create printed no address');
  return url;
}

/** Replaces what drover wrote, and keeps what a person did. True if the text is then only in a comment. */
export async function updateText(ctx: Context, page: Page, found: Found, report: FinalizeReport): Promise<boolean> {
  const { team } = page.branch;
  const { titles = [], text } = team.settings.pullRequest ?? {};
  const part = marked(renderPullRequest(report));
  // A text from before there were marks is known by the file that it was sent from.
  const isUnmarked = titles.length === 0 && oneLine(found.body) === oneLine(readIfExists(bodyFile(ctx, team)) ?? '');
  const body = isUnmarked ? part : withPart(found.body, part);
  const title = isUnmarked || titles.includes(found.title) ? await noteTitle(ctx, team, report) : found.title;
  const edits = [
    ...(title === found.title ? [] : ['--title', title]),
    ...(body === null || hasPart(found.body, part) ? [] : bodyFlags(ctx, team, body)),
  ];
  if (edits.length > 0) await page.pr('edit', found.url, ...edits);
  const digest = digestOfText(part);
  if (body === null && text?.digest === digest) return text.inComment;
  if (body === null) await page.pr('comment', found.url, ...bodyFlags(ctx, team, part));
  await changePullRequest(ctx.db, team.name, { text: { digest, inComment: body === null } });
  return body === null;
}

/** The title, which names only work that the pull request holds. It is stored before GitHub has it. */
async function noteTitle(ctx: Context, { name, settings }: Team, report: FinalizeReport): Promise<string> {
  const { titles = [], tasks: feedback = [] } = settings.pullRequest ?? {};
  const [first, ...more] = report.tasks.filter(
    ({ id, status, commits }) => status === 'done' && commits.length > 0 && !feedback.includes(id),
  );
  const work = first && `${oneLine(first.title, 100)}${more.length > 0 ? `, and ${more.length} more` : ''}`;
  const what = report.epic_id ? `epic ${report.epic_id}` : work;
  const title = unlinked(`swarm ${name}${what ? `: ${what}` : ''}`);
  if (!titles.includes(title)) await changePullRequest(ctx.db, name, { titles: [...titles, title] });
  return title;
}

function bodyFile({ home }: Context, team: Team): string {
  return reportPath(home, team, BODY_FILE);
}

function bodyFlags(ctx: Context, team: Team, text: string): string[] {
  writeWhole(bodyFile(ctx, team), text);
  return ['--body-file', bodyFile(ctx, team)];
}
