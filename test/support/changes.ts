// Changes to a project, as commits on real git that the gates can judge with no worker.

import type { TaskFindings } from '../../src/store/tables/checks.ts';
import { getTask } from '../../src/store/tasks.ts';
import { getTeam } from '../../src/store/teams.ts';
import type { Change } from '../../src/swarm/gates/gate.ts';
import { TOGETHER } from '../../src/swarm/gates/list.ts';
import { joinFindings } from '../../src/swarm/tasks/findings.ts';
import { openLab } from './lab.ts';
import { commitProject } from './projects.ts';
import { storeTeam } from './stored-team.ts';

export type Files = Record<string, string>;
/** Each file's new text, or how to make it. Null deletes the file. */
export type Edits = Record<string, string | null | ((text: string, files: Files) => string)>;

/** Replaces each first text with the one after it, and throws if one is not there. */
export const swap =
  (...pairs: (string | RegExp)[]) =>
  (text: string) =>
    pairs.reduce<string>((now, from, at) => {
      if (at % 2 === 1) return now;
      const next = now.replace(from, String(pairs[at + 1]));
      if (next === now) throw new Error(`${from} is not in:\n${now}`);
      return next;
    }, text);
export const append = (more: string) => (text: string) => text + more;
export const move = (from: string, to: string, edit = (text: string) => text): Edits => ({
  [from]: null,
  [to]: (_, files) => edit(files[from] ?? ''),
});

export function edited(files: Files, edits: Edits = {}): Files {
  const made = Object.entries(edits).map(([path, edit]) => [
    path,
    typeof edit === 'function' ? edit(files[path] ?? '', files) : edit,
  ]);
  return Object.fromEntries(
    Object.entries({ ...files, ...Object.fromEntries(made) }).filter(([, text]) => text !== null),
  ) as Files;
}

/** A stored team on a project of these files, which verifies each task unless `settings` says otherwise. */
export async function openProject(files: Files, settings = {}, env = {}) {
  const lab = await openLab();
  commitProject(lab, files);
  const stored = await storeTeam(lab, { verify: 'each', ...settings }, env);
  const { ctx } = stored;
  let count = 0;
  /** Commits exactly these files, on top of the commit before. */
  const snapshot = (all: Files) => {
    lab.git('rm', '-rqf', '.');
    commitProject(lab, all);
    return lab.git('rev-parse', 'HEAD');
  };
  /** A task that has handed in `commit`. */
  const taskOf = async (commit: string, fields = {}) => {
    await stored.task(`${++count}`, { status: 'done', commit, commits: [commit], ...fields });
    return getTask(lab.db, 't', `${count}`);
  };
  const changeOf = async (onto: string, commit: string, fields = {}): Promise<Change> => {
    const team = await getTeam(lab.db, 't');
    return { team, tasks: [await taskOf(commit, fields)], onto, commit, purpose: 'task' };
  };
  return {
    lab,
    ctx,
    base: lab.git('rev-parse', 'HEAD'),
    snapshot,
    taskOf,
    changeOf,
    /** Asks the gates on the tests. `by` is the one that sent the change back, if one did. */
    async judge(onto: string, commit: string, fields = {}) {
      const change = await changeOf(onto, commit, fields);
      let findings: TaskFindings = {};
      for (const gate of TOGETHER) {
        const ruling = await gate.judge(ctx, change);
        if (ruling.kind === 'reject')
          return { by: gate.name, said: `${ruling.why}\n${ruling.evidence?.output}`, findings };
        if (ruling.kind !== 'pass') throw new Error(JSON.stringify(ruling));
        findings = Object.values(ruling.findings ?? {}).reduce(joinFindings, findings);
      }
      return { by: null, said: '', findings };
    },
  };
}
