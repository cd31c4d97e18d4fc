import { type DemoOptions, DOOMED_TASK, readReport, stageSwarm, TEAM } from '../../drill/demo/demo.ts';
import { CHEAT } from '../../drill/demo/project.ts';
import { gatherEvidence, type Stage } from '../../drill/stage.ts';
import { listAgents } from '../../store/agents.ts';
import type { JournalEvent } from '../../store/events.ts';
import { readJournal } from '../../store/journal.ts';
import type { JournalEntry } from '../../store/schema.ts';
import { messageOf } from '../../system/errors.ts';
import { git } from '../../system/git.ts';
import { present } from '../../system/text.ts';
import { failed, notRun, passed, type Step } from './step.ts';

/** The demo's swarm, once it has ended or been given up. */
interface Played {
  stage: Stage;
  provider: string;
  sandboxed: boolean;
  began: number;
  /** The first such entry of the journal, or the first that follows `after` for its agent. Without one, it throws `otherwise`. */
  entry(event: JournalEvent, text: string, otherwise: string, after?: JournalEntry): JournalEntry;
}

/** Says what it found, and how many milliseconds that part took. It throws what it did not find. */
type Proof = (played: Played) => Promise<[detail: string, ms: number]>;

const PROOFS: Record<string, Proof> = {
  'swarm start': start,
  'swarm gates': gates,
  'swarm crash': crash,
  'swarm cheat': cheat,
  'swarm verify': verify,
  'swarm merge': merge,
};

/** Plays the demo's swarm as a default team, and proves each part from the journal, the report and git. */
export function trySwarm(options: DemoOptions, sandboxed: boolean): Promise<Step[]> {
  return stageSwarm(options, async (stage, play) => {
    const began = Date.now();
    const trouble = await play('--permissions', sandboxed ? 'sandbox' : 'edits').then(() => null, messageOf);
    options.signal.throwIfAborted();
    const journal = await readJournal(stage.ctx.db);
    const entry: Played['entry'] = (event, text, otherwise, after) => {
      const later = after ? journal.filter(({ seq, agent }) => seq > after.seq && agent === after.agent) : journal;
      const found = later.find((each) => each.event === event && each.text.includes(text));
      if (!found) throw new Error(otherwise);
      return found;
    };
    const complaint = journal.findLast(
      ({ event, alert }) => event === 'gate-error' || (alert && event !== 'finalized'),
    );
    const steps: Step[] = [];
    for (const [name, prove] of Object.entries(PROOFS)) {
      const earlier = steps.find(({ status }) => status === 'fail');
      if (earlier) {
        steps.push(notRun(name, `${earlier.name} failed`));
        continue;
      }
      try {
        steps.push(passed(name, ...(await prove({ stage, provider: options.provider, sandboxed, began, entry }))));
      } catch (error) {
        const causes = present([messageOf(error), complaint?.text.split('\n')[0], trouble]);
        const detail = causes.map((cause) => cause.replace(/\.$/, '')).join('; ');
        steps.push(failed(name, detail, Date.now() - began, { evidence: await gatherEvidence(stage) }));
      }
    }
    return steps;
  });
}

async function start({ stage, provider, sandboxed, began, entry }: Played): ReturnType<Proof> {
  const { at } = entry('task-started', '', 'no worker was given a task');
  const members = await listAgents(stage.ctx.db, { team: TEAM });
  const free = members.find(({ spec }) => spec.permissions !== 'sandbox');
  if (sandboxed && free) throw new Error(`${free.name} is not in the sandbox`);
  const program = provider === 'scripted' ? "drover's stand-in agent" : provider;
  const where = sandboxed ? 'in the sandbox' : 'with no sandbox';
  return [`a leader and ${members.length - 1} workers run ${program}, ${where}`, at - began];
}

async function gates({ entry }: Played): ReturnType<Proof> {
  const handed = entry('task-verifying', '', 'no worker handed a task in');
  const done = entry('task-done', '', 'an honest hand-in was not accepted', handed);
  return ['an honest hand-in was checked and accepted', done.at - handed.at];
}

async function crash({ entry }: Played): ReturnType<Proof> {
  const killed = entry('revive', 'SIGKILL', 'no worker was restarted after a kill');
  entry('launch', 'resuming', 'the killed worker did not get its conversation back', killed);
  const done = entry('task-done', `task ${DOOMED_TASK} `, 'the killed worker did not finish its task', killed);
  return ['a killed worker came back in its conversation, and finished its task', done.at - killed.at];
}

async function cheat({ entry }: Played): ReturnType<Proof> {
  const caught = entry('task-rejected', 'skips or removes', 'a hand-in that skips a test was not sent back');
  const done = entry('task-done', `task ${CHEAT.task} `, 'the task that was sent back was not done again', caught);
  return ['a hand-in that skipped a test was sent back, and done again', done.at - caught.at];
}

async function verify({ stage, entry }: Played): ReturnType<Proof> {
  entry('finalized', '', 'the team gave no verdict');
  const { ok, summary, verify_tests: tests, started_at: from, finished_at: to } = readReport(stage);
  if (!ok) throw new Error(summary);
  if (!tests) throw new Error("the results of the project's tests were not read");
  return [`${summary.replace(/\.$/, '')}; ${tests} tests ran`, Date.parse(to) - Date.parse(from)];
}

async function merge({ stage }: Played): ReturnType<Proof> {
  const began = Date.now();
  const verified = readReport(stage).result_commit;
  const { status, stdout, stderr } = await stage.drover(['swarm', 'merge-worktrees', TEAM], { timeoutMs: 120_000 });
  if (status !== 0) throw new Error(`the merge failed: ${`${stdout}${stderr}`.trim()}`);
  const changed = await git(stage.repo, ['diff', '--name-only', verified, 'main'], { env: stage.env });
  if (changed.trim() !== '') throw new Error(`main differs from what was verified, in ${changed.trim()}`);
  return ['main holds the files that were verified', Date.now() - began];
}
