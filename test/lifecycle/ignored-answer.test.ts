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
