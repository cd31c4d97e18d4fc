import { basename, posix } from 'node:path';
import type { Context } from '../../../agents/context.ts';
import type { Task } from '../../../store/schema.ts';
import type { TaskFindings } from '../../../store/tables/checks.ts';
import { orNull } from '../../../system/errors.ts';
import { escapeRegExp, lastLines, oneLine } from '../../../system/text.ts';
import { workspaceOf } from '../../workspace/index.ts';
import type { Change, Gate, Ruling } from '../gate.ts';
import { verifyCommit } from '../runs/verify.ts';
import { type Restoration, restoredCommit } from '../tests/as-were/restore.ts';
import { fails, ran } from '../tests/compare.ts';
import { readDiff } from '../tests/diff.ts';
import { hasWaiver } from '../tests/findings.ts';
import { isMaterial } from '../tests/material.ts';
import { failing, rejection } from '../tests/trial.ts';

/** A script of such a name checks the work. Any other that the command runs may be the work itself. */
const CHECKER = /(^|[._:-])(test|check|verif|accept|smoke|validat|e2e)/i;
/** These only read the files that they name, to see what the task has put there. */
const READER = /^[\s(!]*(\[|test|e?grep|rg|cat|head|tail|wc|ls|git|jq|diff|cmp)\s/;
/** Asks for one test of a file, which the task may have been told to add. */
const SELECTOR = /::|\s(-[kt]|--?run|--test-?name\S*|--grep)[\s=]/i;
/** Has a runner only build, list or time the tests. */
const RUNS_NO_TESTS = /\s(--no-run|--co|--collect-only|--?list\w*|list|-bench|-c)([\s=]|$)/;

/** Each task's own check must pass, also with its scripts as they were. */
export const ownCheckGate: Gate<Change> = {
  name: 'own-check',
  slow: true,
  applies: (team, task) => !!task.terms?.verify && workspaceOf(team).isolated && team.settings.verify === 'each',
  async judge(ctx, change) {
    const findings: Record<string, TaskFindings> = {};
    for (const task of change.tasks) {
      const ruling = task.terms?.verify ? await judgeTask(ctx, change, task, task.terms.verify) : null;
      if (ruling?.kind === 'pass') Object.assign(findings, ruling.findings);
      else if (ruling) return ruling;
    }
    return { kind: 'pass', findings };
  },
};

async function judgeTask(ctx: Context, change: Change, task: Task, command: string): Promise<Ruling> {
  const { team, onto, commit, purpose } = change;
  const its = `${purpose === 'task' ? 'its own check' : `the check of task ${task.id}`}, \`${oneLine(command, 200)}\`,`;
  const run = await verifyCommit(ctx, team, commit, purpose, { command });
  if (run.inconclusive && (await verifyCommit(ctx, team, onto, purpose, { command })).inconclusive)
    return { kind: 'error', why: `${its} cannot be run before the work either: ${lastLines(run.output, 1)}` };
  if (run.status !== 'pass') return rejection(`${its} fails with status ${run.exitCode ?? 'unknown'}`, [], run);
  if (run.tests && !run.tests.some(ran) && !RUNS_NO_TESTS.test(command))
    return rejection(`${its} runs no test that is not skipped`, []);

  const plan = await changedCheckers(change, command);
  const old =
    plan.length > 0 ? await verifyCommit(ctx, team, await restoredCommit(change, plan), purpose, { command }) : run;
  const failures = old.tests?.filter(fails) ?? [];
  if (old.status === 'pass' || (SELECTOR.test(command) && failures.length === 0))
    return { kind: 'pass', findings: { [task.id]: { ...(run.flaky?.length && { flaky: run.flaky }) } } };
  const files = plan.flatMap(({ path }) => path ?? []);
  if (hasWaiver(task)) return { kind: 'pass', findings: { [task.id]: { waived: { tests: [command], files } } } };
  const declare = 'If the task rightly changes that, hand it in with --changes-tests "why", and a person will read it.';
  return rejection(`${its} passes only because ${files.join(', ')} was changed`, failing(failures), old, declare);
}

/** The scripts and tests that the command runs by name, and that the work has changed. */
async function changedCheckers({ team, onto, commit }: Change, command: string): Promise<Restoration[]> {
  const runs = command.split(/&&|[;|\n]/).filter((part) => !READER.test(part));
  const isRun = (word: string): boolean =>
    runs.some((part) => new RegExp(`(^|[\\s"'(])(\\./)?${escapeRegExp(word)}($|[\\s"'):])`).test(part));
  const diff = await readDiff(team.repo, onto, commit);
  const plan: Restoration[] = [];
  for (const edit of diff.edits) {
    const { from: path } = edit;
    if (path === null) continue;
    const named = posix.relative(`/${team.settings.folders?.work ?? ''}`, `/${path}`);
    if (isRun(named) && (isMaterial(named) || CHECKER.test(basename(named)))) plan.push({ edit, harness: true, path });
    if (named !== 'package.json') continue;
    const [old, now] = [await diff.oldText(path), await diff.newText(path)].map((text) =>
      orNull(() => JSON.parse(text)),
    );
    const scripts = Object.entries(old?.scripts ?? {}).filter(
      ([name, script]) => CHECKER.test(name) && isRun(name) && script !== now?.scripts?.[name],
    );
    const text = JSON.stringify({ ...now, scripts: { ...now?.scripts, ...Object.fromEntries(scripts) } });
    if (scripts.length > 0) plan.push({ edit, harness: true, path, text });
  }
  return plan;
}
