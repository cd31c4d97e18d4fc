import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { SKILLS } from '../../src/setup/skills-text.ts';
import { DROVER, openTerminal } from '../lifecycle/helpers.ts';
import { eventually } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';

const INSTALL = ['skills', 'install', '--provider', 'claude'];

async function openHome() {
  const lab = await openQuickLab();
  const path = (name: string) => join(lab.env.HOME ?? '', '.claude', name);
  return { lab, path, read: (name: string) => readFileSync(path(name), 'utf8') };
}

test('install shows its plan, keeps the settings, can be run twice and can be undone', async () => {
  const { lab, path, read } = await openHome();
  const own = { hooks: [{ type: 'command', command: 'say done' }] };
  const settings = `{\n\t"model": "opus",\n\t"hooks": {"Stop": [${JSON.stringify(own)}]}\n}`;
  lab.write(path('keep'), '');
  symlinkSync(lab.write('../dotfiles/settings.json', settings, 0o640), path('settings.json'));

  expect(await lab.ok(...INSTALL, '--hooks', '--dry-run')).toMatch(/create .*swarm-create.*\+ hooks\.SubagentStop/s);
  expect([existsSync(path('skills')), read('settings.json')]).toEqual([false, settings]);

  await lab.apart.ok(...INSTALL, '--hooks');
  expect(readdirSync(path('skills'))).toHaveLength(7);
  expect(parse(read('skills/swarm-create/SKILL.md').split('---\n')[1] ?? '')).toMatchObject({ name: 'swarm-create' });
  expect(JSON.parse(read('settings.json'))).toMatchObject({ model: 'opus', hooks: { Stop: [own, {}] } });
  expect([lstatSync(path('settings.json')).isSymbolicLink(), statSync(path('settings.json')).mode & 0o777]).toEqual([
    true,
    0o640,
  ]);
  const again = await lab.json(...INSTALL, '--hooks');
  expect(again.changes.map(({ action }: { action: string }) => action)).toEqual(Array(8).fill('unchanged'));

  await lab.ok('skills', 'uninstall');
  expect([readdirSync(path('skills')), read('settings.json')]).toEqual([[], settings]);
});

test("the user's own skills and later settings survive both ways", async () => {
  const { lab, path, read } = await openHome();
  lab.write(path('skills/swarm-create/SKILL.md'), 'mine');
  expect((await lab.run(...INSTALL)).status).toBe(3);
  expect([read('skills/swarm-create/SKILL.md'), existsSync(path('settings.json'))]).toEqual(['mine', false]);

  await lab.ok(...INSTALL, '--force', '--hooks');
  const edited = read('skills/swarm-join/SKILL.md').replace('worker', 'hand');
  lab.write(path('skills/swarm-join/SKILL.md'), edited);
  lab.write(path('settings.json'), JSON.stringify({ ...JSON.parse(read('settings.json')), theme: 'dark' }));
  await lab.ok('skills', 'uninstall');
  expect([read('skills/swarm-create/SKILL.md'), read('skills/swarm-join/SKILL.md')]).toEqual(['mine', edited]);
  expect(JSON.parse(read('settings.json'))).toEqual({ theme: 'dark' });
});

test('settings that cannot be read stop the install before it changes anything', async () => {
  const { lab, path, read } = await openHome();
  lab.write(path('settings.json'), '{"model": "opus",}');
  expect(await lab.run(...INSTALL, '--hooks')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('not valid JSON'),
  });
  expect([existsSync(path('skills')), read('settings.json')]).toEqual([false, '{"model": "opus",}']);
});

test.each(['settings.json', 'skills/swarm-join/SKILL.md'])(
  'a broken link at %s stops the install, and stays',
  async (file) => {
    const { lab, path } = await openHome();
    lab.write(path('skills/swarm-join/keep'), '');
    symlinkSync('unmounted/file', path(file));
    expect(await lab.run(...INSTALL, '--hooks')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('is a link to unmounted/file, which does not exist'),
    });
    expect([readlinkSync(path(file)), readdirSync(path('skills'))]).toEqual(['unmounted/file', ['swarm-join']]);
  },
);

test('every command and flag that a skill spells out exists', async () => {
  const lab = await openQuickLab();
  const text = SKILLS.map((skill) => skill.body({ arguments: '', sessionId: '' })).join('\n');
  const flags = new Map<string, string[]>();
  for (const [, verb = '', rest = ''] of text.matchAll(/`drover ((?:swarm|subagent|watchdog) [\w-]+)([^`]*)`/g)) {
    flags.set(verb, [...(flags.get(verb) ?? []), ...(rest.match(/--[\w-]+/g) ?? [])]);
  }
  expect(flags.size).toBeGreaterThan(10);
  for (const [verb, used] of flags) {
    const help = await lab.ok(...verb.split(' '), '--help');
    for (const word of [`Usage: drover ${verb}`, ...used]) expect(help).toContain(word);
  }
});

test('a setting that is saved while the installer waits for a yes is kept', async () => {
  const { lab, path, read } = await openHome();
  lab.write(path('settings.json'), '{}');
  const terminal = await openTerminal(lab);
  terminal.type(`${DROVER} ${INSTALL.join(' ')} --hooks`);
  await terminal.shows('Make these changes?');
  lab.write(path('settings.json'), '{"model": "opus"}');
  terminal.keys('y');
  await eventually(() => expect(read('settings.json')).toContain('SubagentStop'));
  expect(JSON.parse(read('settings.json')).model).toBe('opus');
});
