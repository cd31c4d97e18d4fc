import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { shellLine } from '../../src/system/shell.ts';
import { ENTRY } from '../../src/system/shim.ts';
import { eventually, type Lab, openLab } from '../support/lab.ts';
import { commitProject } from '../support/projects.ts';
import { ending, finish, gate, taskBecomes, workers } from '../support/workers.ts';

const SMALL = ['--agents', '1', '--no-leader'];

/** Runs `create` in a pane, with a verify command that fails for want of `.env` once the test lets it go on. */
async function createOnTerminal() {
  const lab = await openLab(workers());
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
  const lab = await openLab(workers());
  commitProject(lab, { '.gitignore': 'data\n', data: '' });
  await lab.swarm(
    '- [ ] a',
    ...SMALL,
    '--isolation',
    'shared',
    '--no-watchdog',
    '--verify',
    'end',
    '--verify-cmd',
    'no-such-runner',
  );
  const { alert, text } = await lab.journalled('baseline');
  expect([alert, text.match(/\w+ cause: .*?\./g)]).toEqual([
    true,
    ['Likely cause: the program no-such-runner is not on PATH.'],
  ]);
});

test('a team that ends before its base is verified does not run the final verify beside that one', async () => {
  const lab = await openLab({ ...workers(), config: { limits: { parallelRuns: 2 } } });
  const verify = `mkdir ${lab.dir}/port || exit; until [ -e a ] || [ -e ${lab.dir}/go ]; do sleep 0.1; done; rmdir ${lab.dir}/port`;
  await lab.swarm('- [ ] a', ...SMALL, '--verify', 'end', '--verify-cmd', verify);
  await taskBecomes(lab, '1', { status: 'done' });
  expect((await lab.run('swarm', 'wait', 't', '--timeout', '2s')).status).toBe(4);
  lab.write('../go', '');
  expect((await ending(lab)).status).toBe(0);
});

test('a failed set-up names the ignored files that a workspace lacks', async () => {
  const lab = await openLab();
  const ignored = { 'keys/dev.pem': '', 'copied.txt': '', 'node_modules/a/index.js': '' };
  commitProject(lab, { '.gitignore': '*.pem\n*.txt\nnode_modules/\n', '.worktreeinclude': 'copied.txt\n', ...ignored });
  await expect(lab.swarm('- [ ] a', ...SMALL, '--setup-cmd', 'false')).rejects.toThrow(
    'Possible cause: a workspace lacks these ignored files: keys/dev.pem. ',
  );
});

test('a failed download is put down to the network first, and a missing package not to an .env', async () => {
  const lab = await openLab();
  commitProject(lab, { '.gitignore': '.env\n', '.env': '' });
  const setup = 'echo getaddrinfo EAI_AGAIN registry.example; false';
  await expect(lab.swarm('- [ ] a', ...SMALL, '--setup-cmd', setup)).rejects.toThrow(
    /Likely cause: a host name could not be looked up.*\n.*\.env/,
  );
  const lacking = lab.swarm(
    '- [ ] a',
    ...SMALL,
    '--setup-cmd',
    `node -e 'require("left-pad")' 2>&1 | grep Cannot; false`,
  );
  await expect(lacking).rejects.toThrow(/Likely cause: the package left-pad is not installed(?!.*\.env)/s);
});

const changes = async (lab: Lab) => (await lab.journal()).filter(({ event }) => event === 'checkout-changed');

test("without a sandbox, a change in the owner's checkout is an alert, and is in the report even if it was undone", async () => {
  const { open, opened } = gate();
  const lab = await openLab({ ...workers({ a: () => opened.then(() => finish('a')) }), timings: { tick: '2s' } });
  commitProject(lab, { '.gitignore': '.env\n*.log\n', '.env': 'A=1', edited: 'committed' });
  lab.write('edited', 'before the night');
  lab.write('untouched', 'before the night');
  await lab.swarm('- [ ] a', ...SMALL);
  lab.write('ignored.log', '');
  lab.write('new/file', '');
  await lab.journalled('checkout-changed');
  rmSync(join(lab.repo, 'new'), { recursive: true });
  lab.git('commit', '--quiet', '--allow-empty', '-m', 'At night');
  lab.write('edited', 'at night');
  lab.write('.env', 'A=22');
  open();

  const { status, report } = await ending(lab);
  const [, named = ''] = /at work: (.*)\. .*cannot tell who/.exec(report.attention[0]) ?? [];
  expect([status, named.split(', ').sort()]).toEqual([0, ['.env', 'HEAD', 'edited', 'new/file']]);
  expect((await changes(lab)).filter(({ alert }) => alert)).toHaveLength(1);
});
