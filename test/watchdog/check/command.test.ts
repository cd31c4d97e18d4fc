import { existsSync, mkdirSync, readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parseFlags } from '../../../src/cli/commands/watchdog/check-flags.ts';
import { defineTimer, installTimer } from '../../../src/compat/swarph/check/install.ts';
import { resolveSettings } from '../../../src/compat/swarph/check/settings.ts';
import { openQuickLab } from '../../support/quick-lab.ts';
import { AWKWARD_WORD, hasSystemdAnalyze, verifyUnit } from '../../support/systemd.ts';

test("exit statuses are swarph's, but that a usage error is never taken for a respawn", async () => {
  const lab = await openQuickLab();
  const env = { TMPDIR: lab.dir, SWARPH_CELL: 'api', DROVER_HOME: join(lab.dir, 'unused') };
  const status = async (...args: string[]) => (await lab.drover(['watchdog', ...args], { env })).status;
  const builtStatus = async (...args: string[]) => (await lab.apart.drover(['watchdog', ...args], { env })).status;
  const wrong = [
    ['--check', '--bogus'],
    ['--check', '--dry-run'],
    ['--check', '--process-name', 'a', '--liveness-cmd', 'b'],
  ];
  for (const args of wrong) expect(await status(...args), args.join(' ')).toBe(4);
  expect(await builtStatus('--cell', 'api')).toBe(4);
  expect(await builtStatus()).toBe(0);
  expect(await status('--check')).toBe(3);

  utimesSync(lab.write('../api-cursor.json', ''), 1, 1);
  lab.write('../api-claude-active.txt', '');
  expect(await builtStatus('--check', '--thresh=900')).toBe(0);
  const rows = readFileSync(join(lab.dir, 'home/.local/state/swarph/watchdog.log'), 'utf8').trim().split('\n');
  expect(rows.map((row) => JSON.parse(row))).toMatchObject([
    { event: 'error' },
    {
      ts: expect.any(String),
      event: 'noop',
      details: { decision: 'healthy_cursor_fresh', role: 'api', tmux_session: 'api' },
    },
  ]);
  expect(existsSync(env.DROVER_HOME), 'a healthy check opens no store').toBe(false);
});

test.each([
  ['--check --thresh=0 --a2-max 1', { check: true, threshold: 0, a2MaxRespawns: 1 }],
  ['--no-model-rung --model-rung --no-resp', { noModelRung: true, modelRung: true, noRespawn: true }],
  ['--peer a --dm-wake', { peer: 'a', dmWake: true }],
])('%s is read as swarph reads it', (line, flags) => {
  expect(parseFlags(line.split(' '))).toEqual(flags);
});

test.each(['extra', '--threshold soon', '--cell', '--no', '--gateway --no-respawn', '--respawn'])(
  '--check %s is a usage error',
  (line) => {
    expect(() => parseFlags(['--check', ...line.split(' ')])).toThrow(expect.objectContaining({ kind: 'usage' }));
  },
);

test("an unrelated ./cell.yaml redirects nothing, the cell's own pins count, and a flag wins", async () => {
  const lab = await openQuickLab();
  const settle = (flags = {}) => resolveSettings({ cell: 'api', ...flags }, lab.env, lab.repo);
  lab.write('cell.yaml', 'name: web\nrole: web\ncwd: .\ntmux_session: web\n');
  expect(await settle()).toMatchObject({ tmuxSession: 'api', gateway: undefined });
  lab.write('../home/.config/swarph/cells/api.yaml', 'tmux_session: pinned\nextra: {cursor_path: ~/c}\n');
  expect(await settle()).toMatchObject({ tmuxSession: 'pinned', cursor: join(lab.dir, 'home/c') });
  expect(await settle({ tmuxSession: 'flag', stableModel: 'x\n!rm' })).toMatchObject({
    tmuxSession: 'flag',
    stableModel: 'claude-opus-4-8',
  });
  lab.write('../home/.config/swarph/cells/api.yaml', 'tmux_session: edited\n');
  expect(await settle()).toMatchObject({ tmuxSession: 'edited' });
  await expect(settle({ cell: '../api' })).rejects.toThrow("not a cell's name");
});

test.runIf(hasSystemdAnalyze)('systemd reads a multi-word --liveness-cmd back as it was given', async () => {
  const lab = await openQuickLab();
  const flags = ['--cell', 'api', '--liveness-cmd', AWKWARD_WORD, '--a15-max-swaps', '1', '--cursor', 'c'];
  const { status, stderr } = await lab.run('watchdog', '--install-service', '--dry-run', ...flags);
  expect(status).toBe(0);
  const [, ...parts] = stderr.split(/^# \/etc\/.*\/(.+)\n/m);
  const [service = '', timer = ''] = [0, 2].map((at) => lab.write(`../units/${parts[at]}`, parts[at + 1] ?? ''));
  expect(service).toMatch(/swarph-watchdog-api\.service$/);
  expect(verifyUnit(service).slice(2)).toEqual([
    'watchdog',
    '--check',
    ...flags.with(-1, join(lab.repo, 'c')),
    '--no-respawn',
  ]);
  verifyUnit(timer);
});

test('the timer respawns only when armed, and installing it again keeps the token', async () => {
  const unit = (flags: object, armed: boolean) =>
    Object.values(defineTimer('api', flags, armed, { SUDO_USER: 'dev' }).units)[0];
  expect(unit({}, true)).not.toContain('--no-respawn');
  expect(unit({ noRespawn: true }, true)).toMatch(/^User=dev$.*--no-respawn/ms);

  const lab = await openQuickLab();
  lab.write('../bin/systemctl', `#!/bin/sh\necho "$*" >> ${lab.dir}/calls\n`, 0o755);
  vi.stubEnv('PATH', join(lab.dir, 'bin'));
  onTestFinished(() => void vi.unstubAllEnvs());
  mkdirSync(join(lab.dir, 'etc/systemd/system'), { recursive: true });
  const defaults = lab.write('../etc/default/swarph-watchdog-api', 'SWARPH_CELL=api\nMESH_GATEWAY_TOKEN=dummy\n');
  await installTimer(defineTimer('api', {}, false, {}), lab.dir);
  expect(readFileSync(defaults, 'utf8')).toBe('SWARPH_CELL=api\nMESH_GATEWAY_TOKEN=dummy\n');
  expect(readFileSync(join(lab.dir, 'etc/systemd/system/swarph-watchdog-api.timer'), 'utf8')).toContain(
    'OnUnitActiveSec=5min',
  );
  expect(readFileSync(join(lab.dir, 'calls'), 'utf8')).toBe('daemon-reload\nenable --now swarph-watchdog-api.timer\n');
});
