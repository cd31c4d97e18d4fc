import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, describe, expect, test } from 'vitest';
import { Bd } from '../../../src/swarm/sources/beads/bd.ts';
import { fetchEpic } from '../../../src/swarm/sources/beads/epic.ts';
import { shellLine } from '../../../src/system/shell.ts';

const dir = mkdtempSync(join(tmpdir(), 'drover-bd-'));
afterAll(() => rmSync(dir, { recursive: true }));
writeFileSync(join(dir, 'bd'), '#!/bin/sh\nprintf %s "$OUT"; printf %s "$ERR" >&2; sleep "$SLEEP"; exit "$STATUS"\n', {
  mode: 0o755,
});

/** Replies of bd 0.62.0. */
const recorded = (name) => readFileSync(new URL(`../../fixtures/beads/${name}`, import.meta.url), 'utf8');

function replaying({ out = '', err = '', status = 0, sleep = 0, timeoutMs = 60_000 }) {
  const env = { PATH: `${dir}:/usr/bin:/bin`, OUT: out, ERR: err, STATUS: `${status}`, SLEEP: `${sleep}` };
  return new Bd({ cwd: dir, env, timeoutMs });
}

const NOBODY = { ours: new Set(), known: new Set() };
const listing = JSON.stringify(
  ['show-epic.json', 'list-parent-all.json'].flatMap((name) => JSON.parse(recorded(name))),
);

// The 1.x forms are made from the recordings, after that version's source.
describe.each([
  ['0.62', (reply) => reply],
  ['1.x', (reply) => (Array.isArray(reply) ? reply : { ...reply, schema_version: 1 })],
  ['1.x with an envelope', (data) => ({ schema_version: 1, data })],
])('bd %s', (_, shape) => {
  const saying = (json, status = 0) => replaying({ out: JSON.stringify(shape(JSON.parse(json))), status });

  test('has its epic read as tasks', async () => {
    const { tasks } = await fetchEpic(saying(listing), 't-rz2', NOBODY);
    expect(tasks).toMatchObject([
      {
        id: 't-rz2.1',
        title: 'Task A',
        description: 'Do A\n\nAcceptance criteria:\nA works',
        bead: { status: 'closed' },
      },
      { id: 't-rz2.2', after: ['t-rz2.1'], hold: null },
      { id: 't-rz2.3', after: [], hold: null },
    ]);
  });

  test('has its other replies read', async () => {
    expect((await saying(recorded('show-child.json')).show('t-rz2.2')).dependencies).toContainEqual({
      on: 't-rz2.1',
      type: 'blocks',
    });
    expect(await saying(recorded('claim.json')).claim('t-rz2.1', 'agent-1')).toMatchObject({ assignee: 'agent-1' });
    expect(await saying(recorded('close.json')).close('t-rz2.1', 'Done')).toMatchObject({ status: 'closed' });
    expect(await saying(recorded('worktree-where.json')).where()).toMatch(/\.beads$/);
    expect(await saying(recorded('swarm-validate.json')).validate('t-rz2')).toEqual([]);
    expect(await saying(recorded('swarm-create.json')).createSwarm('t-rz2')).toBe('t-xk4');
    expect(await saying(recorded('err-swarm-create-twice.json'), 1).createSwarm('t-rz2')).toBe('t-xk4');
    await expect(saying(recorded('err-show-missing.json'), 1).show('t-nope')).rejects.toThrow('no issues found');
  });
});

test.each([
  ['an empty list', { out: recorded('children-empty.json') }, 'bd does not list it'],
  ['an epic with no children', { out: recorded('show-epic.json') }, 'it has no children'],
  [
    'a server that is down',
    { err: recorded('err-server-down.stderr'), status: 1 },
    'bd list failed: failed to open database',
  ],
  ['no tracker', { err: recorded('err-no-workspace.stderr'), status: 1 }, 'no beads database found'],
  ['an error with status 0', { out: recorded('err-show-missing.json') }, 'no issues found'],
  ['a good list with status 1', { out: listing, status: 1 }, 'bd list failed'],
  ['half a list', { out: listing.slice(0, 900) }, 'bd list failed'],
  ['JSON of another shape', { out: '[{"name":"x"}]' }, 'cannot read'],
  ['no answer', { sleep: 60, timeoutMs: 100 }, 'gave no answer'],
])('%s is an error, never a finished epic', async (_, reply, message) => {
  await expect(fetchEpic(replaying(reply), 't-rz2', NOBODY)).rejects.toThrow(message);
});

test('a lost claim names the winner', async () => {
  const bd = replaying({ err: recorded('err-claim-taken.stderr'), status: 1 });
  await expect(bd.claim('t-rz2.1', 'agent-2')).rejects.toThrow('already claimed by agent-1');
});

test('no secret is written to a bead, or quoted from an error', async () => {
  // This bd fails with its own arguments, and with a secret where the error is cut.
  const script = '#!/bin/sh\necho "$*" > args; printf "%0296d%s" 0 "$DOLT_PASSWORD" >&2; exit 1\n';
  const folder = mkdtempSync(join(dir, 'secrets-'));
  writeFileSync(join(folder, 'bd'), script, { mode: 0o755 });
  const bd = new Bd({ cwd: folder, env: { PATH: folder, DOLT_PASSWORD: 'made-up-word' }, timeoutMs: 60_000 });
  await expect(bd.close('t-1', 'used made-up-word')).rejects.toThrow(/0\[DO…$/);
  expect(readFileSync(join(folder, 'args'), 'utf8')).toContain('--reason=used [DOLT_PASSWORD]');
  await expect(bd.update({ id: 't-1' }, { status: 'blocked', assignee: '', note: 'made-up-word?' })).rejects.toThrow();
  expect(readFileSync(join(folder, 'args'), 'utf8')).toContain('--append-notes=[DOLT_PASSWORD]?');
});

test("a worker's claim is passed on, parked and freed as 1.x allows, and a newcomer's is not overwritten", async () => {
  const cwd = mkdtempSync(join(dir, 'claims-'));
  const standIn = fileURLToPath(new URL('../../support/bd-stand-in.mjs', import.meta.url));
  writeFileSync(join(cwd, 'bd'), `#!/bin/sh\nexec ${shellLine([process.execPath, standIn])} "$@"\n`, { mode: 0o755 });
  const beads = ['t-1', 't-2'].map((id) => ({ id, status: 'in_progress', assignee: 'agent-1' }));
  writeFileSync(join(cwd, 'beads.json'), JSON.stringify(beads));
  const bd = new Bd({ cwd, env: { PATH: cwd, BEADS_DIR: cwd, BEADS_MAX_ROWS: '1' }, timeoutMs: 60_000 });
  const [first, second] = await bd.list();
  const passed = await bd.update(first, { status: 'in_progress', assignee: 'agent-2' });
  await expect(bd.update(first, { status: 'open', assignee: '' })).rejects.toThrow('held by "agent-2"');
  expect(await bd.update(passed, { status: 'blocked', assignee: '' })).toMatchObject({
    status: 'blocked',
    assignee: '',
  });
  expect(await bd.update(second, { status: 'open', assignee: '' })).toMatchObject({ status: 'open', assignee: '' });
});
