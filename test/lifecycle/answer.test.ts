import { expect, test } from 'vitest';
import { LINES } from '../support/awkward-commands.ts';
import { eventually } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';

/** Runs a script as the generic agent "api". `answer` looks at the pane itself, so there is no watchdog. */
async function openAsking(script: string) {
  const lab = await openQuickLab();
  await lab.ok('watchdog', 'stop');
  await lab.spawn('api', '--provider', 'generic', '--', lab.write('asks', script, 0o755));
  const asks = (question: string) =>
    eventually(async () => expect((await lab.status('api')).dialog?.text).toContain(question));
  return { lab, asks };
}

test('an answer that the program ignores is not reported as given', { tags: 'long' }, async () => {
  const { lab, asks } = await openAsking(
    "#!/bin/sh\nstty -echo\nprintf 'Go on?\\n❯ 1. Yes\\n  2. No\\n'\nexec sleep 600\n",
  );
  await asks('Go on?');

  expect(await lab.run('answer', 'api', 'Yes')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('still shows the dialog'),
  });
});

test('of two answers at once only one is pressed, so the next dialog stays unanswered', { tags: 'long' }, async () => {
  const ask = (n: number) =>
    `printf '\\033[2J\\033[HRun ${n}?\\n❯ 1. Yes\\n  2. No\\n'; read -r x; echo ${n} >> approved`;
  // Its next question is slow to show, so the first one is still on the screen after it has been answered.
  const { lab, asks } = await openAsking(`#!/bin/sh\nstty -echo\n${ask(1)}\nsleep 1\n${ask(2)}\nexec sleep 600\n`);
  await asks('Run 1?');

  expect(await lab.run('answer', 'api', 'Yes', '--dialog', '')).toMatchObject({ status: 2 });
  const answers = await Promise.all([1, 2].map(() => lab.apart.run('answer', 'api', 'Yes', '--dialog', 'Run 1')));
  expect(answers.map(({ status }) => status).sort()).toEqual([0, 3]);
  await asks('Run 2?');
  expect(lab.read('approved')).toBe('1\n');
});

test('an answer follows `wait`, and reaches only the dialog that was shown, however alike the next is', async () => {
  const tall = `cat >> ran <<'E'\n${LINES}E`;
  const [five, six] = [5, 6].map((seconds) => `echo "in 30 seconds (${seconds}s)" \\\n\t  >> ran`);
  const commands = [five, five, six, tall];
  const lab = await openQuickLab({
    script: () => (commands.length > 0 ? { kind: 'run', command: commands.shift() } : { kind: 'say', text: 'Done.' }),
  });
  const shown = async () => {
    await lab.ok('wait', 'api', '--for', 'blocked');
    return (await lab.status('api')).dialog;
  };
  await lab.spawn('api', '--permissions', 'ask', '--prompt', 'Go on');
  const first = await shown();
  expect(first.text).toBe(`Run this command?\n${five}`);
  await lab.ok('send', 'api', 'Again');
  lab.tmux('send-keys', '-t', '=api:', 'Escape');
  await eventually(() => expect(commands).toHaveLength(2));
  const again = await shown();
  expect(await lab.run('answer', 'api', '1', '--id', first.id)).toMatchObject({ status: 3 });
  await lab.ok('answer', 'api', '1', '--id', again.id);

  await lab.apart.ok('wait', 'api', '--for', 'blocked');
  expect(await lab.run('answer', 'api', '1', '--dialog', five)).toMatchObject({ status: 3 });
  await lab.ok('answer', 'api', '1', '--dialog', six);
  expect((await shown()).text).toContain(tall);
  expect((await lab.run('peek', 'api')).stderr).toContain('|   line 70\n');
  await lab.ok('answer', 'api', 'Yes');
  await eventually(() => expect(lab.read('ran')).toBe(`in 30 seconds (5s)\nin 30 seconds (6s)\n${LINES}`));
});

test('text is typed at a plain prompt, and Enter is held back from one that acts on a single key', async () => {
  const steps = ['read -rsp "Password: " a', 'read -rn1 -p "Go on? [y/n] " b', 'read -rp "Wipe? [Y/n] " c'];
  const { lab, asks } = await openAsking(`#!/bin/bash\n${steps.join('; echo\n')}\necho "$a $b $c" > got; sleep 600\n`);
  for (const [question, text] of Object.entries({ Password: 'open sesame', 'Go on?': 'y', 'Wipe?': 'n' })) {
    await asks(question);
    await lab.ok('answer', 'api', '--text', text);
  }
  await eventually(() => expect(lab.read('got')).toBe('open sesame y n\n'));
  expect(JSON.stringify(await lab.journal())).not.toContain('sesame');
});
