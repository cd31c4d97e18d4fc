import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ENTRY } from '../../src/system/shim.ts';
import { scriptedProviderConfig } from '../../src/testkit/scripted-agent/declaration.ts';
import { openLab } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';

test('a misread state fails the drill and is saved as a fixture, and the other steps still run', {
  tags: 'rare',
}, async () => {
  // As if a new version had changed the mark in front of an error.
  const declared = JSON.stringify(scriptedProviderConfig(join(dirname(ENTRY), 'scripted-agent.js')));
  const scripted = JSON.parse(declared.replace('"^✗ "', '"^✘ "'));
  const lab = await openLab({ config: { providers: { scripted } } });

  const { status, stdout } = await lab.run('drill', 'scripted', '--patience', '4s');

  expect(status).toBe(1);
  expect(stdout).toMatch(/^error +wrong +idle +empty-composer +read as idle/m);
  const right = [...stdout.matchAll(/^(\w+) +right /gm)].map(([, step]) => step);
  expect(right).toEqual(['ready', 'message', 'draft', 'work', 'dialog', 'kill', 'resume', 'cap']);
  const saved = join(lab.home.dir, 'drill/scripted/errored--drill-error--160x48');
  expect(stdout).toContain(`--screen ${saved}.ansi`);
  expect(JSON.parse(readFileSync(`${saved}.json`, 'utf8'))).toMatchObject({ accept: ['errored'], cols: 160 });
  expect(await lab.json('explain', '--provider', 'scripted', '--screen', `${saved}.ansi`)).toMatchObject({
    state: 'idle',
  });
  expect((await lab.json('status')).agents).toEqual([]);
});

test('a program that cannot be drilled is refused with the reason', async () => {
  const lab = await openQuickLab({ config: { providers: { codex: { program: '/no/such/codex' } } } });
  expect(await lab.run('drill', 'antigravity')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('cannot run on the scripted model'),
  });
  expect(await lab.run('drill', 'codex')).toMatchObject({
    status: 127,
    stderr: expect.stringContaining('/no/such/codex'),
  });
});
