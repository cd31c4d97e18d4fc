import { lastRevert } from '../../store/reverts.ts';
import type { Task, Team } from '../../store/schema.ts';
import type { NamedRuling } from '../../swarm/finish/failures.ts';
import type { ChangedFile } from '../../swarm/gates/change/own-work.ts';
import { isCode, isMaterial, isRunnerConfig } from '../../swarm/gates/tests/material.ts';
import { awaitsApproval, describeApproval } from '../../swarm/tasks/findings.ts';
import { isSettled } from '../../swarm/tasks/graph.ts';
import { listSome, plural } from '../../system/text.ts';

/** Tasks are ordered by the sum of these. The first two put whatever waits for a person before all else. */
const WEIGHTS = {
  'awaits approval': 2000,
  blocked: 1000,
  'changes tests': 60,
  'changes settings': 50,
  'dummy secret': 45,
  unverified: 40,
  'no commit': 40,
  'resolved a conflict': 35,
  'sent back': 30,
  large: 30,
  flaky: 25,
  'deletes files': 20,
  redone: 20,
  'no test added': 15,
  unfinished: 10,
} as const;

const LARGE = { lines: 400, files: 20 };
const NAMED = 5;

export interface Risk {
  kind: keyof typeof WEIGHTS;
  why: string;
}

/** All that is known of a task, short of its diff. */
export interface Facts {
  team: Team;
  task: Task;
  /** The gates' rulings on each of its hand-ins, oldest first. */
  handIns: readonly NamedRuling[][];
  files: readonly ChangedFile[];
}

type Reasons = { [Kind in Risk['kind']]?: string | false | null | undefined };

/** Why a person should look closely, the weightiest reason first. Pure. */
export function findRisks(facts: Facts): Risk[] {
  const { team, task } = facts;
  const { status, approval, reason } = task;
  const ended = team.status !== 'running' || team.verdict !== null;
  const reasons: Reasons = {
    'awaits approval': approval && awaitsApproval(task) && `It ${describeApproval(approval)}`,
    blocked: status === 'blocked' && (reason ?? 'It waits for an answer.'),
    unfinished: ended && !isSettled(task) && status !== 'blocked' && (reason ?? 'The team ended before it was done.'),
    ...(status === 'done' && { ...inHistory(facts), ...inWork(facts) }),
  };
  return (Object.keys(WEIGHTS) as Risk['kind'][]).flatMap((kind) => {
    const why = reasons[kind];
    return why ? { kind, why } : [];
  });
}

export function weigh(risks: readonly Risk[]): number {
  return risks.reduce((sum, { kind }) => sum + WEIGHTS[kind], 0);
}

function inHistory({ team, task, handIns }: Facts): Reasons {
  const refusals = handIns.flat().filter((ruling) => ruling.kind === 'reject');
  const { conflicts = [], lostForeign = [], lostOwn = [] } = task.findings?.resolution ?? {};
  const clashed = refusals.flatMap(({ evidence }) => (evidence?.conflicts as string[] | undefined) ?? []);
  const lost = listed("One side's change is not kept as it was, in", [...lostForeign, ...lostOwn]);
  const resolved = listed('Its worker resolved a conflict in', [...conflicts, ...clashed]);
  const reverted = lastRevert(team, task.id);
  return {
    'sent back':
      refusals.length > 0 &&
      `${refusals.length > 1 ? `${refusals.length} times, the last` : 'Once,'} because ${refusals.at(-1)?.why}`,
    'resolved a conflict': [resolved, lost].filter(Boolean).join('. '),
    redone:
      reverted &&
      (reverted.as === 'rejected' ? `You rejected it with: "${reverted.note}"` : 'It had been taken out of the work.'),
  };
}

function inWork({ team: { settings }, task, files }: Facts): Reasons {
  if (task.commit === null) return { 'no commit': task.assignee && 'It was closed as done with no change.' };
  const { tests, waived, diffstat, flaky, dummies, settings: configs = [] } = task.findings ?? {};
  const paths = (which: (file: ChangedFile) => boolean): string[] => files.filter(which).map(({ path }) => path);
  const isAbsent = (side: string): boolean => side.startsWith('000000');
  // Where no results of single tests could be read, only the files' names tell.
  const ofTests = tests
    ? [...(waived?.tests ?? []), ...tests.removed, ...tests.changed, ...(tests.skipped ?? [])]
    : paths(({ path, before }) => isMaterial(path) && !isAbsent(before));
  const isTested = tests ? tests.added.length + tests.changed.length > 0 : files.some(({ path }) => isMaterial(path));
  const lines = (diffstat?.insertions ?? 0) + (diffstat?.deletions ?? 0);
  const gatesOff = listed('These gates are off:', settings.gatesOff);
  return {
    'changes tests': listed('It changes, removes or skips', ofTests),
    'changes settings': listed('It changes', [...configs, ...paths(({ path }) => isRunnerConfig(path))]),
    'dummy secret': listed('It adds what looks like a secret, and declares it a dummy, in', dummies),
    unverified: settings.verifyCommand === null ? 'The team has no verify command.' : gatesOff,
    large: (lines > LARGE.lines || files.length > LARGE.files) && `${lines} lines in ${plural(files.length, 'file')}`,
    flaky: listed('Failed once, and then passed:', flaky),
    'deletes files': listed(
      'It deletes',
      paths(({ after }) => isAbsent(after)),
    ),
    'no test added': !isTested && files.some(({ path }) => isCode(path)) && 'It changes code, and no test with it.',
  };
}

function listed(lead: string, names: readonly string[] = []): string | false {
  return names.length > 0 && `${lead} ${listSome([...new Set(names)], NAMED)}`;
}
