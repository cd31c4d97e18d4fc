import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { GitHub } from '../../../src/system/gh.ts';
import type { Lab } from '../lab.ts';
import { type Repository, serveRepositories, VIEWER } from './repositories.ts';
import { HOST, openServer, TOKEN } from './server.ts';

/**
 * A stand-in for GitHub, with acme/app as the lab's `origin`. The real gh reaches it as its proxy, and git reaches bare
 * repositories through a stand-in for ssh. It adds to `lab.env`, so open it before the lab starts anything.
 */
export async function openGitHub(lab: Lab) {
  expect(Object.keys(networkInterfaces()), 'run this through `npm run test:github`').toEqual(['lo']);
  const server = await openServer();
  const root = join(lab.dir, 'github');
  const ssh = lab.write(join(root, 'ssh'), `#!/bin/sh\ncd '${root}' && exec sh -c "$2"\n`, 0o755);
  for (const scope of ['--global', '--local']) {
    lab.git('config', scope, 'core.sshCommand', ssh);
    lab.git('config', scope, 'ssh.variant', 'simple');
  }
  // With GH_TOKEN, gh would take itself to be logged in to github.com too.
  const hosts = lab.write('../home/.config/gh/hosts.yml', `${HOST}:\n  user: ${VIEWER}\n  oauth_token: ${TOKEN}\n`);
  lab.write('../home/.config/gh/config.yml', 'version: "1"\n');
  Object.assign(lab.env, { GH_HOST: HOST, HTTP_PROXY: server.url, NO_PROXY: '127.0.0.1', DO_NOT_TRACK: '1' });

  const repositories: Repository[] = [];
  /** It starts with the lab's commits. */
  const addRepository = (owner: string, name: string, parent: Repository | null = null): Repository => {
    const [id, dir, url] = [
      repositories.length + 1,
      join(root, owner, `${name}.git`),
      `git@${HOST}:${owner}/${name}.git`,
    ];
    lab.git('clone', '--quiet', '--bare', lab.repo, dir);
    const made: Repository = { id, owner, name, dir, url, parent, roles: { [VIEWER]: 'admin' }, hasIssues: !parent };
    repositories.push(made);
    return made;
  };
  const addRemote = (remote: string, { url }: Repository): void => {
    lab.git('remote', 'add', remote, url);
    lab.git('fetch', '--quiet', remote);
  };
  const repository = addRepository('acme', 'app');
  addRemote('origin', repository);

  return {
    ...server,
    repository,
    repositoryOf: serveRepositories(server, repositories),
    addRepository,
    /** The file with gh's login. */
    hosts,
    /** acme/app, for the functions of `system/gh.ts`. */
    api: { cwd: lab.repo, env: lab.env, host: HOST, owner: 'acme', name: 'app' } satisfies GitHub,
    /** Makes acme/app the remote `upstream`, which the viewer can only read, and the viewer's fork `origin`. */
    fork(): Repository {
      const fork = addRepository(VIEWER, 'app', repository);
      repository.roles[VIEWER] = 'read';
      lab.git('remote', 'rename', 'origin', 'upstream');
      addRemote('origin', fork);
      return fork;
    },
  };
}
