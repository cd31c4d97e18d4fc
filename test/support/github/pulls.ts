import { digestOf } from '../../../src/system/digest.ts';
import type { Lab } from '../lab.ts';
import type { openGitHub } from './index.ts';
import { fullName, type Repository, userJson, VIEWER } from './repositories.ts';
import { API, type Call, connection, NOT_FOUND, paged, Reply, WEB } from './server.ts';

type Json = Record<string, ReturnType<typeof JSON.parse>>;

export interface Pull {
  number: number;
  url: string;
  from: Repository;
  branch: string;
  title: string;
  body: string;
  state: 'OPEN' | 'CLOSED' | 'MERGED';
  isDraft: boolean;
  mergeable: boolean | null;
  /** As REST has them, beside GraphQL's `isMinimized`, and `isResolved` on a thread's first. */
  remarks: Record<'comment' | 'review' | 'message', Json[]>;
}

/** Serves acme/app's pull requests, their remarks and their checks. REST answers 304 where nothing has changed. */
export function servePulls(lab: Lab, github: Awaited<ReturnType<typeof openGitHub>>) {
  const { repository, graphql } = github;
  const pulls: Pull[] = [];
  const checks: Json[] = [];
  const statuses: Json[] = [];
  let lastId = 3_000_000_000;
  const headOf = ({ from, branch }: Pull): string =>
    lab.git('-C', from.dir, 'for-each-ref', '--format=%(objectname)', `refs/heads/${branch}`);
  const pullOf = (number: unknown): Pull => {
    const found = pulls[Number(String(number).replace('PR_', '')) - 1];
    if (!found) throw NOT_FOUND;
    return found;
  };
  const open = (from: Repository, branch: string, more: Partial<Pull> = {}): Pull => {
    const number = pulls.length + 1;
    const url = `${WEB}/${fullName(repository)}/pull/${number}`;
    const fresh = {
      title: '',
      body: '',
      isDraft: false,
      mergeable: true,
      remarks: { comment: [], review: [], message: [] },
    };
    pulls.push({ number, url, from, branch, state: 'OPEN', ...fresh, ...more });
    return pullOf(number);
  };
  const say = (pull: Pull, kind: keyof Pull['remarks'], login: string, body: string, more: Json = {}): number => {
    const id = ++lastId;
    const place = { node_id: `${kind}_${id}`, html_url: `${pull.url}#${kind}-${id}` };
    pull.remarks[kind].push({ id, ...place, user: userJson(login), author_association: 'MEMBER', body, ...more });
    return id;
  };

  const nodeOf = (pull: Pull): Json => {
    const { from, branch, remarks: _, mergeable: __, ...fields } = pull;
    const head = { headRefName: branch, headRefOid: headOf(pull), headRepositoryOwner: { login: from.owner } };
    return { id: `PR_${pull.number}`, ...fields, ...head };
  };
  graphql(/query RepositoryInfo\b/, ({ owner, name }) => {
    const { id } = github.repositoryOf({ owner, name });
    return { repository: { id: `R_${id}`, name, owner: { login: owner }, defaultBranchRef: { name: 'main' } } };
  });
  graphql(/query PullRequest(List|ForBranch)\b/, ({ owner, headBranch, headRefName, state, states = state }) => {
    const fits = (pull: Pull): boolean =>
      pull.branch === (headBranch ?? headRefName) && (states?.includes(pull.state) ?? true);
    const nodes = pulls.filter((pull) => owner === repository.owner && fits(pull)).map(nodeOf);
    return { repository: { pullRequests: connection(nodes.reverse()) } };
  });
  graphql(/query PullRequestByNumber\b/, ({ pr_number }) => ({
    repository: { pullRequest: nodeOf(pullOf(pr_number)) },
  }));
  graphql(/query PullRequestProjectItems\b/, () => ({ repository: { pullRequest: { projectItems: { nodes: [] } } } }));
  graphql(/\bcreatePullRequest\b/, ({ input: { repositoryId, headRefName, title, body, draft } }) => {
    const [branch, owner = repository.owner] = headRefName.split(':').reverse();
    const from = github.repositoryOf({ owner, name: repository.name });
    if (repositoryId !== `R_${repository.id}` || !headOf({ from, branch } as Pull))
      return new Reply(200, { errors: [{ message: "Head sha can't be blank, Head ref must be a branch" }] });
    const { number, url } = open(from, branch, { title, body, isDraft: draft });
    return { createPullRequest: { pullRequest: { id: `PR_${number}`, url } } };
  });
  graphql(/\bupdatePullRequest\b/, ({ input: { pullRequestId, ...changes } }) => {
    Object.assign(pullOf(pullRequestId), changes);
    return { updatePullRequest: { __typename: 'UpdatePullRequestPayload' } };
  });
  graphql(/\baddComment\b/, ({ input: { subjectId, body } }) => {
    say(pullOf(subjectId), 'message', VIEWER, body);
    return { addComment: { commentEdge: { node: { url: pullOf(subjectId).url } } } };
  });
  graphql(/pullRequest\(number: \$number\) \{\s*\w+\(first: 100, after: \$endCursor/, ({ number, endCursor }, call) => {
    const { comment, review, message } = pullOf(number).remarks;
    const node = ({ node_id: id, isMinimized = false, user: author }: Json): Json => {
      return { id, isMinimized, author, authorCanPushToRepository: repository.roles[author.login] === 'write' };
    };
    const thread = ({ id, isResolved = false }: Json): Json => {
      const nodes = comment.filter((each) => (each.in_reply_to_id ?? each.id) === id).map(node);
      return { isResolved, comments: { nodes } };
    };
    const reviewThreads = comment.filter((each) => !each.in_reply_to_id).map(thread);
    const lists: Json = { reviewThreads, reviews: review.map(node), comments: message.map(node) };
    const list = /(\w+)\(first: 100/.exec(call.body.query)?.[1] ?? '';
    const { nodes, pageInfo } = connection(lists[list], endCursor);
    return { repository: { pullRequest: { [list]: { pageInfo, nodes } } } };
  });

  const get = (path: string, answer: (call: Call) => Reply): void =>
    github.route(`GET /repos/${fullName(repository)}${path}`, (call) => {
      const { body, headers } = answer(call);
      const etag = `W/"${digestOf(body)}"`;
      return call.headers['if-none-match'] === etag ? new Reply(304) : new Reply(200, body, { ...headers, etag });
    });
  get('/pulls/:number', ({ params }) => {
    const pull = pullOf(params.number);
    const state = { state: pull.state === 'OPEN' ? 'open' : 'closed', merged: pull.state === 'MERGED' };
    return new Reply(200, { ...state, mergeable: pull.mergeable, head: { sha: headOf(pull) } });
  });
  get('/pulls/:number/comments', (call) => paged(call, pullOf(call.params.number).remarks.comment));
  get('/pulls/:number/reviews', (call) => paged(call, pullOf(call.params.number).remarks.review));
  get('/issues/:number/comments', (call) => paged(call, pullOf(call.params.number).remarks.message));
  const on = ({ params }: Call, all: Json[]): Json[] => all.filter(({ sha }) => sha === params.sha);
  get('/commits/:sha/check-runs', (call) => paged(call, on(call, checks), (page) => ({ check_runs: page })));
  get('/commits/:sha/status', (call) => paged(call, on(call, statuses), (page) => ({ statuses: page })));
  github.route('GET /user', () => userJson(VIEWER));
  github.route('GET /repos/acme/app/actions/jobs/:id/logs', ({ params }) => {
    return new Reply(302, '', { location: `${API}/logs/${params.id}` });
  });
  github.route('GET /logs/:id', ({ params }) => checks.find(({ id }) => String(id) === params.id)?.log);

  return {
    pulls,
    open,
    say,
    headOf,
    /** A job of GitHub Actions ends on the pull request's head. With no `log`, that has expired. */
    check(pull: Pull, name: string, conclusion: string | null, log?: string): void {
      const run = { name, conclusion, log, app: { slug: 'github-actions' }, check_suite: { id: 1 } };
      checks.push({ id: ++lastId, sha: headOf(pull), ...run });
    },
    status: (pull: Pull, context: string, state: string, description = '') =>
      statuses.push({ sha: headOf(pull), context, state, description }),
    /** Every request that is neither a reading, nor opens a draft, edits its title or text, or comments. */
    overreach: () =>
      github.calls.filter(({ method, url, body: { query, variables } }) => {
        if (url.pathname !== '/graphql') return method !== 'GET';
        if (!/\bmutation\b/.test(query)) return false;
        const { pullRequestId: _, title: __, body: ___, ...rest } = variables.input;
        if (/\bupdatePullRequest\(/.test(query)) return Object.keys(rest).length > 0;
        return !(/\bcreatePullRequest\(/.test(query) ? rest.draft : /\baddComment\(/.test(query));
      }),
  };
}
