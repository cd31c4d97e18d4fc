import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { onStage } from '../../src/drill/stage.ts';
import { fitToSend } from '../../src/setup/rehearsal/bug-report.ts';
import { grantsOf, readTmuxOptions } from '../../src/setup/rehearsal/settings.ts';
import { loadConfig } from '../../src/system/config.ts';
import { writeWhole } from '../../src/system/files.ts';
import { findByVariable } from '../../src/system/processes.ts';
import { ENTRY } from '../../src/system/shim.ts';
import { keywordScript } from '../../src/testkit/model/keywords.ts';
import { eventually, openLab } from '../support/lab.ts';
import { scratch } from '../support/scratch.ts';

function stubHome() {
  const home = scratch();
  vi.stubEnv('HOME', home).stubEnv('XDG_CONFIG_HOME', '');
  onTestFinished(() => void vi.unstubAllEnvs());
  return home;
}

/** A user whose only agent program is a `grok` with that script, and the folder that the stages will be in. */
async function user(grok: string) {
  const absent = ['claude', 'codex', 'copilot', 'gemini', 'opencode', 'antigravity'].map((name) => [
    name,
    { program: '/no/such/program' },
  ]);
  const lab = await openLab({ config: { providers: Object.fromEntries(absent), swarm: { permissions: 'sandbox' } } });
  lab.write('../bin/grok', `#!/bin/sh\n[ "$1" = --version ] && exec echo 9.0.0\n${grok}\n`, 0o755);
  const stages = mkdtempSync('/var/tmp/drover-t-');
  onTestFinished(() => rmSync(stages, { recursive: true, force: true }));
  const env = { PATH: `${lab.dir}/bin:${lab.env.PATH}`, TMPDIR: stages };
  const leftovers = () => [...readdirSync(stages), ...findByVariable(`DROVER_HOME=${stages}/`)];
  return { lab, env, leftovers };
}

test('the rehearsal names what is broken, goes on with the rest, and leaves nothing', { tags: 'long' }, async () => {
  const { lab, env, leftovers } = await user('echo "no version is set; key: $MY_TOKEN."; sleep 0.5; exit 126');
  lab.write('../config.yaml', `${lab.read('../config.yaml')}sandbox:\n  read: ~/gone\n`);

  const { status, stdout } = await lab.drover(['doctor', '--full', '--json'], { env: { ...env, MY_TOKEN: 'mine' } });

  expect(status, stdout).toBe(1);
  const { ok, complete, steps } = JSON.parse(stdout);
  expect([ok, complete]).toEqual([false, false]);
  expect(Object.fromEntries(steps.map((step) => [step.name, step]))).toMatchObject({
    sandbox: { status: 'fail', detail: expect.stringContaining('there is no ~/gone') },
    'grok ready': { status: 'fail', evidence: [{ text: expect.stringContaining('no version is set; key: .') }, {}] },
    'grok cap': { status: 'skip' },
    'grok swarm': { status: 'skip' },
    'swarm start': { status: 'ok', detail: expect.stringContaining('stand-in agent, with no sandbox') },
    'swarm gates': { status: 'ok' },
    'swarm crash': { status: 'ok' },
    'swarm cheat': { status: 'ok' },
    'swarm verify': { status: 'ok' },
    'swarm merge': { status: 'ok' },
  });
  expect(leftovers()).toEqual([]);
  expect(existsSync(lab.env.DROVER_TMUX_SOCKET ?? '')).toBe(false);
  expect(await lab.journal()).toEqual([]);
});

test('Ctrl-C ends the rehearsal, and leaves nothing', { tags: 'long' }, async () => {
  const { lab, env, leftovers } = await user('touch "$(dirname "$0")/started"; exec cat');
  const args = [ENTRY, 'doctor', '--full', '--provider', 'grok'];
  const doctor = spawn(process.execPath, args, { env: { ...lab.env, ...env }, stdio: 'ignore' });
  await eventually(() => lab.read('../bin/started'));
  expect(leftovers()).not.toEqual([]);

  doctor.kill('SIGINT');

  expect(await once(doctor, 'exit')).toEqual([1, null]);
  expect(leftovers()).toEqual([]);
});

test("only the plain options of the user's tmux config are taken, and none of it is run", async () => {
  const home = stubHome();
  const lines = [
    'set -g mouse on # comment',
    'setw -g mode-keys vi ; set -s escape-time 0',
    `run "touch ${home}/ran"`,
    `set -g status-right "#(touch ${home}/ran)"`,
    "set -g @plugin 'tmux-plugins/tmux-continuum'",
    'bind x { set -s exit-unattached on }',
    'bind y set -g status off \\; set -g synchronize-panes on',
    'if false "set -g base-index 7"',
  ];
  writeWhole(join(home, '.tmux.conf'), `${lines.join('\n')}\n`);
  writeWhole(join(home, '.config/tmux/tmux.conf'), 'set -g default-terminal "screen-256color"\n');
  expect(await onStage({ providers: [], script: keywordScript }, readTmuxOptions)).toEqual([
    'set-option -g mouse on',
    'set-window-option -g mode-keys vi',
    'set-option -s escape-time 0',
    'set-option -g default-terminal screen-256color',
  ]);
  expect(existsSync(join(home, 'ran'))).toBe(false);
});

test("grants are found from the user's home, but for one that would open the stages", () => {
  const home = stubHome();
  for (const name of ['data', 'tmp']) mkdirSync(join(home, name));
  const sandbox = { read: [], write: ['~/data', '~/tmp'], env: ['KEY'], sockets: [] };
  const config = { ...loadConfig({ DROVER_CONFIG: join(home, 'none') }), sandbox };
  expect(grantsOf(config, join(home, 'tmp'))).toEqual({ ...sandbox, write: [join(home, 'data')] });
});

test('a finding is sent without secrets or the path of the home', () => {
  const home = stubHome();
  vi.stubEnv('MY_TOKEN', 'made-up-value-1234');
  const [text, sent] = [`${home}/a, ${home}2 and ${home}. made-up-value-1234`, `~/a, ${home}2 and ~. [MY_TOKEN]`];
  const finding = (words: string) =>
    ({ name: 'a', status: 'fail', detail: words, remedy: words, evidence: [{ title: 'b', text: words }] }) as const;
  expect(fitToSend(finding(text))).toEqual(finding(sent));
});
