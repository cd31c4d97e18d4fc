import { z } from 'zod';
import { DroverError } from '../../../system/errors.ts';
import { GhError, type GitHub, ghApi, ghList, ghQuery, nullOnStatus } from '../../../system/gh.ts';

const issueSchema = z.object({
  number: z.number(),
  html_url: z.string(),
  state: z.string(),
  title: z.string(),
  body: z.string().nullish(),
  /** Null for an account that was deleted. */
  user: z.object({ login: z.string() }).nullable(),
  labels: z.array(z.union([z.string(), z.object({ name: z.string() }).transform(({ name }) => name)])).default([]),
  /** To the REST API, every pull request is an issue too. */
  pull_request: z.unknown().optional(),
  comments: z.number().optional(),
  created_at: z.string().optional(),
  updated_at: z.string().optional(),
  sub_issues_summary: z.object({ total: z.number(), completed: z.number() }).nullish(),
  issue_dependencies_summary: z.object({ total_blocked_by: z.number(), blocked_by: z.number() }).nullish(),
});

export type Issue = z.infer<typeof issueSchema>;

/** A text, and the accounts that answer for it: its author, and whoever last edited it. Null is a deleted one. */
export interface Written {
  body: string;
  author: string | null;
  editor?: string | null | undefined;
  minimized?: boolean;
}

/** GraphQL leaves off the suffix that tells an app from the person of the same name. */
const actorSchema = z
  .object({ login: z.string(), __typename: z.string().optional() })
  .transform(({ login, __typename }) => (__typename === 'Bot' ? login.replace(/(\[bot\])?$/, '[bot]') : login))
  .nullish();
const editedSchema = z.object({ lastEditedAt: z.string().nullish(), editor: actorSchema });
const commentSchema = editedSchema.extend({ body: z.string(), author: actorSchema, isMinimized: z.boolean() });
const threadSchema = z.object({
  repository: z.object({ issue: editedSchema.extend({ comments: z.object({ nodes: z.array(commentSchema) }) }) }),
});

/** Only GraphQL says who edited a text and, on every server, whether a comment is minimized. */
const THREAD = `query IssueThread($owner: String!, $name: String!, $number: Int!, $endCursor: String) {
  repository(owner: $owner, name: $name) { issue(number: $number) {
    lastEditedAt editor { __typename login }
    comments(first: 100, after: $endCursor) {
      nodes { body isMinimized author { __typename login } lastEditedAt editor { __typename login } }
      pageInfo { hasNextPage endCursor }
    }
  } }
}`;

/** The repository under the name that it has now. */
export async function checkRepository(github: GitHub): Promise<GitHub> {
  const shape = z.object({ full_name: z.string(), has_issues: z.boolean().optional() });
  const found = await ghApi(github, '', shape).catch(nullOnStatus(404));
  const hint = 'Choose the repository that has the issues: gh repo set-default';
  if (!found)
    throw new DroverError('usage', `${nameOf(github)} is not on ${github.host}, or gh's login cannot see it.`, hint);
  if (found.has_issues === false) throw new DroverError('usage', `${found.full_name} has its issues turned off.`, hint);
  const [owner = '', name = ''] = found.full_name.split('/');
  return { ...github, owner, name };
}

export function nameOf({ owner, name }: Pick<GitHub, 'owner' | 'name'>): string {
  return `${owner}/${name}`;
}

/** `#12` for an issue of this repository, and otherwise `owner/name#12`. */
export function referenceTo(github: GitHub, { html_url: url, number }: Issue): string {
  const repository = url.split('/').slice(-4, -2).join('/');
  return `${repository.toLowerCase() === nameOf(github).toLowerCase() ? '' : repository}#${number}`;
}

/** Null if there is none, or it may not be read. */
export function findIssue(github: GitHub, number: number): Promise<Issue | null> {
  return ghApi(github, `/issues/${number}`, issueSchema).catch(nullOnStatus(403, 404, 410));
}

export async function hasLabel(github: GitHub, label: string): Promise<boolean> {
  return (await ghApi(github, `/labels/${encodeURIComponent(label)}`, z.object({})).catch(nullOnStatus(404))) !== null;
}

/** The open ones, oldest first. */
export async function listLabelled(github: GitHub, label: string): Promise<Issue[]> {
  // GitHub would take a comma to separate two labels.
  const filter = label.includes(',') ? '' : `&labels=${encodeURIComponent(label)}`;
  const listed = await ghList(github, `/issues?state=open&sort=created&direction=asc${filter}`, issueSchema);
  const labelled = listed.filter(({ labels }) => labels.some((name) => name.toLowerCase() === label.toLowerCase()));
  // One that is labelled meanwhile pushes another on to a second page.
  return [...new Map(labelled.map((issue) => [issue.number, issue])).values()].sort((a, b) => a.number - b.number);
}

/** The open issues that block this one, or are its sub-issues. Null stands for some that gh's login cannot see. */
export async function listRelated(
  github: GitHub,
  issue: Issue,
  kind: 'blockers' | 'parts',
): Promise<(string | null)[]> {
  const { issue_dependencies_summary: blockers, sub_issues_summary: parts } = issue;
  const { path, total, open } =
    kind === 'blockers'
      ? { path: 'dependencies/blocked_by', total: blockers?.total_blocked_by, open: blockers?.blocked_by }
      : { path: 'sub_issues', total: parts?.total, open: parts && parts.total - parts.completed };
  if (total === 0) return [];
  // An older server has neither the summaries nor the routes.
  const all =
    (await ghList(github, `/issues/${issue.number}/${path}`, issueSchema).catch(nullOnStatus(404, 410))) ?? [];
  const seen = all.filter(({ state }) => state === 'open').map((each) => referenceTo(github, each));
  return all.length < (total ?? 0) && seen.length < (open ?? 0) ? [...seen, null] : seen;
}

/** The issue's own text, and its comments. Those are null if the server cannot say which are minimized. */
export async function readThread(github: GitHub, issue: Issue): Promise<{ own: Written; comments: Written[] | null }> {
  const own = { body: issue.body ?? '', author: issue.user?.login ?? null };
  if (issue.comments === 0 && issue.created_at && issue.created_at === issue.updated_at) return { own, comments: [] };
  const pages = await ghQuery(github, THREAD, { number: issue.number }, threadSchema).catch((error: unknown) =>
    error instanceof GhError && /doesn't exist on type|cannot query field/i.test(error.message)
      ? null
      : nullOnStatus(404)(error),
  );
  const threads = pages?.map(({ repository }) => repository.issue);
  if (!threads?.[0]) return { own, comments: issue.comments === 0 ? [] : null };
  const comments = threads
    .flatMap((thread) => thread.comments.nodes)
    .map((each) => ({
      body: each.body,
      author: each.author ?? null,
      editor: editorOf(each),
      minimized: each.isMinimized,
    }));
  return { own: { ...own, editor: editorOf(threads[0]) }, comments };
}

function editorOf({ lastEditedAt, editor }: z.infer<typeof editedSchema>): Written['editor'] {
  return editor ?? (lastEditedAt ? null : undefined);
}
