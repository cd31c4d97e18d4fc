import { readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { readIfExists } from '../../src/system/files.ts';
import { eventually } from './lab.ts';
import { mockServer } from './mock-server.ts';
import { openQuickLab } from './quick-lab.ts';

/** A lab with the stale cell "lab", which drover did not start, and a gateway that has mail for it. */
export async function openCell(options: Parameters<typeof openQuickLab>[0] = {}) {
  const lab = await openQuickLab(options);
  const gateway = await mockServer(({ method }) => (method === 'GET' ? [{ id: 1 }] : {}));
  const path = (name: string) => join(lab.dir, name);
  const cursor = lab.write('../cursor', '');
  const age = (seconds: number) => utimesSync(cursor, Date.now() / 1000 - seconds, Date.now() / 1000 - seconds);
  age(4000);
  const lines = (name: string) => (readIfExists(path(name)) ?? '').split('\n').filter(Boolean);
  const program = (name: string, body: string) => lab.write(`../bin/${name}`, `#!/bin/sh\n${body}\n`, 0o755);
  const listen = `while read -r line; do echo "$line" >> ${path('heard')}; done`;
  const swarph = program('swarph', `echo "$*" >> ${path('spawned')}; exec cat`);
  /** Runs a check, and returns its status with its row of the log. */
  const checkThrough =
    (drover: typeof lab.drover) =>
    async (flags: string[] = [], env: Record<string, string> = {}) => {
      const usual = ['--cell', 'lab', '--cursor', cursor, '--activity-marker', path('marker'), '--log', path('log')];
      const { status, stderr } = await drover(
        ['watchdog', '--check', ...usual, '--pane-activity-threshold', '0', ...flags],
        { env: { MESH_GATEWAY_URL: gateway.url, SWARPH_BIN: swarph, ...env } },
      );
      const rows = readFileSync(path('log'), 'utf8').trim().split('\n');
      const { event, details } = rows.map((row) => JSON.parse(row)).findLast((row) => row.event !== 'dm_wake_scan');
      return { status, stderr, event, ...details };
    };
  return {
    ...lab,
    gateway,
    path,
    age,
    lines,
    program,
    /** A program that prints `shown`, and adds each line that it reads to the file `heard`. */
    listener: (name: string, shown = 'ready') => program(name, `echo '${shown}'; ${listen}`),
    /** Runs a command in a new session, or in a new window of it, and returns the pane once it shows something. */
    async open(session: string, ...argv: string[]) {
      const exists = await Promise.resolve()
        .then(() => lab.tmux('has-session', '-t', `=${session}`))
        .catch(() => null);
      const where =
        exists === null
          ? ['new-session', '-s', session, '-x', '160', '-y', '48']
          : ['new-window', '-t', `=${session}:`];
      const pane = lab.tmux(...where, '-d', '-P', '-F', '#{pane_id}', 'env', ...argv);
      await eventually(() => expect(lab.tmux('capture-pane', '-p', '-t', pane)).not.toBe(''));
      return pane;
    },
    panes: () => lab.tmux('list-panes', '-a', '-F', '#{session_name} #{pane_id}').split('\n'),
    check: checkThrough(lab.drover),
    /** The same, as a process of the built drover. */
    checkApart: checkThrough(lab.apart.drover),
  };
}
