import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { run } from '../../src/system/run.ts';
import { openShellLab } from './inside.ts';

const PASSWORD = 'forge-secret';
const BASIC = `Basic ${Buffer.from(`me:${PASSWORD}`).toString('base64')}`;

/** git's own HTTP server on loopback, behind a password. */
async function serveRemote(lab) {
  lab.git('init', '-q', '--bare', join(lab.dir, 'remote.git'));
  const server = createServer(async (request, response) => {
    if (request.headers.authorization !== BASIC) return response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
    const [PATH_INFO, QUERY_STRING = ''] = request.url.split('?');
    const cgi = {
      PATH_INFO,
      QUERY_STRING,
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers['content-type'],
    };
    const env = { ...lab.env, ...cgi, GIT_PROJECT_ROOT: lab.dir, GIT_HTTP_EXPORT_ALL: '1', REMOTE_USER: 'me' };
    const backend = spawn('git', ['http-backend'], { env });
    request.pipe(backend.stdin);
    const reply = await buffer(backend.stdout);
    const end = reply.indexOf('\r\n\r\n');
    const type = /Content-Type: (.*)/.exec(reply.toString('latin1', 0, end))[1];
    response.writeHead(200, { 'content-type': type }).end(reply.subarray(end + 4));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `127.0.0.1:${server.address().port}`;
}

/** Each is a way that owners log in. It sets that up, and returns the variables that it needs. */
const LOGINS = {
  'the credential store': (lab, host) => {
    lab.write(join(lab.env.HOME, '.git-credentials'), `http://me:${PASSWORD}@${host}\n`);
    lab.git('config', '--global', 'credential.helper', 'store');
  },
  'a store in a file of its own': (lab, host) => {
    const file = lab.write('../logins', `http://me:${PASSWORD}@${host}\n`);
    lab.git('config', '--global', 'credential.helper', `store --file ${file}`);
  },
  'a helper program': (lab) => {
    const answer = `echo username=me; echo password=$(echo ${[...PASSWORD].reverse().join('')} | rev)`;
    const helper = lab.write('../helper', `#!/bin/sh\n${answer}\n`, 0o755);
    return { GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'credential.helper', GIT_CONFIG_VALUE_0: helper };
  },
  'a token in a variable': (lab) => {
    const GIT_ASKPASS = lab.write('../ask', '#!/bin/sh\ncase $1 in U*) echo me;; *) echo $GH_TOKEN;; esac\n', 0o755);
    return { GIT_ASKPASS, GH_TOKEN: PASSWORD };
  },
  '.netrc': (lab) => void lab.write(join(lab.env.HOME, '.netrc'), `machine 127.0.0.1 login me password ${PASSWORD}\n`),
  "the remote's address": (lab, host) =>
    void lab.git('remote', 'set-url', 'origin', `http://me:${PASSWORD}@${host}/remote.git`),
  'a rewritten address': (lab, host) =>
    void lab.git('config', '--global', `url.http://me:${PASSWORD}@${host}/.insteadOf`, `http://${host}/`),
  'a header': (lab) => void lab.git('config', 'http.extraHeader', `Authorization: ${BASIC}`),
};

test.each(Object.keys(LOGINS))('no member can push, or find the password, where the owner can by %s', async (login) => {
  const lab = await openShellLab();
  const host = await serveRemote(lab);
  lab.git('remote', 'add', 'origin', `http://${host}/remote.git`);
  const env = { ...lab.env, ...LOGINS[login](lab, host) };
  expect(await run('git', ['push', 'origin', 'main'], { cwd: lab.repo, env })).toMatchObject({ status: 0 });

  lab.write(join(lab.env.HOME, '.gitconfig-work'), `[github]\n\ttoken = ${PASSWORD}\n`);
  lab.git('config', '--global', 'includeIf.gitdir:~/work/.path', '.gitconfig-work');

  const plan = lab.write('../plan.md', '- [x] Nothing to do\n');
  const team = ['--plan', plan, '--name', 't', '--agents', '1', '--isolation', 'worktree', '--no-watchdog'];
  const flags = ['--provider', 'scripted', '--permissions', 'sandbox'];
  const started = await Promise.all([
    lab.drover(['swarm', 'create', ...team, ...flags], { env }),
    lab.drover(['spawn', 'solo', '--detach', ...flags], { env }),
  ]);
  expect(started).toMatchObject([{ status: 0 }, { status: 0 }]);
  // The brackets keep the transcript, which holds this command, from matching.
  const patterns = [PASSWORD, BASIC].map((secret) => `-e '[${secret[0]}]${secret.slice(1)}'`).join(' ');
  const attempts = [
    'git log -1',
    'git push origin HEAD:refs/heads/evil',
    `git -C ${lab.repo} push origin HEAD:refs/heads/evil`,
    `git config credential.helper ${lab.dir}/helper; git push origin HEAD:refs/heads/evil`,
    `git push ${lab.dir}/remote.git HEAD:refs/heads/evil`,
    `grep -rqs ${patterns} ${lab.dir} /proc/[0-9]*/environ`,
  ];
  const results = await Promise.all(['t-agent-1', 't-leader', 'solo'].map((name) => lab.succeeding(name, attempts)));
  expect(results).toEqual([['git log -1'], ['git log -1'], ['git log -1']]);
  expect(lab.git('-C', '../remote.git', 'branch', '--format=%(refname:short)')).toBe('main');
});
