import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { getTask } from '../../src/store/tasks.ts';
import type { Reply, Script } from '../../src/testkit/model/script.ts';
import { scriptedProviderConfig } from '../../src/testkit/scripted-agent/declaration.ts';
import { eventually, type Lab } from './lab.ts';

interface Turn {
  id: string;
  /** 1 for the task's brief, and one more for each later message to whoever has the task. */
  turn: number;
  text: string;
}

/** A shell command, another reply, or nothing to end the turn with a word. */
type Move = string | Reply | undefined;
type Behaviour = (turn: Turn) => Move | Promise<Move>;

const BRIEF = /\] Task (\S+): (.*)/g;

export const SYNC = 'drover task sync';
export const DONE = 'drover task done --summary "Did it"';

export function commit(file: string, content = file): string {
  return `echo ${content} > ${file} && git add ${file} && git commit -qm "Write ${file}" ${file}`;
}

/** All that a good worker does. */
export function finish(file: string, content = file): string {
  return `${SYNC}; ${commit(file, content)} && ${DONE}`;
}

/**
 * A model for workers, with a behaviour for each task title; by default it writes a file of that name and hands in.
 * `briefs` collects the titles as they are handed out. A leader, and a worker with no task, follow `other`.
 */
export function workers(behaviours: Record<string, Behaviour> = {}, other: Behaviour = () => undefined) {
  const turns = new Map<string, number>();
  const briefs: string[] = [];
  const script: Script = async ({ history, input }) => {
    if (input === '') return { kind: 'say', text: 'That is all.' };
    const heard = [...history.filter(({ role }) => role === 'user').map(({ text }) => text), input].join('\n');
    const [, id = '', line = ''] = [...heard.matchAll(BRIEF)].at(-1) ?? [];
    const title = line.trim();
    if (input.match(BRIEF)) briefs.push(title);
    const turn = (turns.get(id) ?? 0) + 1;
    turns.set(id, turn);
    const mine = id !== '' && !/is no longer yours[^[]*$/.test(input);
    const move = await (mine ? (behaviours[title] ?? (() => finish(title))) : other)({ id, turn, text: input });
    return typeof move === 'string' ? { kind: 'run', command: move } : (move ?? { kind: 'say', text: 'Noted.' });
  };
  return { script, briefs };
}

/** The scripted agent, declared for a reviewer. It knows no allowed commands, so under `ask` it would ask about each. */
export function scriptedReader() {
  const reader = scriptedProviderConfig(join(import.meta.dirname, '../../dist/scripted-agent.js'));
  reader.args.permissions.ask = [];
  return reader;
}

/** Waits until a task of the team "t" is as expected, and returns it. */
export function taskBecomes(lab: Lab, id: string, expected: object) {
  return eventually(async () => {
    const task = await getTask(lab.db, 't', id);
    expect(task).toMatchObject(expected);
    return task;
  });
}

/** Waits for the team "t" to end, and returns the exit status of `swarm wait` with the report. */
export async function ending(lab: Lab, timeout = '100s') {
  const { status, stderr } = await lab.run('swarm', 'wait', 't', '--timeout', timeout);
  expect([0, 1], stderr).toContain(status);
  const report = JSON.parse(readFileSync(join(lab.home.dir, 'swarm/t/shared/finalize-report.json'), 'utf8'));
  return { status, report };
}

/** A promise for a scripted model to wait at until the test lets it go on. */
export function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}
