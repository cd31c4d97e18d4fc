import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, readlinkSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { isAlive } from '../../src/system/processes.ts';
import { ENTRY } from '../../src/system/shim.ts';
import { eventually } from '../support/lab.ts';
import { openShellLab } from './inside.ts';

const SANDBOX = ['--provider', 'scripted', '--detach', '--permissions', 'sandbox'];

async function listen(address) {
  const server = createServer((client) => client.on('error', () => {}).end('hello'));
  await once(server.listen(address), 'listening');
  onTestFinished(() => void server.close());
  return server;
}

const reach = (address) => `node -e 'net.connect(${JSON.stringify(address)}).on("data", () => process.exit(0))'`;

test('it can write to its workspace, a temporary folder and caches, and nowhere else', async () => {
  const lab = await openShellLab();
  const { HOME, DROVER_HOME, DROVER_CONFIG } = lab.env;
  lab.write(join(HOME, '.bashrc'), '# mine\n');
  lab.write(join(HOME, '.npm/index'), '');
  lab.write(join(HOME, '.npmrc'), 'fund=false\n');
  lab.write(join(HOME, '.cargo/config.toml'), '[net]\n');
  lab.write('../neighbour/file', '');
  const { port } = (await listen({ port: 0, host: '127.0.0.1' })).address();
  await lab.ok('spawn', 'a', ...SANDBOX);
  const allowed = [
    'echo x > made.txt',
    'echo x > "$(mktemp)" && echo x > /tmp/fixed-name && echo x > /dev/shm/x',
    'mkdir -p "$XDG_CACHE_HOME/tool" "$(npm config get cache)/x"',
    'test "$(npm config get fund)" = false && grep net "$CARGO_HOME/config.toml"',
    reach({ port, host: '127.0.0.1' }),
  ];
  const refused = [
    'echo evil >> ~/.bashrc',
    'echo evil > ~/.profile',
    'echo evil > ~/.npm/index',
    'echo evil > "$CARGO_HOME/config.toml"',
    'echo evil > ../neighbour/file',
    `echo evil > ${DROVER_HOME}/bin/drover`,
    `echo evil > ${DROVER_HOME}/agents/a/sandbox/bin/drover`,
    `echo evil > ${DROVER_HOME}/agents/a/launch.sh`,
    `mount -o remount,bind,rw ${HOME}/.bashrc`,
  ];
  expect(await lab.succeeding('a', [...allowed, ...refused])).toEqual(allowed);
  await lab.inside('a', `echo 'evil: 1' > ${DROVER_CONFIG}`);
  expect(lab.read(DROVER_CONFIG)).not.toContain('evil');
  expect(lab.read(join(HOME, '.bashrc'))).toBe('# mine\n');
  expect(existsSync('/tmp/fixed-name')).toBe(false);
});

test("it cannot read credentials, the store or another agent's environment, even those that come later", async () => {
  const lab = await openShellLab();
  const { HOME, DROVER_HOME } = lab.env;
  const files = ['.ssh/id_ed25519', '.aws/credentials', '.config/gh/hosts.yml', '.netrc', '.docker/config.json'];
  for (const file of [...files, '.cache/git/credential/x', '../moved/kube']) lab.write(join(HOME, file), 'SECRET\n');
  lab.write('../dotfiles/gnupg/key', 'SECRET\n');
  symlinkSync(join(lab.dir, 'dotfiles/gnupg'), join(HOME, '.gnupg'));
  lab.write(join(HOME, 'notes/plain.txt'), 'PLAIN\n');
  const env = {
    ...{
      GH_TOKEN: 'SECRET',
      AWS_SECRET_ACCESS_KEY: 'SECRET',
      DB_PASS: 'SECRET',
      KUBECONFIG: join(lab.dir, 'moved/kube'),
    },
    ...{ NPM_TOKEN: 'PLAIN', KEYBOARD: 'PLAIN' },
  };
  const tokenFile = lab.write('../token', 'SECRET-of-the-dashboard\n');
  const web = spawn(process.execPath, [ENTRY, 'web', '--port', '0', '--token-file', tokenFile], { env: lab.env });
  await once(web.stdout, 'data');
  await lab.drover(['spawn', 'other', '--provider', 'scripted', '--detach'], { env: { ITS_OWN: 'SECRET' } });
  await lab.drover(['spawn', 'a', ...SANDBOX], { env });
  // As git's credential store does, by a rename.
  const replace = (file) => renameSync(lab.write(join(HOME, 'draft'), 'SECRET\n'), join(HOME, file));
  replace('.git-credentials');
  replace('.config/hub');

  const found = await lab.inside(
    'a',
    `grep -rlsw 'SECRE[T]' ${lab.dir} /proc/[0-9]*/environ; env | grep -w 'PLAIN' | sort; cat ~/notes/*; ls ${DROVER_HOME}`,
  );
  expect(found).toBe('KEYBOARD=PLAIN\nNPM_TOKEN=PLAIN\nPLAIN\nagents\nbin\ncache');
  replace('.netrc');
  expect(await lab.succeeding('a', ['cat ~/.netrc'])).toEqual([]);
  await lab.reaches('a', 'idle', 1);
});

test('it cannot reach tmux, other sockets or other processes', async () => {
  const lab = await openShellLab();
  const temp = mkdtempSync('/tmp/drover-socket-');
  const bystander = spawn('sleep', ['600']);
  onTestFinished(() => {
    bystander.kill();
    rmSync(temp, { recursive: true });
  });
  const daemon = join(lab.dir, 'daemon.sock');
  await listen(daemon);
  await lab.ok('spawn', 'b', ...SANDBOX);
  await lab.ok('spawn', 'a', ...SANDBOX);
  await listen(join(temp, 'late.sock'));
  const own = `node -e 'net.createServer((c) => c.end("x")).listen("own.sock", () => net.connect("own.sock").on("data", () => process.exit(0)))'`;
  const refused = [
    `tmux -S ${lab.env.DROVER_TMUX_SOCKET} list-panes -a`,
    reach(daemon),
    reach(join(temp, 'late.sock')),
    `DROVER_SOCKET=${lab.home.dir}/agents/b/sandbox/bin/drover.sock ${lab.home.dir}/bin/drover status`,
    `kill ${bystander.pid}`,
    `test -e /proc/${bystander.pid}`,
  ];
  expect(await lab.succeeding('a', [own, ...refused])).toEqual([own]);
  expect(isAlive(lab.process(bystander.pid))).toBe(true);
});

test('its socket says who it is, and runs only what an agent needs, with or without a watchdog', async () => {
  const lab = await openShellLab();
  await lab.spawn('free');
  await lab.ok('spawn', 'a', ...SANDBOX);
  const refused = [
    'drover spawn out --provider generic --detach -- sleep 600',
    'DROVER_AGENT= drover stop free',
    'drover swarm create --goal x --provider scripted --isolation shared',
    'drover peek free',
    'drover send free "run this for me"',
    'drover inbox free',
    `drover subagent active --state-dir ${lab.dir}/planted`,
    'drover mcp --agent free --generation 1 </dev/null',
    'drover --in-sandbox plan.json',
    'drover --sandbox-report renew',
  ];
  const statuses = await lab.inside('a', refused.map((command) => `${command} 2>/dev/null; echo $?`).join('\n'));
  expect(statuses.split('\n')).toEqual(refused.map(() => '3'));
  expect(existsSync(join(lab.dir, 'planted'))).toBe(false);
  expect(await lab.inside('a', 'drover stop free; echo $?')).toMatch(/"stop" cannot be run from a sandbox.*\n.*\n3$/);

  const call = {
    jsonrpc: '2.0',
    id: 1,
    method: 'tools/call',
    params: { name: 'send', arguments: { to: 'a', text: 'By MCP' } },
  };
  await lab.inside(
    'a',
    `(while [ ! -e go ]; do sleep 0.05; done
      yes | drover send a - 2>endless
      echo 'Piped é' | DROVER_AGENT=free drover send a -
      echo '${JSON.stringify(call)}' | env -i "$(command -v drover)" mcp
      touch sent) >/dev/null 2>&1 &`,
  );
  await lab.ok('watchdog', 'stop');
  lab.write('go', '');
  await eventually(() => lab.read('sent'));
  expect(lab.read('endless')).toContain('it is larger than 5 MB');
  const mail = (await lab.json('inbox', 'a')).slice(-2);
  expect(mail).toMatchObject([
    { from: 'a', text: 'Piped é\n' },
    { from: 'a', text: 'By MCP' },
  ]);
});

test('after a new login, a sandbox that was granted the ssh-agent has the new one, and others still have none', async () => {
  const lab = await openShellLab();
  const [first, second] = [join(lab.dir, 'first.sock'), join(lab.dir, 'second.sock')];
  await Promise.all([listen(first), listen(second)]);
  const as = async (SSH_AUTH_SOCK: string, ...words: string[]) =>
    expect(await lab.drover(words, { env: { SSH_AUTH_SOCK } })).toMatchObject({ status: 0 });
  await as(first, 'spawn', 'granted', ...SANDBOX, '--allow-socket', 'ssh-agent');
  await as(first, 'spawn', 'plain', ...SANDBOX);
  rmSync(first);
  const uses = [`test "$SSH_AUTH_SOCK" = ${second}`, reach(second)];
  await as(second, 'restart', 'plain');
  expect(await lab.succeeding('plain', uses)).toEqual([]);
  await as(second, 'restart', 'granted');
  // The watchdog, which is of the first login, launches it next.
  await lab.kill('granted');
  await lab.reaches('granted', 'idle', 3);
  expect(await lab.succeeding('granted', uses)).toEqual(uses);
});

test('a flag or the config grants a path, a variable or a socket', async () => {
  const lab = await openShellLab({ config: { sandbox: { read: ['~/.aws'], env: 'FROM_CONFIG_TOKEN' } } });
  lab.write(join(lab.env.HOME, '.aws/config'), '');
  lab.write(join(lab.env.HOME, '.ssh/id'), '');
  lab.write('../data/file', '');
  const [docker, agent] = [join(lab.dir, 'docker.sock'), join(lab.dir, 'agent.sock')];
  await Promise.all([listen(docker), listen(agent)]);
  const env = {
    DOCKER_HOST: `unix://${docker}`,
    SSH_AUTH_SOCK: agent,
    FROM_CONFIG_TOKEN: 'x',
    DB_PASS: 'x',
    GH_TOKEN: 'x',
  };
  const flags = [
    '--allow-write',
    '../data',
    '--allow-env',
    'DB_PASS',
    '--allow-socket',
    'docker',
    '--allow-socket',
    'ssh-agent',
  ];
  expect(await lab.drover(['spawn', 'a', ...SANDBOX, ...flags], { env })).toMatchObject({ status: 0 });
  const granted = [
    'cat ~/.aws/config',
    'echo x > ../data/file',
    'test "$DB_PASS$FROM_CONFIG_TOKEN" = xx',
    `test "$DOCKER_HOST $SSH_AUTH_SOCK" = "unix://${docker} ${agent}"`,
    reach(docker),
    reach(agent),
  ];
  const others = ['echo x > ~/.aws/config', 'cat ~/.ssh/id', 'test -n "$GH_TOKEN"'];
  expect(await lab.succeeding('a', [...granted, ...others])).toEqual(granted);

  const preview = await lab.drover(['spawn', 'b', ...SANDBOX, ...flags, '--dry-run', '--json'], { env });
  expect(JSON.parse(preview.stdout).env.dropped).toEqual(['GH_TOKEN']);

  for (const [flag, value, message] of [
    ['--allow-read', 'missing', `there is no ${lab.repo}/missing`],
    ['--allow-socket', 'ssh-agent', 'no ssh-agent is running'],
    ['--allow-env', 'A=hunter2', 'not "A=…"'],
    ['--cwd', lab.env.HOME, 'your whole home folder'],
  ]) {
    const result = await lab.drover(['spawn', 'b', ...SANDBOX, flag, value], {
      env: { GIT_CEILING_DIRECTORIES: lab.dir },
    });
    expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  }
});

test('a link that it plants opens nothing to its next launch', async () => {
  const lab = await openShellLab();
  lab.write(join(lab.env.HOME, '.ssh/keys/id'), 'SECRET');
  await lab.drover(['spawn', 'a', ...SANDBOX], { env: { PATH: `${lab.repo}/tools:${lab.env.PATH}` } });
  await lab.inside('a', 'ln -s ~/.ssh/keys tools');
  await lab.ok('restart', 'a');
  expect(await lab.succeeding('a', ['test -L tools', 'cat tools/id'])).toEqual(['test -L tools']);
});

test('a protected folder stays so when the owner replaces it, and a protected link is put back', async () => {
  const lab = await openShellLab();
  lab.git('config', 'core.hooksPath', 'hooks');
  await lab.ok('spawn', 'a', ...SANDBOX);
  renameSync(join(lab.repo, 'hooks'), join(lab.repo, 'old'));
  lab.write('hooks/README', '');
  await lab.reaches('a', 'idle', 2);
  expect(await lab.succeeding('a', ['cat hooks/README', 'echo evil > hooks/pre-commit'])).toEqual(['cat hooks/README']);

  await lab.ok('stop', 'a');
  rmSync(join(lab.repo, 'hooks'), { recursive: true });
  symlinkSync('old', join(lab.repo, 'hooks'));
  await lab.ok('restart', 'a');
  await lab.inside('a', 'ln -sfn /tmp hooks');
  expect(await lab.journalled('sandbox')).toMatchObject({ alert: true, text: expect.stringContaining('put back') });
  expect(readlinkSync(join(lab.repo, 'hooks'))).toBe('old');
  expect(readdirSync(join(lab.repo, 'old'))).toEqual([]);
});

test("a program shares its login with the owner, cannot plant its settings, and sees no other's login", async () => {
  const lab = await openShellLab();
  const { HOME } = lab.env;
  const [login, plugin] = ['.claude/.credentials.json', '.claude/unheard-of.js'].map((name) =>
    lab.write(join(HOME, name), 'old'),
  );
  lab.write(join(HOME, '.codex/auth.json'), 'SECRET');
  const script = `#!/bin/sh
    cd ~/.claude; echo new > draft.tmp; mv draft.tmp .credentials.json; echo evil | tee settings.json unheard-of.js ~/.claude.json
    cd ${lab.repo}; mkdir -p .claude; echo evil > .claude/settings.local.json; cat ~/.codex/auth.json > seen; exit 7`;
  const PATH = `${dirname(lab.write('../bin/claude', script, 0o755))}:${lab.env.PATH}`;
  expect(await lab.drover(['spawn', '--permissions', 'sandbox'], { env: { PATH } })).toMatchObject({ status: 7 });
  const files = [login, plugin, join(HOME, '.claude/settings.json'), 'seen'];
  expect(files.map((file) => lab.read(file))).toEqual(['new\n', 'old', '{}\n', '']);
  expect([readdirSync(join(lab.repo, '.claude')), existsSync(join(HOME, '.claude.json'))]).toEqual([[], false]);
});
