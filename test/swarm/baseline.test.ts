// @module-tag rare
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { getTeam, updateTeam } from '../../src/store/teams.ts';
import { noteCheckoutChanges, startWatchingCheckout } from '../../src/swarm/team/checkout-watch.ts';
import { shellLine } from '../../src/system/shell.ts';
import { ENTRY } from '../../src/system/shim.ts';
import { eventually, type Lab, openLab } from '../support/lab.ts';
import { failToCreate } from '../support/new-team.ts';
import { commitProject } from '../support/projects.ts';
import { takeRound } from '../support/rounds.ts';
import { storeTeam } from '../support/stored-team.ts';

const SMALL = ['--agents', '1', '--no-leader'];

/** Runs `create` in a pane, with a verify command that fails for want of `.env` once the test lets it go on. */
async function createOnTerminal() {
  const lab = await openLab({ script: () => ({ kind: 'hang' }) });
  commitProject(lab, { '.gitignore': '.env\n', '.env': 'A=1\n' });
  const verify = `echo collecting tests; until [ -e ${lab.dir}/go ]; do sleep 0.1; done; cat .env`;
  const flags = ['--name', 't', '--provider', 'scripted', '--isolation', 'worktree', '--verify-cmd', verify, ...SMALL];
  const line = shellLine([
    process.execPath,
    ENTRY,
    'swarm',
    'create',
    '--plan',
    lab.write('../plan.md', '- [ ] a'),
    ...flags,
  ]);
  lab.tmux(
    'new-session',
    '-d',
    '-s',
    'person',
    '-x',
    '200',
    '-y',
    '50',
    `trap : INT; ${line}; echo "status $?"; read end`,
  );
  const shows = (text: RegExp) =>
    eventually(() => expect(lab.tmux('capture-pane', '-p', '-t', '=person:')).toMatch(text));
  await shows(/^\d+s collecting tests$/m);
  return { lab, shows, goOn: () => lab.write('../go', '') };
}

test('on a terminal, create follows the verify of the base, and shows its failure with the likely cause', async () => {
  const { shows, goOn } = await createOnTerminal();
  goOn();
  await shows(
    /Verify fails on the base.*\| cat: \.env: No such file.*Likely cause: .*files: \.env\. .*\.worktreeinclude.*status 0/s,
  );
});

test('Ctrl-C leaves that verify running, and its failure is an alert', async () => {
  const { lab, shows, goOn } = await createOnTerminal();
  lab.tmux('send-keys', '-t', '=person:', 'C-c');
  await shows(/It goes on.*status 0/s);
  goOn();
  expect(await lab.journalled('baseline')).toMatchObject({ alert: true, text: expect.stringContaining('| cat: .env') });
});

test('the base is verified in a shared checkout with no watchdog and --verify end too, and a missing program is named', async () => {
  const lab = await openLab();
  commitProject(lab, { '.gitignore': 'data\n', data: '' });
  const settings = { isolation: 'shared', watchdog: false, verify: 'end', verifyCommand: 'no-such-runner' } as const;
  const { ctx } = await storeTeam(lab, settings);
  await updateTeam(lab.db, 't', { baseline: null });
  await takeRound(ctx);
  const { alert, text } = await lab.journalled('baseline');
  expect([alert, text.match(/\w+ cause: .*?\./g)]).toEqual([
    true,
    ['Likely cause: the program no-such-runner is not on PATH.'],
  ]);
});

test('a failed set-up names the ignored files that a workspace lacks', async () => {
  const lab = await openLab();
  const ignored = { 'keys/dev.pem': '', 'copied.txt': '', 'node_modules/a/index.js': '' };
  commitProject(lab, { '.gitignore': '*.pem\n*.txt\nnode_modules/\n', '.worktreeinclude': 'copied.txt\n', ...ignored });
  expect((await failToCreate(lab, { setupCommand: 'false' })).stderr).toContain(
    'Possible cause: a workspace lacks these ignored files: keys/dev.pem. ',
  );
});

test('a failed download is put down to the network first, and a missing package not to an .env', async () => {
  const lab = await openLab();
  commitProject(lab, { '.gitignore': '.env\n', '.env': '' });
  const told = async (setupCommand: string) => (await failToCreate(lab, { setupCommand })).stderr;
  expect(await told('echo getaddrinfo EAI_AGAIN registry.example; false')).toMatch(
    /Likely cause: a host name could not be looked up.*\n.*\.env/,
  );
  expect(await told(`node -e 'require("left-pad")' 2>&1 | grep Cannot; false`)).toMatch(
    /Likely cause: the package left-pad is not installed(?!.*\.env)/s,
  );
});

const changes = async (lab: Lab) => (await lab.journal()).filter(({ event }) => event === 'checkout-changed');

test("without a sandbox, a change in the owner's checkout is an alert, and is in the report even if it was undone", async () => {
  const lab = await openLab();
  commitProject(lab, { '.gitignore': '.env\n*.log\n', '.env': 'A=1', edited: 'committed' });
  lab.write('edited', 'before the night');
  lab.write('untouched', 'before the night');
  const { ctx, accept, finalize } = await storeTeam(lab, { workers: 1 });
  const team = await getTeam(lab.db, 't');
  await startWatchingCheckout(ctx, team);
  lab.write('ignored.log', '');
  lab.write('new/file', '');
  await noteCheckoutChanges(ctx, team);
  rmSync(join(lab.repo, 'new'), { recursive: true });
  lab.git('commit', '--quiet', '--allow-empty', '-m', 'At night');
  lab.write('edited', 'at night');
  lab.write('.env', 'A=22');
  await accept('a', 1, { a: 'a' });

  const report = await finalize();
  const [, named = ''] = /at work: (.*)\. .*cannot tell who/.exec(report.attention[0]) ?? [];
  expect([report.ok, named.split(', ').sort()]).toEqual([true, ['.env', 'HEAD', 'edited', 'new/file']]);
  expect((await changes(lab)).filter(({ alert }) => alert)).toHaveLength(1);
});
