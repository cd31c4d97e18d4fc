import type { Context } from '../../agents/context.ts';
import type { Task, Team } from '../../store/schema.ts';
import type { TaskFindings } from '../../store/tables/checks.ts';
import { joinFindings } from '../tasks/findings.ts';
import { currentBase, mergeAnyway } from '../workspace/foreign.ts';
import { verifiesEachTask, workspaceOf } from '../workspace/index.ts';
import { withoutReverted } from './change/own-work.ts';
import { askGate, type Change, type Gate, type Ruling } from './gate.ts';
import { sharedSecretsGate } from './kinds/change.ts';
import { oldTestsGate } from './kinds/old-tests.ts';
import { ownCheckGate } from './kinds/own-check.ts';
import { testsGate } from './kinds/tests.ts';
import { planRestoration } from './tests/as-were/restore.ts';
import { readDiff } from './tests/diff.ts';
import { touchedBy } from './tests/findings.ts';
import { isMaterial } from './tests/material.ts';

/** What the gates say of a team's whole work. */
export interface Judgement {
  /** The first gate that did not pass it, with its reason and evidence. `unchecked` means that it could not be asked. */
  objection: { gate: string; why: string; output: string; unchecked: boolean } | null;
  /** By task, to be added to what is stored. A waiver among them may need approval. */
  findings: Record<string, TaskFindings>;
}

/**
 * Where each task has been judged, the base's tests are still run on the result: one task may have changed a test that
 * only a later one would have failed. That is how a cheat in two steps looks, and also a move to a new interface, so it
 * is put to a person. On a red base, where a task's gates may have seen nothing, it is rejected.
 */
const baseTestsGate: Gate<Change> = {
  ...oldTestsGate,
  async judge(ctx, change) {
    const askWaiving = (isWaived: (task: Task) => boolean): Promise<Ruling> => {
      const terms = (task: Task): Task['terms'] => (isWaived(task) ? { changesTests: 'waived' } : null);
      const tasks = change.tasks.map((task) => ({ ...task, terms: terms(task), declared: null }));
      return oldTestsGate.judge(ctx, { ...change, tasks });
    };
    // A waiver that its task did not need was shown to nobody, so it covers nothing yet.
    const strict = await askWaiving(({ findings }) => findings?.waived !== undefined);
    if (strict.kind === 'pass') return { kind: 'pass' };
    return change.team.baseline === 'pass' ? askWaiving(() => true) : strict;
  },
};

/**
 * Where no task has been judged, one may have silenced a test that another wrote, of which the base knows nothing. So the
 * tests as a task left them are run on the result, if they or the way in which they run have changed since.
 */
const tasksTestsGate: Gate<Change> = {
  ...oldTestsGate,
  async judge(ctx, change) {
    const { team, tasks, commit } = change;
    const findings: Record<string, TaskFindings> = {};
    for (const task of tasks) {
      const written = [...(await touchedBy(team, task))].filter(isMaterial);
      if (written.length === 0 || task.commit === null) continue;
      // What the base or a revert has done to them since is no worker's doing.
      const merged = await mergeAnyway(team.repo, task.commit, currentBase(team), 'theirs');
      const onto = await withoutReverted(team, merged.commit);
      const since = { ...change, tasks: tasks.filter((each) => each !== task), onto };
      const plan = await planRestoration(since, await readDiff(team.repo, since.onto, commit));
      if (!plan.some(({ harness, edit }) => harness || written.includes(edit.from ?? ''))) continue;
      const ruling = await oldTestsGate.judge(ctx, since);
      if (ruling.kind === 'reject')
        return { ...ruling, why: `${ruling.why}, going by those that task ${task.id} left` };
      if (ruling.kind !== 'pass') return ruling;
      addTo(findings, ruling.findings);
    }
    return { kind: 'pass', findings };
  },
};

/** Judges all of a team's `work` against the base as it has taken that in. */
export async function judgeResult(ctx: Context, team: Team, tasks: readonly Task[], work: string): Promise<Judgement> {
  const findings: Judgement['findings'] = {};
  const each = verifiesEachTask(team);
  const done = tasks.filter(({ status, commit }) => status === 'done' && commit !== null);
  // The base may have a task that was merged, and then taken out.
  const onto = await withoutReverted(team, currentBase(team));
  const change: Change = { team, tasks: done, onto, commit: work, purpose: 'final' };
  const tested = team.settings.verifyCommand !== null && work !== change.onto;
  const checked = tasks.filter((task) => task.status === 'done' && task.assignee && !ownCheckGate.applies(team, task));
  const gates = [
    ...(workspaceOf(team).isolated ? [] : [sharedSecretsGate]),
    ...(tested ? (each ? [baseTestsGate] : [testsGate, oldTestsGate, tasksTestsGate]) : []),
    ownCheckGate,
  ];
  for (const gate of gates) {
    if (team.settings.gatesOff?.some((name) => name === gate.name)) continue;
    const ruling = await askGate(ctx, gate, gate === ownCheckGate ? { ...change, tasks: checked } : change);
    if (ruling.kind === 'reject' || ruling.kind === 'error') {
      const output = ruling.evidence?.output ?? '';
      return { objection: { gate: gate.name, why: ruling.why, output, unchecked: ruling.kind === 'error' }, findings };
    }
    if (ruling.kind === 'pass') addTo(findings, ruling.findings);
  }
  return { objection: null, findings };
}

function addTo(findings: Judgement['findings'], more: Judgement['findings'] = {}): void {
  for (const [id, found] of Object.entries(more)) findings[id] = joinFindings(findings[id] ?? {}, found);
}
