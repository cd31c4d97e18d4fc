import { expect, onTestFinished, test, vi } from 'vitest';
import { defaultSpec } from '../../src/agents/launch/spec.ts';
import { RIGHTS } from '../../src/agents/rights.ts';
import { addAgent } from '../../src/agents/state.ts';
import { closeStore } from '../../src/cli/context.ts';
import { buildProgram } from '../../src/cli/program.ts';
import { invocationOf } from '../../src/mcp/tool.ts';
import { TOOLS } from '../../src/mcp/tools.ts';
import { getAgent } from '../../src/store/agents.ts';
import { getTask } from '../../src/store/tasks.ts';
import { findTeam } from '../../src/store/teams.ts';
import { openShell, SCRIPTED } from '../lifecycle/helpers.ts';
import { eventually } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { storeTeam } from '../support/stored-team.ts';

const list = (text) => text.split(/,\s+/);
const ANYWHERE = list('status, wait, hook, mcp, swarm status, swarm wait');
const LOOK =
  list(`peek, explain, log, report, usage, hosts, doctor, completion, demo, drill, watchdog status, watchdog run,
  swarm detect-verify-cmd`);
const REACH = list('send, inbox, subagent get, subagent active, subagent check');
const READ_TEAM = list('swarm inbox, task list, task show, task diff');
const OWN = list('subagent spawn, subagent update, subagent extend, subagent fence, subagent watch');
const PLAN = list('task block, task add');
const WORK = list('task sync, task done');
const JUDGE = list('task seal, task retry, task skip, task edit, task remove');
const REVIEW = list('task list, task show, task diff, task review');
const DIRECT = list('swarm finalize, swarm shutdown, hold');
const FREE = [...ANYWHERE, ...LOOK, ...REACH];
const OUTSIDER = [...FREE, ...READ_TEAM, 'swarm create'];

/** What each caller may run, when the team is "t" and the agent is "t-agent-1". */
const ALLOWED = {
  't-agent-1': [...FREE, ...READ_TEAM, ...PLAN, ...WORK, ...OWN],
  't-agent-2': [...FREE, ...READ_TEAM, ...PLAN, ...WORK],
  't-agent-2 in a sandbox': [...ANYWHERE, ...REACH, ...READ_TEAM, ...PLAN, ...WORK],
  't-leader': [...FREE, ...READ_TEAM, ...PLAN, ...JUDGE, ...DIRECT],
  't-leader in a sandbox': [...ANYWHERE, ...REACH, ...READ_TEAM, ...PLAN, ...JUDGE],
  't-reviewer': [...ANYWHERE, ...LOOK, ...REVIEW],
  't-reviewer in a sandbox': [...ANYWHERE, ...REVIEW],
  'u-leader': FREE,
  'u-leader in a sandbox': ANYWHERE,
  maker: [...OUTSIDER, ...PLAN, ...JUDGE, ...DIRECT, 'swarm join', 'swarm attach-watchdog'],
  stranger: OUTSIDER,
  'stranger in a sandbox': ANYWHERE,
  gone: [...ANYWHERE, ...LOOK],
};

async function openTeams() {
  const lab = await openQuickLab();
  const others = [['maker'], ['stranger'], ['t-leader', 't', 0], ['t-reviewer', 't', -1], ['u-leader', 'u', 0]];
  const add = (name, team = null, slot = null) =>
    addAgent(
      lab.db,
      {
        name,
        team,
        slot,
        host: lab.home.host,
        provider: 'scripted',
        spec: defaultSpec(lab.repo, {}),
        socket: lab.env.DROVER_TMUX_SOCKET,
        conversation: null,
      },
      { event: 'spawn', text: name },
      { state: 'idle', pending: null, operator: null },
    );
  for (const each of others) await add(...each);
  const stored = await storeTeam(lab, { creator: 'maker' });
  for (const [name, value] of Object.entries(lab.env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  onTestFinished(closeStore);
  return { lab, ...stored };
}

const reached = new Error('the command would run');

/** The program for these words, which stops just before the command would act. */
const haltingProgram = async (words) => (await buildProgram(words)).hook('preAction', () => Promise.reject(reached));

/** Parses the words as drover does. Returns the refusal, if any. */
async function refusalOf(caller, words, program = haltingProgram(words)) {
  vi.stubEnv('DROVER_AGENT', caller.split(' ')[0]);
  vi.stubEnv('DROVER_CONFINED', caller.endsWith('sandbox') ? '1' : '');
  const error = await (await program).parseAsync(words, { from: 'user' }).catch((thrown) => thrown);
  if (error === reached) return null;
  expect(error, `${caller}: ${words.join(' ')}`).toMatchObject({ kind: 'refused' });
  return error.message;
}

/** Every command that does something, with words that aim it at the team "t" and the agent "t-agent-1". */
function everyCommand(parent, path = []) {
  return parent.commands.flatMap((command) => {
    const words = [...path, command.name()];
    const operands = command.registeredArguments.map(
      (each) => each.argChoices?.[0] ?? { team: 't', name: 't-agent-1' }[each.name()] ?? '1',
    );
    const flags = command.options.flatMap(({ long, mandatory, argChoices }) => {
      const value = { '--team': 't', '--parent': 't-agent-1' }[long] ?? (mandatory && (argChoices?.[0] ?? '1'));
      return value ? [long, value] : [];
    });
    const acts = command.commands.length === 0 || command.name() === 'hosts';
    return [...(acts ? [[words.join(' '), [...words, ...operands, ...flags]]] : []), ...everyCommand(command, words)];
  });
}

test('each kind of agent may run only the commands that are meant for it, and a person may run all', async () => {
  await openTeams();
  const commands = everyCommand(await buildProgram('all'));
  const names = commands.map(([name]) => name);
  expect(names).toEqual(expect.arrayContaining(['stop', 'swarm kill-watchdog', 'hosts forget']));
  expect(Object.keys(RIGHTS).filter((name) => !names.includes(name))).toEqual(['watchdog']);
  expect(TOOLS.map((tool) => invocationOf(tool, {}).command).filter((name) => !RIGHTS[name])).toEqual([]);

  const programs = new Map(commands.map(([name, words]) => [name, haltingProgram(words)]));
  for (const [caller, allowed] of Object.entries({ ...ALLOWED, '': names })) {
    const ran = [];
    for (const [name, words] of commands)
      if ((await refusalOf(caller, words, programs.get(name))) === null) ran.push(name);
    expect(ran.sort(), caller).toEqual([...allowed].sort());
  }
});

test('an agent gives no flag that grants, forces or pushes, and holds no more than its own team', async () => {
  await openTeams();
  const create = (flags) => `swarm create --plan p ${flags}`;
  const grants = list(`--allow rm, --allow-read /, --allow-write /, --allow-env A, --allow-socket docker, --trust,
    --auto-pr, --follow-pr, --liveness-cmd x, --hosts b, --no-watchdog`);
  const refused = [
    ...grants.map(create),
    ...list(`swarm shutdown t --force, swarm attach-watchdog t --auto-pr, swarm attach-watchdog t --verify-cmd x,
      swarm attach-watchdog t --follow-pr,
      subagent spawn --name a --task b --force, watchdog run --service`),
  ];
  for (const line of refused)
    expect(await refusalOf('maker', line.split(' ')), line).toMatch(/^--[\w-]+ is for a person/);
  expect(await refusalOf('maker', ['hold'])).toBe('agent "maker" may not run "hold".');
  expect(await refusalOf('maker', create('--agents 3 --no-leader --verify-cmd make').split(' '))).toBeNull();
});

test("an agent cannot undo a person's decision, nor inherit a team with its creator's name", async () => {
  const { lab, task } = await openTeams();
  for (const id of ['1', '2', '3']) await task(id, { status: 'open' });
  const as = (name, ...words) => lab.drover(words, { env: { DROVER_AGENT: name } });
  await lab.ok('task', 'skip', '1');
  await lab.ok('task', 'block', '2', '--reason', 'Not tonight');
  expect(await refusalOf('t-leader', ['task', 'retry', '1'])).toContain('a person set task 1 aside');
  expect(await refusalOf('maker', ['task', 'skip', '2'])).toContain('a person set task 2 aside');
  await lab.ok('task', 'retry', '2');
  expect(await as('maker', 'task', 'skip', '2', '--reason', 'Not needed')).toMatchObject({ status: 0 });
  expect(await getTask(lab.db, 't', '2')).toMatchObject({ status: 'skipped', reason: 'skipped by maker: Not needed' });
  expect(await refusalOf('t-leader', ['task', 'retry', '2'])).toBeNull();

  await lab.ok('swarm', 'kill-watchdog', 't');
  expect(await refusalOf('maker', ['swarm', 'attach-watchdog', 't'])).toContain('a person turned');
  await lab.db.updateTable('agents').set({ createdAt: Date.now() }).where('name', '=', 'maker').execute();
  expect(await refusalOf('maker', ['task', 'skip', '3'])).toContain('may not run');
});

test('an agent is known by its process, even when adopted or posing, and may create only a sandboxed team', {
  tags: 'long',
}, async () => {
  const lab = await openQuickLab({ config: { swarm: { permissions: 'all' } } });
  const shell = await openShell(lab, 'work');
  shell.type(`${SCRIPTED} -- 'SAY:up now'`);
  await Promise.all([shell.shows('● up now'), lab.spawn('other', '--permissions', 'all')]);
  await lab.ok('adopt', 'work', '--name', 'adopted');
  const drover = `${lab.home.dir}/bin/drover`;
  const create = `${drover} swarm create --goal x --name t --provider scripted --isolation worktree`;
  const statuses = async (name, ...commands) => {
    const script = lab.write(`../${name}.sh`, commands.map((each) => `${each} >/dev/null 2>&1; printf $?`).join('\n'));
    await lab.ok('send', name, `RUN:sh ${script} >${name}.tmp; mv ${name}.tmp ${name}.out`);
    const running = async () => (await getAgent(lab.db, name)).wanted === 'running';
    return eventually(async () => ((await running()) ? lab.read(`${name}.out`) : 'stopped by another agent'));
  };

  const outcomes = await Promise.all([
    statuses(
      'adopted',
      `${drover} stop other`,
      `${drover} send other hello`,
      create,
      `${create} --permissions sandbox -- -x`,
    ),
    statuses(
      'other',
      'env -u DROVER_AGENT drover stop adopted',
      'DROVER_AGENT=adopted drover send adopted hello',
      'DROVER_CONFINED=1 DROVER_AGENT=adopted drover send adopted posing',
      'echo posing | DROVER_CONFINED=1 DROVER_AGENT=adopted drover --sandbox-report alert',
    ),
  ]);
  expect(outcomes).toEqual(['3033', '3030']);
  expect((await lab.journalled('sandbox')).agent).toBe('other');
  expect((await lab.json('inbox', 'other')).find(({ text }) => text === 'hello').from).toBe('adopted');
  expect((await lab.json('inbox', 'adopted')).find(({ text }) => text === 'hello').from).toBe('other');
  for (const name of ['other', 'adopted']) expect((await getAgent(lab.db, name)).wanted).toBe('running');
  expect(await findTeam(lab.db, 't')).toBeNull();
});
