import { expect, test } from 'vitest';
import { keywordScript } from '../../src/testkit/model/keywords.ts';
import type { ModelRequest, Reply, Script } from '../../src/testkit/model/script.ts';
import { eventually, type Lab, openLab } from '../support/lab.ts';

const PROMISE = 'The tests are still running. I will report back when they finish.';

/** How each program's model starts a background subagent. */
const STARTS = {
  claude: (description: string, prompt: string): Reply => ({
    kind: 'call',
    tool: 'Agent',
    input: { description, prompt, subagent_type: 'general-purpose', run_in_background: true },
  }),
  copilot: (description: string, prompt: string): Reply => ({
    kind: 'call',
    tool: 'task',
    input: { name: 'helper', description, prompt, agent_type: 'general-purpose', mode: 'background' },
  }),
  codex: (task_name: string, message: string): Reply => ({
    kind: 'call',
    tool: 'spawn_agent',
    input: { task_name, message, fork_turns: 'none' },
  }),
};

const said = ({ history, input }: ModelRequest): string => [...history.map(({ text }) => text), input].join('\n');
const isParent = (request: ModelRequest): boolean => said(request).includes('Delegate the work');

/** The parent takes its steps from `steps`, and runs no command. A subagent does what its prompt's keyword says. */
function delegating(steps: Reply[], subagent: Script = keywordScript): Script {
  return (request) =>
    isParent(request) ? (steps.shift() ?? { kind: 'say', text: 'I will wait.' }) : subagent(request);
}

function statesAre(lab: Lab, expected: Record<string, string>): Promise<void> {
  return eventually(async () => {
    const rows = await lab.db.selectFrom('subagents').selectAll().execute();
    expect(Object.fromEntries(rows.map(({ name, gen, status }) => [`${name} ${gen}`, status]))).toEqual(expected);
  });
}

const heard = (lab: Lab, text: string) => eventually(() => expect(lab.timesHeard(text)).toBe(1));
const mail = async (lab: Lab) =>
  (
    await lab.db
      .selectFrom('messages')
      .selectAll()
      .where('status', 'in', ['queued', 'unconfirmed', 'delivered'])
      .execute()
  )
    .filter(({ type }) => type === 'subagent')
    .map(({ text }) => text.split(' ', 3).join(' '));
/** How many of the parent's requests brought the text anew. A program may quote a hook's reason more than once. */
function timesTold(lab: Lab, text: string): number {
  const counts = lab.model.requests
    .filter(isParent)
    .map((each) => `${each.system}${said(each)}`.split(text).length - 1);
  return counts.filter((count, index) => count > (counts[index - 1] ?? 0)).length;
}

test('Claude: a hung subagent wakes its idle parent, a finished one raises nothing, and attempts run out', async () => {
  const start = STARTS.claude;
  const steps = [start('Survey the code', 'HANG'), start('Count the files', 'SAY:There are three.')];
  const lab = await openLab({
    providers: ['claude'],
    script: delegating(steps),
    config: { subagents: { stale: '6s' } },
  });
  await lab.spawn('api', '--prompt', 'Delegate the work, please.');

  await heard(lab, 'AGENT_STALE survey-the-code gen=1');
  await statesAre(lab, { 'survey-the-code 1': 'running', 'count-the-files 1': 'done' });
  expect(await mail(lab)).toEqual(['AGENT_STALE survey-the-code gen=1']);
  expect(await lab.ok('status')).toMatch(/^api .*\n└ survey-the-code +gen 1 +stale/m);

  await lab.reaches('api', 'idle');
  steps.push(start('Survey the code', 'HANG'));
  await lab.ok('send', 'api', 'Try once more.');
  await heard(lab, 'AGENT_UNFENCED survey-the-code gen=1');
  await lab.reaches('api', 'idle');
  await lab.kill('api');
  await heard(lab, 'AGENT_INTERRUPTED survey-the-code gen=2');
  await lab.reaches('api', 'idle', 2);

  steps.push(start('Survey the code', 'HANG'));
  await lab.ok('send', 'api', 'And again.');
  await eventually(() => expect(lab.model.requests.at(-1)?.toolResult).toMatch(/What died.*lost when its parent/s));
  await statesAre(lab, {
    'survey-the-code 1': 'fenced',
    'survey-the-code 2': 'interrupted',
    'count-the-files 1': 'done',
  });
});

test.each(['claude', 'copilot'] as const)(
  '%s: a false hand-back is sent back exactly once, and the parent is told once',
  async (provider) => {
    const steps = [STARTS[provider]('Run the tests', 'Test it.')];
    const script = delegating(steps, () => ({ kind: 'say', text: PROMISE }));
    const lab = await openLab({ providers: [provider], script });
    await lab.spawn('api', '--prompt', 'Delegate the work, please.');

    await statesAre(lab, { 'run-the-tests 1': 'failed' });
    await eventually(() => expect(timesTold(lab, 'HANDBACK_INCOMPLETE')).toBe(1));
    await lab.ok('send', 'api', 'Anything else?', '--wait', '60s');
    await heard(lab, 'Anything else?');
    await lab.reaches('api', 'idle');
    const turns = lab.model.requests.filter((request) => !isParent(request));
    expect(turns.map(({ system, input }) => `${system}${input}`.includes('promises more work'))).toEqual([false, true]);
    expect([timesTold(lab, 'HANDBACK_INCOMPLETE'), await mail(lab)]).toEqual([1, []]);
  },
);

test.each(['copilot', 'codex'] as const)('%s: a hung subagent wakes its idle parent', async (provider) => {
  const script = delegating([STARTS[provider]('survey', 'HANG')], () => ({ kind: 'hang' }));
  const lab = await openLab({ providers: [provider], script, config: { subagents: { stale: '2s' } } });
  await lab.spawn('api', '--prompt', 'Delegate the work, please.');
  await heard(lab, 'AGENT_STALE survey gen=1');
  await statesAre(lab, { 'survey 1': 'running' });
});

test('codex: a subagent of an older model, which has other tools, is tracked too', async () => {
  const script = delegating([{ kind: 'call', tool: 'spawn_agent', input: { message: 'Count the files\nSAY:Three.' } }]);
  const lab = await openLab({ providers: ['codex'], script });
  await lab.spawn('api', '--model', 'gpt-5', '--prompt', 'Delegate the work, please.');
  await statesAre(lab, { 'count-the-files 1': 'done' });
});
