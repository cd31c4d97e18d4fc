import { expect, test } from 'vitest';
import { openLab } from '../support/lab.ts';

test('an answer that the program ignores is not reported as given', async () => {
  const lab = await openLab();
  const deaf = lab.write(
    'deaf',
    "#!/bin/sh\nstty -echo\nprintf 'Go on?\\n❯ 1. Yes\\n  2. No\\n'\nexec sleep 600\n",
    0o755,
  );
  await lab.ok('spawn', 'api', '--provider', 'generic', '--detach', '--', deaf);
  await lab.reaches('api', 'blocked');

  expect(await lab.run('answer', 'api', 'Yes')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('still shows the dialog'),
  });
});

test('of two answers at once only one is pressed, so the next dialog stays unanswered', async () => {
  const lab = await openLab();
  const ask = (n: number) =>
    `printf '\\033[2J\\033[HRun ${n}?\\n❯ 1. Yes\\n  2. No\\n'; read -r x; echo ${n} >> approved`;
  // Its next question is slow to show, so the first one is still on the screen after it has been answered.
  const program = lab.write('asks', `#!/bin/sh\nstty -echo\n${ask(1)}\nsleep 1\n${ask(2)}\nexec sleep 600\n`, 0o755);
  await lab.ok('spawn', 'api', '--provider', 'generic', '--detach', '--', program);
  await lab.reaches('api', 'blocked');

  expect(await lab.run('answer', 'api', 'Yes', '--dialog', '')).toMatchObject({ status: 2 });
  const answers = await Promise.all([1, 2].map(() => lab.run('answer', 'api', 'Yes', '--dialog', 'Run 1')));
  expect(answers.map(({ status }) => status).sort()).toEqual([0, 3]);
  expect(await lab.screen('api')).toContain('Run 2?');
  expect(lab.read('approved')).toBe('1\n');
});
