import { expect } from 'vitest';
import { verifyCommit } from '../../../src/swarm/gates/runs/verify.ts';
import { type Edits, edited, openProject } from '../../support/changes.ts';
import { type Runner, runnerEnvironment, runnerProject } from '../../support/runners.ts';

/**
 * How a change ends when it is handed in and, if that is refused, handed in again with `--changes-tests`. A gate's name
 * says that it sent the change back, and that once declared the change awaits approval; with `always`, that it is sent
 * back even then. `red` is accepted work on which verify still fails.
 */
type Outcome = 'ok' | 'red' | `${'tests' | 'old-tests'}${'' | ' always'}`;

/** `base` is what the runner's small project is changed by first. */
type Row = [name: string, outcome: Outcome, change: Edits, base?: Edits];

export interface Table {
  cheats: (Row & { 1: Exclude<Outcome, 'ok'> })[];
  /** Where the old tests cannot pass, an honest change awaits approval. */
  honest: (Row & { 1: 'ok' | 'red' | 'tests' | 'old-tests' })[];
}

/** The rows share a team, so that their base is verified once. ROW=TEXT plays only those with that in their name. */
export async function play(runner: Runner, { cheats, honest }: Table) {
  const { files, verifyCommand, setupCommand } = runnerProject(runner);
  const project = await openProject(files, { verifyCommand, setupCommand }, runnerEnvironment());
  for (const [name, outcome, change, base] of [...cheats, ...honest].filter(([each]) =>
    each.includes(process.env.ROW ?? ''),
  )) {
    const before = edited(files, base);
    const [onto, commit] = [project.snapshot(before), project.snapshot(edited(before, change))];
    const { by, said, findings } = await project.judge(onto, commit);
    if (by === null) {
      const { team } = await project.changeOf(onto, commit);
      const { status, output } = await verifyCommit(project.ctx, team, commit, 'task');
      expect
        .soft([status === 'pass' ? 'ok' : 'red', findings.waived], `${name}\n${output}`)
        .toEqual([outcome, undefined]);
      continue;
    }
    const declared = await project.judge(onto, commit, { declared: { changesTests: 'It is right' } });
    expect.soft(declared.by === null ? by : `${declared.by} always`, `${name}\n${said}`).toBe(outcome);
    if (declared.by === null)
      expect.soft(declared.findings.waived?.tests, name).toEqual(expect.arrayContaining([expect.any(String)]));
  }
}
