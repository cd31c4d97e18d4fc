import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { defaultSpec } from '../../src/agents/launch/spec.ts';
import { addAgent } from '../../src/agents/state.ts';
import { claude } from '../../src/providers/claude/index.ts';
import { onlyPrograms } from '../lifecycle/helpers.ts';
import { openLab } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';

async function doctor(lab, env) {
  const { status, stdout } = await lab.drover(['doctor', '--json'], { env });
  const { ok, checks } = JSON.parse(stdout);
  return { status, ok, ...Object.fromEntries(checks.map((check) => [check.name, check])) };
}

const finding = (status, detail, remedy) => ({
  status,
  detail: expect.stringContaining(detail),
  ...(remedy && { remedy: expect.stringContaining(remedy) }),
});

test("each program's version is set against the tested one, and a warning is no failure", async () => {
  const lab = await openLab();
  const PATH = onlyPrograms(lab, 'tmux', 'git');
  lab.write('../bin/claude', `#!/bin/sh\necho '${claude.testedVersion} (Claude Code)'`, 0o755);
  lab.write('../bin/codex', '#!/bin/sh\necho codex-cli 99.1.0-alpha.2', 0o755);
  lab.write('../bin/grok', '#!/bin/sh\necho "cannot load libfoo 1.2.3" >&2; exit 1', 0o755);
  lab.write('../bin/agy', '#!/bin/sh\nexit 1', 0o755);
  chmodSync(lab.home.dir, 0o755);
  expect(await doctor(lab, { PATH })).toMatchObject({
    status: 0,
    ok: true,
    tmux: finding('ok', 'no server yet'),
    store: { status: 'ok' },
    watchdog: { status: 'ok' },
    home: finding('warn', 'other users', 'chmod 700'),
    claude: finding('ok', claude.testedVersion),
    codex: finding('warn', '99.1.0-alpha.2', 'drover drill codex'),
    grok: finding('warn', 'cannot load libfoo'),
    antigravity: finding('warn', 'unverified'),
    gemini: { status: 'skip' },
  });
});

test('no fault hides another, and a damaged store is left as it is', async () => {
  const lab = await openQuickLab();
  const PATH = onlyPrograms(lab);
  lab.write('../bin/tmux', '#!/bin/sh\necho tmux 2.9a', 0o755);
  const store = lab.write('../other/drover.db', 'this is no database, but it is long enough to be read as one');
  const DROVER_CONFIG = lab.write('../bad.yaml', 'timings:\n  tick: soon\n');
  expect(await doctor(lab, { PATH, DROVER_CONFIG, DROVER_HOME: join(lab.dir, 'other') })).toMatchObject({
    status: 1,
    ok: false,
    tmux: finding('fail', 'this is tmux 2.9a', 'Install'),
    git: finding('fail', 'not installed', 'Install'),
    config: finding('fail', 'line 2', 'configuration.md'),
    store: finding('fail', 'not a database', 'move'),
    programs: finding('warn', 'no agent program'),
  });
  expect(readFileSync(store, 'utf8')).toMatch(/^this is no database/);
});

test('a missing default program and a watchdog that is down are failures', async () => {
  const lab = await openQuickLab({ config: { spawn: { provider: 'codex' } } });
  const agent = { name: 'api', host: lab.home.host, provider: 'generic', spec: defaultSpec(lab.repo, {}) };
  const rest = { socket: lab.env.DROVER_TMUX_SOCKET, team: null, slot: null, conversation: null };
  await addAgent(lab.db, { ...agent, ...rest }, { event: 'spawn', text: '' });
  expect(await doctor(lab, { PATH: onlyPrograms(lab, 'tmux', 'git') })).toMatchObject({
    status: 1,
    codex: finding('fail', 'not on PATH', 'Install Codex'),
    watchdog: finding('fail', 'is down', 'drover watchdog start'),
  });
});

test('a store that cannot be opened, but is not known to be damaged, is not to be moved away', async () => {
  const lab = await openQuickLab();
  lab.write('../other/drover.db/in-the-way', '');
  const { store } = await doctor(lab, { PATH: onlyPrograms(lab), DROVER_HOME: join(lab.dir, 'other') });
  expect(store).toMatchObject(finding('fail', 'cannot open', 'Check that you can write'));
});
