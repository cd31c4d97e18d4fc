import { expect, test } from 'vitest';
import { onStage, stageParent } from '../../src/drill/stage.ts';
import { trySandbox } from '../../src/setup/rehearsal/sandbox.ts';
import { keywordScript } from '../../src/testkit/model/keywords.ts';

test('the rehearsal names just what a sandbox lets through', async () => {
  const steps = await onStage({ providers: [], script: keywordScript, parent: stageParent() }, (stage) =>
    trySandbox(stage, { read: [], write: [`${stage.repo}/.git`], env: ['REHEARSAL_SECRET_TOKEN'], sockets: [] }),
  );
  expect(steps).toMatchObject([
    { name: 'sandbox allows', status: 'ok' },
    { name: 'sandbox refuses', status: 'fail', detail: "it allowed: writing to git's folder, a secret variable" },
  ]);
});
