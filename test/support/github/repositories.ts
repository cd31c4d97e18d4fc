import { API, type Call, NOT_FOUND, Reply, refusal, type Server, WEB } from './server.ts';

type Role = 'admin' | 'maintain' | 'write' | 'triage' | 'read';

export interface Repository {
  id: number;
  owner: string;
  name: string;
  /** The bare repository that git reaches. */
  dir: string;
  /** What git and gh see as its address. */
  url: string;
  /** By login. Anyone else can read it. */
  roles: Record<string, Role>;
  parent: Repository | null;
  hasIssues: boolean;
}

/** Who gh is logged in as. */
export const VIEWER = 'me';

const PERMISSION = { admin: 'admin', maintain: 'write', write: 'write', triage: 'read', read: 'read' };

export function userJson(login: string) {
  return { login, html_url: `${WEB}/${login}`, type: login.endsWith('[bot]') ? 'Bot' : 'User' };
}

export function fullName({ owner, name }: Repository): string {
  return `${owner}/${name}`;
}

/** Serves the login, repositories and permissions. Returns how to find the repository of a route's `:owner/:name`. */
export function serveRepositories(server: Server, repositories: readonly Repository[]) {
  const repositoryOf = ({ owner, name }: Call['params']): Repository => {
    const found = repositories.find((each) => fullName(each).toLowerCase() === `${owner}/${name}`.toLowerCase());
    if (!found) throw NOT_FOUND;
    return found;
  };
  server.route(
    'GET /',
    () => new Reply(200, { current_user_url: `${API}/user` }, { 'x-oauth-scopes': 'repo, read:org' }),
  );
  server.graphql(/^query UserCurrent\b/, () => ({ viewer: { login: VIEWER } }));
  server.route('GET /repos/:owner/:name', ({ params }) => repositoryJson(repositoryOf(params)));
  server.route('GET /repos/:owner/:name/collaborators/:login/permission', ({ params }) => {
    const [repository, { login = '' }] = [repositoryOf(params), params];
    if (!canPush(repository)) return refusal(403, 'Must have push access to view collaborator permission.');
    if (login === 'ghost') return refusal(404, `${login} is not a user`);
    const role = repository.roles[login] ?? 'read';
    return { permission: PERMISSION[role], role_name: role, user: userJson(login) };
  });
  return repositoryOf;
}

function canPush({ roles }: Repository): boolean {
  return PERMISSION[roles[VIEWER] ?? 'read'] !== 'read';
}

function repositoryJson(repository: Repository): object {
  const { id, name, owner, parent, roles, hasIssues } = repository;
  return {
    id,
    name,
    full_name: fullName(repository),
    owner: userJson(owner),
    html_url: `${WEB}/${fullName(repository)}`,
    default_branch: 'main',
    has_issues: hasIssues,
    fork: parent !== null,
    ...(parent && { parent: repositoryJson(parent) }),
    permissions: { admin: roles[VIEWER] === 'admin', push: canPush(repository), pull: true },
  };
}
