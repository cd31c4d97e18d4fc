import type { openGitHub } from './index.ts';
import { fullName, type Repository, userJson, VIEWER } from './repositories.ts';
import { API, type Call, connection, NOT_FOUND, paged, Reply, refusal, WEB } from './server.ts';

interface Text {
  body?: string;
  /** Null is a deleted account. The default is the viewer. */
  author?: string | null;
  editor?: string | null;
}

export interface Issue extends Text {
  repository: Repository;
  number: number;
  title: string;
  state: 'open' | 'closed' | 'deleted';
  labels: string[];
  comments: (Text & { minimized?: boolean })[];
  blockedBy: Issue[];
  subIssues: Issue[];
  isPullRequest?: boolean;
  /** The viewer cannot see it, though summaries count it. */
  isPrivate?: boolean;
  movedTo?: Issue;
}

const [CREATED, UPDATED] = ['2026-01-01T00:00:00Z', '2026-01-02T00:00:00Z'];

/** Serves issues, and returns how to add one. An `older` server has neither dependencies nor sub-issues. */
export function serveIssues(github: Awaited<ReturnType<typeof openGitHub>>, { older = false } = {}) {
  const issues: Issue[] = [];
  const route = (path: string, answer: (call: Call) => unknown) =>
    github.route(`GET /repos/:owner/:name${path}`, answer);
  const issuesOf = (params: Call['params']) =>
    issues.filter(({ repository }) => repository === github.repositoryOf(params));
  const issueOf = (params: Call['params']): Issue => {
    const issue = issuesOf(params).find(({ number }) => number === Number(params.number));
    if (!issue || issue.isPrivate) throw NOT_FOUND;
    if (issue.state === 'deleted') throw refusal(410, 'This issue was deleted');
    return issue;
  };
  const has = ({ labels }: Issue, label = '') => labels.some((each) => each.toLowerCase() === label.toLowerCase());
  const list = (call: Call, some: Issue[]) =>
    paged(
      call,
      some.filter(({ isPrivate }) => !isPrivate).map((issue) => issueJson(issue, older)),
    );

  route('/issues', (call) => {
    const query = call.url.searchParams;
    const labels = query.get('labels')?.split(',') ?? [];
    const open = issuesOf(call.params).filter(
      (issue) => issue.state === 'open' && labels.every((each) => has(issue, each)),
    );
    return list(call, query.get('direction') === 'asc' ? open : open.reverse());
  });
  route('/issues/:number', ({ params }) => {
    const issue = issueOf(params);
    if (issue.movedTo)
      return new Reply(301, { message: 'Moved Permanently' }, { location: `${API}/repos/${pathOf(issue.movedTo)}` });
    return issueJson(issue, older);
  });
  route('/labels/:label', ({ params }) =>
    issuesOf(params).some((issue) => has(issue, params.label)) ? { name: params.label } : NOT_FOUND,
  );
  if (!older) {
    route('/issues/:number/dependencies/blocked_by', (call) => list(call, issueOf(call.params).blockedBy));
    route('/issues/:number/sub_issues', (call) => list(call, issueOf(call.params).subIssues));
  }
  github.graphql(/^query IssueThread\b/, (variables) => {
    const issue = issueOf(variables);
    const nodes = issue.comments.map((comment) => {
      const { body = '', minimized = false, author = VIEWER } = comment;
      return { body, isMinimized: minimized, author: actorJson(author), ...editJson(comment) };
    });
    return { repository: { issue: { ...editJson(issue), comments: connection(nodes, variables.endCursor) } } };
  });

  /** By default it is open, the viewer's, and labelled `ready`. */
  return (number: number, fields: Partial<Issue> = {}): Issue => {
    const lists = { labels: ['ready'], comments: [], blockedBy: [], subIssues: [] };
    const issue: Issue = {
      repository: github.repository,
      number,
      title: `issue-${number}`,
      state: 'open',
      ...lists,
      ...fields,
    };
    issues.push(issue);
    return issue;
  };
}

function pathOf({ repository, number }: Issue): string {
  return `${fullName(repository)}/issues/${number}`;
}

function issueJson(issue: Issue, older: boolean) {
  const { number, title, state, body = null, author = VIEWER, comments, blockedBy, subIssues } = issue;
  const open = (some: Issue[]) => some.filter((each) => each.state === 'open').length;
  const url = `${WEB}/${pathOf(issue).replace('/issues/', issue.isPullRequest ? '/pull/' : '$&')}`;
  return {
    number,
    title,
    state,
    body,
    html_url: url,
    user: author === null ? null : userJson(author),
    // GitHub says this of anyone who was given a role, even that of a reader.
    author_association: issue.repository.roles[author ?? ''] ? 'COLLABORATOR' : 'NONE',
    labels: issue.labels.map((name) => ({ name })),
    comments: comments.length,
    created_at: CREATED,
    updated_at: comments.length > 0 || issue.editor !== undefined ? UPDATED : CREATED,
    ...(issue.isPullRequest && { pull_request: { html_url: url } }),
    ...(!older && {
      sub_issues_summary: { total: subIssues.length, completed: subIssues.length - open(subIssues) },
      issue_dependencies_summary: { blocked_by: open(blockedBy), total_blocked_by: blockedBy.length },
    }),
  };
}

function editJson({ editor }: Text) {
  return { lastEditedAt: editor === undefined ? null : UPDATED, editor: actorJson(editor ?? null) };
}

function actorJson(login: string | null) {
  return login === null ? null : { __typename: userJson(login).type, login: login.replace('[bot]', '') };
}
