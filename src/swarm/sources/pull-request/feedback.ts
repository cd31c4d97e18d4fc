import { z } from 'zod';
import { callApi, type GitHub, ghQuery, hasWriteAccess, nullOnStatus } from '../../../system/gh.ts';
import { pollApi, pollList } from '../../../system/gh-poll.ts';
import { recent } from '../../../system/recent.ts';
import { visibleText } from '../../../system/visible-text.ts';
import { checkRunSchema, type FailedCheck, failedChecks, statusSchema } from './checks.ts';
import { inThreads, type Request, remarkSchema, requestsIn } from './comments.ts';

// What GitHub says of a pull request. All of it only reads.

/** One pull request. */
export interface Subject {
  github: GitHub;
  number: number;
}

const pullSchema = z.object({
  state: z.string(),
  merged: z.boolean().optional(),
  /** Null while GitHub is working that out. */
  mergeable: z.boolean().nullish(),
  head: z.object({ sha: z.string().regex(/^[\da-f]{40,64}$/) }),
});

export function readPull({ github, number }: Subject): Promise<z.infer<typeof pullSchema>> {
  return pollApi(github, `/pulls/${number}`, pullSchema);
}

export async function readFailedChecks({ github }: Subject, head: string): Promise<FailedCheck[]> {
  const runs = z.object({ check_runs: z.array(checkRunSchema) }).transform((page) => page.check_runs);
  const statuses = z.object({ statuses: z.array(statusSchema) }).transform((page) => page.statuses);
  return failedChecks(
    head,
    await pollList(github, `/commits/${head}/check-runs`, runs),
    await pollList(github, `/commits/${head}/status`, statuses),
  );
}

/** Remarks whose authors had no write access when this process asked. */
const strangers = recent<true>();

/**
 * The open threads whose last request is not `known`, with only what people with write access said in them. `unproven`
 * are by members and collaborators whose rights could not be found out.
 */
export async function readThreads(
  subject: Subject,
  known: ReadonlySet<string>,
): Promise<{ threads: Request[][]; unproven: Request[] }> {
  const { github, number } = subject;
  const list = (path: string) => pollList(github, path, z.array(remarkSchema));
  // Reviews come after their comments, so that none is read without the review that it belongs to.
  const comment = await list(`/pulls/${number}/comments`);
  const talk = {
    comment,
    review: await list(`/pulls/${number}/reviews`),
    message: await list(`/issues/${number}/comments`),
  };
  const keyOf = ({ cause, login }: Request): string => `${github.host} ${cause} ${login}`;
  const hasNews = (thread: Request[]): boolean => !known.has(thread.at(-1)?.cause ?? '');
  // A stranger's Markdown is never parsed, since it could be made to hold the watchdog up.
  const fresh = inThreads(requestsIn(talk, (body) => body).filter((each) => !strangers.has(keyOf(each))))
    .filter(hasNews)
    .flat();

  const rights = new Map<string, boolean | null>();
  for (const { login } of fresh) if (!rights.has(login)) rights.set(login, await mayWrite(subject, login));
  for (const each of fresh) if (rights.get(each.login) === false) strangers.set(keyOf(each), true);
  const allowed = new Set(fresh.filter(({ login }) => rights.get(login)).map(({ cause }) => cause));
  const trusted = requestsIn(talk, (body, cause) => (allowed.has(cause) ? visibleText(body) : ''));
  const closed = trusted.length > 0 ? await readClosed(subject) : [];
  return {
    threads: inThreads(trusted.filter(({ node_id: id = '' }) => !closed.includes(id))).filter(hasNews),
    unproven: fresh.filter(
      (each) => rights.get(each.login) === null && /^(MEMBER|COLLABORATOR)$/.test(each.author_association ?? ''),
    ),
  };
}

/** From a fork, one may not ask for others' rights. Beside one's own and the repository's owner's, only a review then shows them, and without one they are null. */
async function mayWrite(subject: Subject, login: string): Promise<boolean | null> {
  const { github } = subject;
  const permitted = await hasWriteAccess(github, login).catch(nullOnStatus(403));
  if (permitted !== null) return permitted;
  const own = await callApi(github, 'user', ['--jq', '.login']);
  if ([own.trim(), github.owner].some((each) => each.toLowerCase() === login.toLowerCase())) return true;
  const review = z.object({
    author: z.object({ login: z.string() }).nullable(),
    authorCanPushToRepository: z.boolean(),
  });
  const reviews = await readNodes(subject, 'reviews', 'author { login } authorCanPushToRepository', review);
  return reviews.find(({ author }) => author?.login === login)?.authorCanPushToRepository ?? null;
}

/** The node ids of the remarks that are hidden, or in a resolved thread. REST tells neither. */
async function readClosed(subject: Subject): Promise<string[]> {
  const remark = z.object({ id: z.string(), isMinimized: z.boolean().optional() });
  const thread = z.object({ isResolved: z.boolean(), comments: z.object({ nodes: z.array(remark) }) });
  const fields = 'id isMinimized';
  const threads = await readNodes(
    subject,
    'reviewThreads',
    `isResolved comments(last: 100) { nodes { ${fields} } }`,
    thread,
  );
  const remarks = [
    ...threads.flatMap(({ isResolved, comments }) =>
      comments.nodes.map(({ id, isMinimized }) => ({ id, isMinimized: isMinimized || isResolved })),
    ),
    ...(await readNodes(subject, 'reviews', fields, remark)),
    ...(await readNodes(subject, 'comments', fields, remark)),
  ];
  return remarks.flatMap(({ id, isMinimized }) => (isMinimized ? id : []));
}

async function readNodes<T>(
  { github, number }: Subject,
  list: string,
  fields: string,
  node: z.ZodType<T>,
): Promise<T[]> {
  const query = `query($owner: String!, $name: String!, $number: Int!, $endCursor: String) {
    repository(owner: $owner, name: $name) { pullRequest(number: $number) {
      ${list}(first: 100, after: $endCursor) { pageInfo { hasNextPage endCursor } nodes { ${fields} } } } } }`;
  const pullRequest = z.object({ [list]: z.object({ nodes: z.array(node) }) });
  const pages = await ghQuery(github, query, { number }, z.object({ repository: z.object({ pullRequest }) }));
  return pages.flatMap(({ repository }) => repository.pullRequest[list]?.nodes ?? []);
}
