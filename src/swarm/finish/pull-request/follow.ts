import type { Context } from '../../../agents/context.ts';
import { aboutTeam, record } from '../../../store/journal.ts';
import { redact, redactorFor } from '../../../store/redaction.ts';
import type { Db, Team } from '../../../store/schema.ts';
import { listTasks, type NewTask } from '../../../store/tasks.ts';
import { changePullRequest, getTeam, reopenTeam } from '../../../store/teams.ts';
import { atomically } from '../../../store/transaction.ts';
import { DroverError, isPassing, messageOf } from '../../../system/errors.ts';
import { baseRepository, GhError } from '../../../system/gh.ts';
import { AskLater } from '../../../system/gh-poll.ts';
import { oneLine } from '../../../system/text.ts';
import { readFailedChecks, readPull, readThreads, type Subject } from '../../sources/pull-request/feedback.ts';
import { tasksOfChecks, tasksOfThreads } from '../../sources/pull-request/tasks.ts';
import { addToTeam, apply } from '../../tasks/apply.ts';
import { describeSpent, isFollowing } from '../../tasks/following.ts';
import { tickOf } from '../../tasks/snapshot.ts';
import { teamEnvironment } from '../../workspace/layout.ts';
import { branchOf, remoteTip } from './branch.ts';
import { bringBase, bringTheirs } from './incoming.ts';
import { findPullRequest, pageOf } from './page.ts';

/** How often a push or a call of gh that failed is tried again, each time once GitHub has answered. */
const RETRIES = 3;
/** The rest after a failure grows with the trouble's age. GitHub asks for a minute after a limit that names no time. */
const REST_MS = { rateLimited: 60_000, most: 15 * 60_000 };

/** One reading of the pull request, whose feedback becomes tasks. Trouble with GitHub is stored, and is no failure. */
export async function followPullRequest(ctx: Context, team: Team): Promise<void> {
  try {
    await read(ctx, team);
    if (team.settings.pullRequest?.trouble) await changePullRequest(ctx.db, team.name, { trouble: undefined });
  } catch (error) {
    if (isPassing(error)) throw error;
    await noteTrouble(ctx, team, error);
  }
}

async function read(ctx: Context, team: Team): Promise<void> {
  const { url, spent, failures = 0 } = team.settings.pullRequest ?? {};
  const place = { cwd: team.repo, env: teamEnvironment(ctx.home, team.name) };
  const branch = await branchOf(team, place.env);
  const retry = async (): Promise<void> => {
    if (!team.verdict || failures === 0 || failures > RETRIES) return;
    await findPullRequest(await pageOf(branch));
    await remoteTip(branch);
    await whileFollowed(ctx, team, async (tx, { verdict }) => {
      if (verdict?.at === team.verdict?.at) await reopenTeam(tx, team.name);
    });
  };
  if (!url) return retry();
  const repository = await baseRepository(place);
  if (!repository) throw new DroverError('refused', `no remote of ${team.repo} is on GitHub`);
  const subject: Subject = { github: { ...place, ...repository }, number: Number(url.split('/').at(-1)) };
  const pull = await readPull(subject);
  if (pull.state !== 'open') return end(ctx, team, pull.merged ? 'merged' : 'closed');
  const head = pull.head.sha;
  // For a moment after a push, GitHub still speaks of the commit before.
  const isCurrent = async (): Promise<boolean> => (await remoteTip(branch)) === head;
  if (!(await bringTheirs(ctx, branch, head, isCurrent))) return;
  await retry();
  if (spent) return;

  const known = new Set((await listTasks(ctx.db, team.name)).map(({ id }) => id));
  const redactor = await redactorFor(ctx.db, { team: team.name });
  const safe = (text: string): string => redactor.text(text);
  const feeds = [
    async () => {
      if (pull.mergeable === false && (await isCurrent()))
        await bringBase(ctx, branch, () => addRound(ctx, team, head, []));
    },
    async () => {
      const checks = (await readFailedChecks(subject, head)).filter(({ id }) => !known.has(id));
      if (checks.length > 0 && (await isCurrent()))
        await addRound(ctx, team, head, await tasksOfChecks(subject.github, checks, safe));
    },
    async () => {
      const { threads, unproven } = await readThreads(subject, known);
      if (threads.length > 0) await addRound(ctx, team, head, tasksOfThreads(threads, known, safe));
      for (const { cause, login, html_url: where = url } of unproven) await passOver(ctx, team, cause, login, where);
    },
  ];
  // A token that may not read checks can still read comments.
  const faults: unknown[] = [];
  for (const feed of feeds) {
    await feed().catch((error: unknown) => {
      if (error instanceof GhError && error.rateLimited) throw error;
      faults.push(error);
    });
  }
  if (faults.length > 0) throw faults[0];
}

/** A person may have stopped the team, or held it, while GitHub was being read. */
function whileFollowed<T>(ctx: Context, { name }: Team, change: (tx: Db, team: Team) => Promise<T>): Promise<T | null> {
  return atomically(ctx.db, async (tx) => {
    const team = await getTeam(tx, name);
    return isFollowing(team, Date.now()) && !team.held && team.host === ctx.home.host ? change(tx, team) : null;
  });
}

/** All the feedback on one `head` is one round. False if there is none left for it. */
async function addRound(ctx: Context, seen: Team, head: string, tasks: readonly NewTask[]): Promise<boolean> {
  const added = await whileFollowed(ctx, seen, async (tx, team) => {
    const { rounds: before = [], tasks: earlier = [], spent } = team.settings.pullRequest ?? {};
    const rounds = [...new Set([...before, head])];
    if (rounds.length > ctx.config.limits.prRounds) {
      await changePullRequest(tx, team.name, { spent: true });
      if (!spent) await record(tx, aboutTeam(team), { event: 'pull-request-spent', text: describeSpent(team) });
      return false;
    }
    await changePullRequest(tx, team.name, { rounds, tasks: [...earlier, ...tasks.map(({ id }) => id)] });
    await addToTeam(tx, team, tasks, ({ id, title }) => `the pull request added task ${id}: ${title}`);
    return true;
  });
  return added === true;
}

async function passOver(ctx: Context, seen: Team, cause: string, login: string, where: string): Promise<void> {
  await whileFollowed(ctx, seen, async (tx, team) => {
    const { passedOver = [] } = team.settings.pullRequest ?? {};
    if (passedOver.includes(cause)) return;
    await changePullRequest(tx, team.name, { passedOver: [...passedOver, cause] });
    const text = `GitHub does not say whether ${login} has write access, so this is no task: ${where}\nTo make it one, repeat it in a comment of your own.`;
    await record(tx, aboutTeam(team), { event: 'pull-request-trouble', text, alert: true });
  });
}

/** What is left of its feedback has nowhere to go. Unfinished work is saved, as for any task that is skipped. */
async function end(ctx: Context, seen: Team, ended: 'merged' | 'closed'): Promise<void> {
  await whileFollowed(ctx, seen, async (tx, team) => {
    const { url, tasks: feedback = [] } = team.settings.pullRequest ?? {};
    await changePullRequest(tx, team.name, { ended });
    const text = `the pull request ${url} is ${ended}, and is no longer followed`;
    await record(tx, aboutTeam(team), { event: 'pull-request-ended', text });
    for (const task of (await listTasks(tx, team.name)).filter(({ id }) => feedback.includes(id)))
      await apply(ctx, tx, task, { kind: 'skipped', reason: `the pull request was ${ended}`, tellWorker: true });
  });
}

/** A person is told once: at once of what only they can mend, and otherwise when it has lasted a tick. */
async function noteTrouble(ctx: Context, seen: Team, error: unknown): Promise<void> {
  const text = oneLine(await redact(ctx.db, { team: seen.name }, messageOf(error)), 500);
  await atomically(ctx.db, async (tx) => {
    const team = await getTeam(tx, seen.name);
    const now = Date.now();
    const { url, trouble: before } = team.settings.pullRequest ?? {};
    const since = before?.since ?? now;
    const rateLimited = error instanceof GhError && error.rateLimited;
    const rest = Math.max(Math.min((now - since) / 2, REST_MS.most), rateLimited ? REST_MS.rateLimited : 0);
    const retryAt = error instanceof AskLater ? error.at : now + rest;
    const isRefusal = error instanceof DroverError && error.kind === 'refused';
    const alert = !before?.told && (isRefusal || now - since >= tickOf(ctx, team));
    await changePullRequest(tx, team.name, {
      trouble: { text, since, retryAt, rateLimited, told: alert || !!before?.told },
    });
    const said = `the pull request ${url ?? `of team ${team.name}`} cannot be followed just now: ${text}`;
    if (alert || !before) await record(tx, aboutTeam(team), { event: 'pull-request-trouble', text: said, alert });
  });
}
