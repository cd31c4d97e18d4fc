import { expect, test } from 'vitest';
import { defaultSpec } from '../../src/agents/launch/spec.ts';
import { addAgent } from '../../src/agents/state.ts';
import { readHerd } from '../../src/reports/herd.ts';
import { getTask, listTasks } from '../../src/store/tasks.ts';
import { getTeam, updateTeam } from '../../src/store/teams.ts';
import { leaderRole, planningBrief } from '../../src/swarm/tasks/prompts.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { stepTeam } from '../support/stored-team.ts';
import { ending, workers } from '../support/workers.ts';

/** A stored team with one worker and a leader. With `source`, it is still being planned. */
async function openTeam(source = undefined, ids = []) {
  const lab = await openQuickLab();
  const member = defaultSpec(lab.repo, { permissions: 'all' });
  const team = await stepTeam(lab, ids, { workers: 1, member });
  const leader = { name: 't-leader', team: 't', slot: 0, host: lab.home.host, provider: 'scripted', spec: member };
  const row = { ...leader, socket: lab.env.DROVER_TMUX_SOCKET, conversation: null };
  await addAgent(lab.db, row, { event: 'spawn', text: '' }, { state: 'idle', pending: null, operator: null });
  await team.setWorkers({ wanted: 'running', state: 'idle' });
  if (source) await updateTeam(lab.db, 't', { source, sealed: false });
  /** The output if it went well, and otherwise the status and the error. */
  const runner =
    (env) =>
    async (line, ...more) => {
      const { status, stdout, stderr } = await lab.drover([...line.split(' '), ...more], { env });
      return status === 0 ? stdout + stderr : `${status}: ${stderr}`;
    };
  const [person, lead, worker] = [{}, { DROVER_AGENT: 't-leader' }, { DROVER_AGENT: 't-agent-1' }].map(runner);
  const plan = async () => (await listTasks(lab.db, 't')).map(({ id, after }) => [id, ...after].join(' '));
  return { ...team, person, lead, worker, plan, get: (id) => getTask(lab.db, 't', id) };
}

const ASKED = { kind: 'goal', goal: 'Greet', approval: 'planning' };

test('a plan waits for a person, and no agent can start it, change it or get round it', async () => {
  const { lab, ctx, person, lead, worker, plan, get, claim, attempts } = await openTeam(ASKED);
  await lead('task add Greet --id greet --verify true --description', 'Done when:\nTask 9: none');
  await lead('task add Wave --after greet');
  expect(await person('task approve --plan')).toMatch(/^3: .*still planning/);
  expect(await lead('task seal')).toContain('No work starts until a person approves it');
  expect(await person('task seal')).toContain('drover task approve --plan --team t');
  const alerts = (await lab.journal()).filter(({ alert }) => alert).map(({ text }) => text);
  expect(alerts).toEqual([expect.stringContaining('2 tasks, 1 with a check of its own')]);
  const card = (await readHerd(ctx)).needs.find(({ kind }) => kind === 'approval');
  expect(card).toMatchObject({ team: 't', command: 'drover task approve --plan --team t' });
  expect(await person('swarm wait t --timeout 1ms')).toMatch(/^4: Team t waits: .*its plan awaits a person's approval/);

  const changes = [
    'add More',
    'edit 2 --title x',
    'remove 2',
    'skip 2 --reason x',
    'block 2 --reason x',
    'retry 2 --note x',
  ];
  const others = [
    'task approve --plan',
    'task replan --note x',
    'send agent-1 Start',
    'swarm inbox t --broadcast --msg Go',
  ];
  for (const line of [...changes.map((each) => `task ${each}`), ...others])
    expect(await lead(line), line).toMatch(/^3: /);
  expect(await worker('task add More')).toMatch(/^3: .*a person is reading the plan/);
  await claim();
  expect([await plan(), await attempts()]).toEqual([['greet', '2 greet'], []]);
  expect(await person('task list --full')).toMatch(
    /Own check: true\n\n {4}Done when:\n {4}Task 9: none\n\nTask 2: Wave/,
  );

  await person('task edit 2 --verify false');
  await person('task replan --note', 'Add a bow');
  expect(await lead('task edit 2 --verify true')).toMatch(/^3: .*a person wrote or changed task 2/);
  expect(await lead('task remove greet')).toMatch(/^3: .*a person wrote or changed task 2/);
  await lead('task add Bow');
  expect(await person('task approve --plan')).toMatch(/^3: /);
  await lead('task seal');
  expect(await person('task approve --plan')).toMatch(/Task 3: Bow[\s\S]*That plan is approved/);
  expect(await getTeam(lab.db, 't')).toMatchObject({ sealed: true, source: { approval: 'given' } });

  expect(await lead('task edit greet --verify', '')).toMatch(/^3: .*only a person can change/);
  expect(await lead('task add Extra')).toMatch(/^4\n.*waits for a person/);
  expect(await lead('task retry 4')).toMatch(/^3: /);
  expect(await get('4')).toMatchObject({ status: 'blocked' });
  expect((await lab.journal()).at(-1)).toMatchObject({ alert: true, text: expect.stringContaining('task 4') });
  await person('task retry 4');
  expect(await get('4')).toMatchObject({ status: 'open', reason: null });
});

test('a leader is told to give checks only where it may', () => {
  const told = (verifyCommand) => {
    const team = { name: 't', source: ASKED, settings: { member: { permissions: 'edits' }, verifyCommand } };
    return [planningBrief(team, 'Greet'), leaderRole(team)].map((text) => text.includes('--verify "'));
  };
  expect([told('npm test'), told(null)]).toEqual([
    [true, true],
    [false, false],
  ]);
});

test('a description that was meant as a file or a check is warned of', async () => {
  const { person } = await openTeam(undefined, ['a']);
  expect(await person('task edit a --description notes/a.md')).toContain('give --description-file');
  expect(await person('task add b --description', 'Do it\nverify: `npm test`')).toContain('give --verify');
});

test('a leader mends its draft until it seals it', async () => {
  const { lead, worker, plan, get } = await openTeam({ kind: 'goal', goal: 'Greet' });
  for (const line of ['a --id a', 'b --id b --after a', 'c --id c --after b']) await lead(`task add ${line}`);
  await lead('task remove b');
  await lead('task edit c --verify true');
  expect(await lead('task edit c --changes-tests why')).toMatch(/^3: .*for a person/);
  expect(await worker('task edit c --title x')).toMatch(/^3: /);
  await lead('task seal');
  expect(await lead('task edit c --verify :')).toMatch(/^3: .*the plan is sealed/);
  expect([await plan(), (await get('c')).terms]).toEqual([['a', 'c a'], { verify: 'true' }]);
});

test('a person edits what no worker has, and a bad edit changes nothing', async () => {
  const { lab, person, plan, get, begin, park, task } = await openTeam(undefined, ['a', 'b']);
  await task('old', { status: 'done' });
  await person('task edit b --title New --after a --verify true --changes-tests why --description Text');
  await person('task edit b --verify', '');
  const edited = { title: 'New', description: 'Text', after: ['a'], terms: { changesTests: 'why' } };
  await begin();
  const refusals = {
    'edit b': /^2: .*say what to change/,
    'edit b --title x --after b': /^2: .*cycle: b → b/,
    'edit b --after nope': /^2: .*no task "nope"/,
    'edit b --title=': /^2: .*needs a title/,
    'edit a --title x': /^3: .*a worker has task a/,
    'edit old --title x': /^3: .*is done/,
    'remove a': /^3: .*a worker has task a/,
    'add x --id b': /^2: .*a task "b" already/,
    'add x --id a,b': /^2: .*not one word/,
    'add x --id base-1a2b3c4': /^2: .*drover adds itself/,
  };
  for (const [line, why] of Object.entries(refusals)) expect(await person(`task ${line}`), line).toMatch(why);
  expect(await get('b')).toEqual(expect.objectContaining(edited));

  await park('a');
  expect(await person('task edit a --after b')).toMatch(/^2: .*cycle: a → b → a/);
  expect(await person('task edit a --title Again')).toContain('drover task retry a');
  expect(await person('task remove a')).toMatch(/^3: .*has been worked on/);
  await person('task edit b --after', '');
  expect(await plan()).toEqual(['a', 'b', 'old']);

  await updateTeam(lab.db, 't', { source: { kind: 'epic', epic: 'e', dir: '', swarm: null, trouble: null } });
  for (const line of ['edit b --title x', 'remove b', 'add x --id x'])
    expect(await person(`task ${line}`)).toMatch(/^[23]: .*bd /);
  await person('task edit b --verify true');
  expect((await get('b')).terms.verify).toBe('true');
});

test('a description comes from a file or from standard input', async () => {
  const { lab, person, get } = await openTeam();
  await person('task add a --description-file', lab.write('a.md', '\ufeffOne\r\ntwo\r\n'));
  await lab.apart.drover(['task', 'add', 'b', '--description', '-'], { input: '\ufeffThree\r\nfour' });
  expect([(await get('1')).description, (await get('2')).description]).toEqual(['One\ntwo', 'Three\nfour']);
  const from = (text) => person('task edit 1 --description-file', lab.write('b.md', text));
  expect(await from('\n')).toMatch(/^2: .*is empty/);
  expect(await from('x'.repeat(100_001))).toMatch(/^2: .*at most 100 kB/);
  expect(await from('a\0b')).toMatch(/^2: .*not UTF-8/);
  expect(await person('task edit 1 --description-file none.md')).toMatch(/^2: .*no such file/);
});

test('a team with --approve-plan does the plan as the person left it', { tags: 'long' }, async () => {
  const { script, briefs } = workers({}, ({ text }) =>
    /Plan the work[\s\S]*acceptance criteria/.test(text)
      ? 'drover task add a --verify "test -f a" && drover task add b --after 1 && drover task seal'
      : undefined,
  );
  const lab = await openQuickLab({ script });
  const flags = '--name t --agents 1 --provider scripted --isolation worktree --permissions all --verify-cmd true';
  expect(await lab.run('swarm', 'create', '--plan', 'p.md', '--approve-plan')).toMatchObject({ status: 2 });
  await lab.ok('swarm', 'create', '--goal', 'Write a and b', '--approve-plan', ...flags.split(' '));
  await lab.journalled('plan-awaits-approval');
  expect((await lab.json('swarm', 'status', 't')).waiting).toContain('drover task approve --plan --team t');
  await lab.ok('task', 'edit', '2', '--title', 'c');
  expect(briefs).toEqual([]);
  await lab.ok('task', 'approve', '--plan');
  expect(await ending(lab)).toMatchObject({ status: 0 });
  expect(briefs).toEqual(['a', 'c']);
});
