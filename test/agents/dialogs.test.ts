import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Reply } from '../../src/testkit/model/script.ts';
import { HEREDOC, LINES } from '../support/awkward-commands.ts';
import { eventually, openLab } from '../support/lab.ts';

const SKIP_ASKING = {
  claude: '--dangerously-skip-permissions',
  codex: '--dangerously-bypass-approvals-and-sandbox',
  copilot: '--allow-all',
  grok: '--always-approve',
  gemini: '--yolo',
  opencode: '--auto',
};

const options = ['Red', 'Blue'].map((label) => ({ label, description: 'A colour' }));
const question = { question: 'Which colour?', header: 'Colour', options };
const colour = { type: 'string', title: 'Colour', enum: ['Red', 'Blue'] };
/** Codex asks questions only in its plan mode. */
const QUESTIONS = {
  claude: ['AskUserQuestion', { questions: [{ ...question, multiSelect: false }] }],
  copilot: ['ask_user', { message: 'Which colour?', requestedSchema: { properties: { colour } } }],
  grok: ['ask_user_question', { questions: [question] }],
  gemini: ['ask_user', { questions: [{ ...question, type: 'choice' }] }],
  opencode: ['question', { questions: [question] }],
};

test.each(Object.keys(SKIP_ASKING))('%s runs exactly what was shown and approved', async (provider) => {
  const replies: Reply[] = [];
  const lab = await openLab({
    providers: [provider],
    script: ({ tools }) => (tools.length > 0 && replies.shift()) || { kind: 'say', text: 'Done.' },
  });
  const run = (command: string): Reply => ({ kind: 'run', command, escalate: provider === 'codex' });
  const next = async (...steps: Reply[]) => {
    replies.push(...steps);
    if (steps.length > 0) await lab.ok('send', 'a', 'Go on');
    await lab.ok('wait', 'a', '--for', 'blocked', '--timeout', '60s');
  };
  const shown = async () => (await lab.status('a')).dialog;
  const numberOf = ({ choices }, label: RegExp) => String(choices.findIndex((each) => label.test(each)) + 1);
  const yes = /^(Yes(, proceed.*)?|Allow once)$/;

  // As root, Claude Code skips its permissions only with this.
  lab.env.IS_SANDBOX = '1';
  await lab.spawn('a', '--trust', '--permissions', 'all', '--prompt', 'Say hello', '--', SKIP_ASKING[provider]);
  await eventually(async () => expect(await lab.screen('a')).toContain('Done.'));
  await lab.ok('wait', 'a', '--for', 'idle');
  await lab.ok('stop', 'a');
  await lab.spawn('a', '--permissions', 'ask', '--allow', 'touch');

  const command = `node -e '\nif (1)\n\tfs.appendFileSync("ran",  "in 30 seconds (5s)")\n\n'`;
  // Copilot is told to ask again, which must leave --allow in force.
  await next(...(provider === 'copilot' ? [run('touch allowed')] : []), run(command));
  const dismissed = await shown();
  expect(dismissed.text).toContain(command);
  lab.tmux('send-keys', '-t', '=a:', provider === 'grok' ? 'C-c' : 'Escape');
  await lab.reaches('a', 'idle');
  await next(run(command), run(HEREDOC));
  const label = numberOf(dismissed, yes);
  expect(await lab.run('answer', 'a', label, '--id', dismissed.id)).toMatchObject({ status: 3 });
  await lab.ok('answer', 'a', label, '--dialog', command);

  await next();
  const tall = await shown();
  expect(tall.text).toContain(HEREDOC);
  await lab.ok('answer', 'a', numberOf(tall, yes), '--id', tall.id);
  await lab.ok('wait', 'a', '--for', 'idle');
  expect([lab.read('ran'), lab.read('tall.txt')]).toEqual(['in 30 seconds (5s)', LINES]);

  const heard = (text: string) =>
    eventually(() =>
      expect(lab.model.requests.map(({ toolResult, input }) => toolResult + input).join()).toContain(text),
    );
  if (provider in QUESTIONS) {
    const [tool, input] = QUESTIONS[provider];
    await next({ kind: 'call', tool, input });
    await lab.ok('answer', 'a', '--text', '1 shade of green');
    await heard('1 shade of green');
    await lab.ok('wait', 'a', '--for', 'idle');
  }
  if (provider === 'copilot' || provider === 'grok') {
    await next(run(`node -e 'fs.mkdirSync("refused")'`));
    await lab.ok('answer', 'a', 'No', '--text', '1 use yarn');
    await heard('1 use yarn');
    expect(existsSync(join(lab.repo, 'refused'))).toBe(false);
  }
});

test("Claude Code's dialogs are answered straight after `wait`, beside its diff panel", async () => {
  const replies: Reply[] = [];
  const lab = await openLab({
    providers: ['claude'],
    script: ({ tools }) => (tools.length > 0 && replies.shift()) || { kind: 'say', text: 'Done.' },
  });
  const commands = [1, 2, 3, 4].map((round) => `node -e 'fs.appendFileSync("ran", "${round}")'`);
  replies.push(
    { kind: 'call', tool: 'Write', input: { file_path: join(lab.repo, 'notes.txt'), content: LINES } },
    ...commands.map((command): Reply => ({ kind: 'run', command })),
  );
  await lab.spawn('a', '--permissions', 'edits', '--prompt', 'Go on');
  for (const command of commands) {
    await lab.ok('wait', 'a', '--for', 'blocked', '--timeout', '60s');
    if (command === commands[2])
      await eventually(async () => expect(await lab.screen('a')).toMatch(/│\d files? changed/));
    await lab.ok('answer', 'a', '1', '--dialog', command);
  }
  await lab.ok('wait', 'a', '--for', 'idle');
  expect(lab.read('ran')).toBe('1234');
});

test("Claude Code's multi-select questions are ticked, typed into and submitted", async () => {
  const colours = { ...question, multiSelect: true };
  const replies: Reply[] = [[colours], [colours, { ...colours, question: 'And the roof?', header: 'Roof' }]].map(
    (questions) => ({ kind: 'call', tool: 'AskUserQuestion', input: { questions } }),
  );
  const lab = await openLab({
    providers: ['claude'],
    script: ({ tools }) => (tools.length > 0 && replies.shift()) || { kind: 'say', text: 'Done.' },
  });
  const answer = (...words: string[]) => lab.json('answer', 'a', ...words);
  const heard = (text: string) =>
    eventually(() => expect(lab.model.requests.map(({ toolResult }) => toolResult).join()).toContain(text));
  await lab.spawn('a', '--trust', '--prompt', 'Go on');
  await lab.ok('wait', 'a', '--for', 'blocked', '--timeout', '60s');
  expect(await lab.ok('status', 'a')).toContain('2. [ ] Blue — A colour');
  expect(await lab.ok('answer', 'a', '2')).toContain('Ticked "Blue". Nothing is sent');
  expect(await answer('Red')).toEqual({ name: 'a', choice: 'Red', ticked: true });
  expect(await answer('Red')).toEqual({ name: 'a', choice: 'Red', ticked: false });
  await answer('--text', 'a mistake');
  await answer('--text', '1 green');
  expect(await answer('Submit')).toEqual({ name: 'a', choice: 'Submit' });
  await heard('"Which colour?"="Blue, 1 green"');

  await lab.ok('wait', 'a', '--for', 'blocked');
  for (const words of [['--text', 'pink'], ['4'], ['Red'], ['Next'], ['Submit']]) await answer(...words);
  await heard('"Which colour?"="pink", "And the roof?"="Red"');
});

const colours = { type: 'array', title: 'Colours', items: { type: 'string', enum: ['Red', 'Blue'] } };
const form = { message: 'Which?', requestedSchema: { properties: { colours } } };
test.each([
  ['copilot', 'Submit', form, /Blue/],
  ['copilot', '--text=pink', form, /Blue.*pink/s],
  ['opencode', '--text=pink Next Submit', { questions: [{ ...question, multiple: true }] }, /Blue, pink/],
])("%s's boxes are ticked, and sent by %s", async (provider, ending, input, sent) => {
  const replies: Reply[] = [{ kind: 'call', tool: QUESTIONS[provider][0], input }];
  const lab = await openLab({
    providers: [provider],
    script: ({ tools }) => (tools.length > 0 && replies.shift()) || { kind: 'say', text: 'Done.' },
  });
  const answer = (...words: string[]) => lab.json('answer', 'a', ...words);
  const heard = () => lab.model.requests.map(({ toolResult }) => toolResult).join();
  await lab.spawn('a', '--trust', '--prompt', 'Go on');
  await lab.ok('wait', 'a', '--for', 'blocked', '--timeout', '60s');
  expect(await answer('Red')).toEqual({ name: 'a', choice: 'Red', ticked: true });
  expect(await answer('Blue')).toEqual({ name: 'a', choice: 'Blue', ticked: true });
  expect(await answer('Red')).toEqual({ name: 'a', choice: 'Red', ticked: false });
  for (const word of ending.split(' ')) await answer(word);
  await eventually(() => expect(heard()).toMatch(sent));
  expect(heard()).not.toContain('Red');
});
