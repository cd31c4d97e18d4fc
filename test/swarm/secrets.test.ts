// @module-tag long
import { readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { pendingMessages } from '../../src/store/messages.ts';
import { getTeam, updateTeam } from '../../src/store/teams.ts';
import { verifyAttempt } from '../../src/swarm/gates/accept.ts';
import { verifyBase } from '../../src/swarm/gates/baseline.ts';
import { finishTask } from '../../src/swarm/gates/done.ts';
import { forgetFailures } from '../../src/swarm/gates/runs/verify.ts';
import { runInWorkspace } from '../../src/swarm/workspace/commands/project-command.ts';
import { eventually, type Lab, openLab } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { addRemote } from '../support/scripted-gh.ts';
import { stepTeam } from '../support/stored-team.ts';

// Each secret is made up, and begins with these letters.
const MARK = 'Mad3Up';
const ENV = {
  DB_PASS: `${MARK}-db-1`,
  GH_PAT: `${MARK}-pat-2`,
  DEPLOY_TOKEN: `${MARK}-token-3`,
  REDIS_URL: ['redis://:', `${MARK}-url-4`, '@cache.invalid:6379'].join(''),
};
const IN_FILE = `${MARK}-file-5`;
const SHAPED = `${['ghp', MARK].join('_')}${'x1'.repeat(15)}`;

/** The files in drover's home that hold a secret, without the workspaces. */
function filesWithSecrets(lab: Lab) {
  return readdirSync(lab.home.dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !/\/worktrees\//.test(entry.parentPath) && !entry.name.startsWith('drover.db'))
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => readFileSync(path, 'utf8').includes(MARK))
    .map((path) => relative(lab.home.dir, path));
}

async function stored(lab: Lab) {
  const tables = ['journal', 'messages', 'tasks'] as const;
  return JSON.stringify(await Promise.all(tables.map((table) => lab.db.selectFrom(table).selectAll().execute())));
}

test('what verify, a hook or a worker says reaches no mail, store, report or pull request with a secret in it', async () => {
  const lab = await openLab();
  const github = addRemote(lab);
  lab.write('.git/info/exclude', '.env\n');
  lab.write('api/.env', `export STRIPE_KEY="${IN_FILE}" # live\n`);
  const leaks = lab.write('../leaks', `${IN_FILE} ${SHAPED}\n`);
  const red = lab.write('../red', '');
  // The command must run as it was written, or its first test fails.
  const verifyCommand = `OWN_TOKEN=${MARK}-own-6; test ${ENV.DEPLOY_TOKEN} = $DEPLOY_TOKEN || exit 9
    echo $DB_PASS $GH_PAT $REDIS_URL $OWN_TOKEN; cat ${leaks}; test ! -e ${red} && test ! -e a -o -e fixed`;
  const settings = { workers: 1, verifyCommand, verify: 'each', autoPr: true, gatesOff: ['change'] };
  const team = await stepTeam(lab, ['a'], settings, { ...github.env, ...ENV });
  const printed = '[DB_PASS] [GH_PAT] redis://:[REDIS_URL]@cache.invalid:6379 [secret]';

  await updateTeam(lab.db, 't', { baseline: null });
  await verifyBase(team.ctx, await getTeam(lab.db, 't'));
  expect((await lab.journalled('baseline')).text).toContain(`| ${printed}\n| [STRIPE_KEY] [secret]`);
  rmSync(red);
  await forgetFailures(team.ctx, await getTeam(lab.db, 't'));
  await updateTeam(lab.db, 't', { baseline: 'pass' });

  await team.begin();
  const handIn = async (files) => {
    team.commit(1, files);
    await finishTask(team.asWorker, {}, { summary: `Used ${ENV.DEPLOY_TOKEN} and ${SHAPED}` });
    await verifyAttempt(team.ctx, (await team.attempts())[0]);
  };
  await handIn({ a: 'a\n' });
  const rejection = (await pendingMessages(lab.db, 't-agent-1')).at(-1)?.text;
  expect(rejection).toContain(printed);
  // The worker must be able to run the command, so its mail has that whole.
  expect(rejection).toContain(verifyCommand);
  await handIn({ fixed: '', [`named-${ENV.GH_PAT}`]: '' });
  await team.stop();

  const hook = lab.write(
    '.git/hooks/pre-push',
    `#!/bin/sh\nexec >&2; echo "no: $DB_PASS"; cat ${leaks}; exit 1\n`,
    0o755,
  );
  expect((await team.finalize()).attention[0]).toContain('no: [DB_PASS] [STRIPE_KEY] [secret]');
  lab.write(hook, '#!/bin/sh\n');
  const report = await team.finalize();
  expect(report).toMatchObject({ ok: true, result_commit: github.tip('t-result') });
  expect(team.read('shared/pull-request.md').replaceAll('\\', '')).toMatch(
    /test \[DEPLOY_TOKEN\] =.*Used \[DEPLOY_TOKEN\] and \[secret\]/s,
  );

  const night = await lab.ok('report', '--json');
  expect(night).toContain('named-[GH_PAT]');
  const said = [
    JSON.stringify(report),
    night,
    (await stored(lab)).replaceAll(JSON.stringify(verifyCommand).slice(1, -1), ''),
  ];
  expect(said.join('\n')).not.toContain(MARK);
  const whole = ['agents/t.team/environment.json', 'swarm/t/inbox/agent-1.jsonl', 'swarm/t/team.json'];
  expect(filesWithSecrets(lab).filter((path) => !whole.includes(path))).toEqual([]);

  // The end of the secret is the first thing in the last 200,000 characters.
  const long = `printf %s $DB_PASS; head -c 199995 /dev/zero | tr '\\0' .`;
  const place = { root: team.worktree(1), cwd: team.worktree(1), user: 'agents' } as const;
  const run = async (command) =>
    (await runInWorkspace(team.ctx, await getTeam(lab.db, 't'), command, { ...place, env: {} })).output;
  expect(await run(long)).toMatch(/^\[DB_PASS\]\.+$/);
  expect(await run(long.replace('199995', '219995'))).toMatch(/^\.{190000,}$/);
  expect(await run(`echo NEW_KEY=${MARK}-new-7 > .env; cut -d= -f2 .env`)).toBe('[NEW_KEY]');
});

test('a dialog is shown whole to its owner, and without its secrets in a notification, the journal or a saved screen', async () => {
  const lab = await openQuickLab({ config: { notify: { tmux: false, desktop: false, command: 'cat >> notices' } } });
  lab.write('.env', `STRIPE_KEY=${IN_FILE}\n`);
  // The watchdog is started without these variables.
  await lab.spawn('first');
  const command = `echo ${ENV.DEPLOY_TOKEN} ${IN_FILE} > out # curl -u bob:${MARK}1; mysql -p${MARK}2`;
  const env = { ...ENV, CLAUDE_CODE_OAUTH_TOKEN: `${MARK}-login-8` };
  const spawn = ['spawn', 'a', '--provider', 'scripted', '--detach', '--tick', '200ms', '--permissions', 'ask'];
  expect((await lab.drover(spawn, { env })).status).toBe(0);
  await lab.ok('send', 'a', `Please RUN:${command}`);

  const notice = await eventually(() => JSON.parse(lab.read(join(lab.home.dir, 'notices')).split('\n')[0]));
  expect(notice.text).toContain('echo [DEPLOY_TOKEN] [STRIPE_KEY] > out');
  expect(JSON.stringify(await lab.status('a'))).toContain(command);
  expect(await lab.ok('report', '--json')).not.toContain(MARK);
  await lab.ok('answer', 'a', 'Yes');
  await eventually(() => expect(lab.read('out')).toBe(`${ENV.DEPLOY_TOKEN} ${IN_FILE}\n`));
  await lab.ok('stop', 'a');
  expect(await lab.ok('peek', 'a')).toContain('echo [DEPLOY_TOKEN] [STRIPE_KEY] > out');
  expect(JSON.stringify(await lab.journal())).not.toContain(MARK);

  const kept = filesWithSecrets(lab);
  expect(kept.toSorted()).toEqual(['agents/a/environment.json', 'agents/a/launch.sh']);
  expect(kept.map((path) => statSync(join(lab.home.dir, path)).mode & 0o777)).toEqual([0o600, 0o600]);
  await lab.ok('rm', 'a');
  expect(filesWithSecrets(lab)).toEqual([]);
});

test('an error that quotes git is printed without secrets', async () => {
  const lab = await openLab();
  const team = await stepTeam(lab, [], { workers: 1 }, ENV);
  await team.accept('a', 1, { a: 'a\n' });
  await team.finalize();
  const hook = `#!/bin/sh\ngrep -q refs/heads/main || exit 0\necho "no: ${ENV.DB_PASS}" >&2; exit 1\n`;
  lab.write('.git/hooks/reference-transaction', hook, 0o755);
  const { status, stderr } = await lab.run('swarm', 'merge-worktrees', 't');
  expect(status).not.toBe(0);
  expect(stderr).toContain('no: [DB_PASS]');
});
