import { posix } from 'node:path';
import type { Context } from '../../../agents/context.ts';
import { shellQuote } from '../../../system/shell.ts';
import { listSome, oneLine, present } from '../../../system/text.ts';
import { AGAIN } from '../../workspace/claim.ts';
import { workspaceOf } from '../../workspace/index.ts';
import { closersIn } from '../change/closing.ts';
import { changedIn, diffstatOf, stretchesOf } from '../change/own-work.ts';
import { type AddedSecret, addedSecrets } from '../change/secrets.ts';
import { changedSettings } from '../change/settings.ts';
import type { Candidate, Change, Gate, Ruling } from '../gate.ts';

/** The hand-in must change something, add no secret, and close no issue by itself. */
export const changeGate: Gate = {
  name: 'change',
  slow: false,
  applies: (_team, task) => task.commit !== null,
  async judge(ctx, candidate) {
    const ruling = await judgeSecrets(ctx, candidate);
    if (ruling.kind !== 'pass') return ruling;
    if (await changesFiles(candidate)) return (await rejectClosers(candidate)) ?? ruling;
    const output = `Do the work and commit it, then ${AGAIN}\nIf it truly needs no change, run: drover task done --no-changes --summary "why not"`;
    return { kind: 'reject', why: 'its commits are empty or cancel out, so it changes nothing', evidence: { output } };
  },
};

/** Notes for the person what the hand-in changes. It passes all, and so cannot be turned off. */
export const measureGate: Gate = {
  name: 'measure',
  slow: false,
  applies: (_team, task) => task.commit !== null,
  async judge(_ctx, { team, task, onto }) {
    const stretches = await stretchesOf(team, onto, task);
    const settings = await changedSettings(team, await changedIn(team, stretches));
    const found = { stretches, diffstat: await diffstatOf(team, stretches), ...(settings.length > 0 && { settings }) };
    return { kind: 'pass', findings: { [task.id]: found } };
  },
};

/** A shared branch also holds commits that no task handed in, and those of tasks that were given up. */
export const sharedSecretsGate: Gate<Change> = {
  name: changeGate.name,
  slow: false,
  applies: (team) => !workspaceOf(team).isolated,
  async judge(ctx, { team, tasks, onto, commit }) {
    const declared = [...tasks.map(({ findings }) => findings), ...(team.settings.reverted ?? [])];
    const dummies = declared.flatMap((each) => each?.dummies ?? []);
    const secrets = undeclared(await addedSecrets(ctx, team, onto, [[onto, commit]]), dummies);
    return secrets.length > 0 ? { kind: 'reject', why: describeSecrets(secrets) } : { kind: 'pass' };
  },
};

export async function changesFiles({ team, task, onto }: Candidate): Promise<boolean> {
  // A merge that needed no mending still brings its commit in.
  return !!task.terms?.brings || (await changedIn(team, await stretchesOf(team, onto, task))).length > 0;
}

export async function judgeSecrets(ctx: Context, { team, task, onto }: Candidate): Promise<Ruling> {
  const stretches = await stretchesOf(team, onto, task);
  const [from = onto] = stretches[0] ?? [];
  const { isolated } = workspaceOf(team);
  const added = await addedSecrets(ctx, team, isolated && !task.terms?.brings ? onto : from, stretches);
  // A worker names a file from the repository's top, or from the folder that it works in.
  const declared = (task.declared?.dummies ?? []).flatMap((file) => [
    posix.normalize(file),
    posix.join(team.settings.folders?.work ?? '', file),
  ]);
  const secrets = undeclared(added, declared);
  if (secrets.length === 0) {
    const dummies = pathsOf(added);
    return { kind: 'pass', ...(dummies.length > 0 && { findings: { [task.id]: { dummies } } }) };
  }
  const doubtful = pathsOf(secrets.filter(({ name }) => name === null));
  const output = present([
    isolated
      ? `A later commit cannot take it out of the history. Run \`git reset --soft ${from.slice(0, 12)}\`, take it out of the files, stage them and commit afresh, then ${AGAIN}`
      : 'It is in the history of a shared branch, which only a person may rewrite. Take it out of the files and commit, then run: drover task block --reason "a secret was committed"',
    doubtful.length > 0 &&
      `If it is only a test's dummy, which opens nothing, hand in with: ${doubtful.map((path) => `--dummy-secret ${shellQuote(path)}`).join(' ')}`,
    isolated && 'If the task cannot be done without it, run: drover task block --reason "why"',
  ]).join('\n');
  return { kind: 'reject', why: describeSecrets(secrets), evidence: { output } };
}

/** A commit stays in the history if its task is dropped, and would close the issue all the same. */
async function rejectClosers({ team, task, onto }: Candidate): Promise<Ruling | undefined> {
  // A shared branch, and a merge that brings others' commits in, are not the worker's to rewrite. The report tells of those.
  if (!workspaceOf(team).isolated || task.terms?.brings) return undefined;
  const [[from, to] = [onto, onto]] = await stretchesOf(team, onto, task);
  const [closer] = await closersIn(team, to, [onto, from]);
  if (!closer) return undefined;
  const why = `a commit's message says "${oneLine(closer.words, 100)}", and only the pull request may close an issue`;
  const output = `Run \`git reset --soft ${from.slice(0, 12)}\` and commit afresh without those words, then ${AGAIN}`;
  return { kind: 'reject', why, evidence: { output } };
}

/** A value that the owner really uses is no dummy, whatever is declared. */
function undeclared(added: readonly AddedSecret[], dummies: readonly string[]): AddedSecret[] {
  return added.filter(({ path, name }) => name !== null || path === null || !dummies.includes(path));
}

function pathsOf(secrets: readonly AddedSecret[]): string[] {
  return [...new Set(secrets.flatMap(({ path }) => path ?? []))];
}

function describeSecrets(secrets: readonly AddedSecret[]): string {
  const places = secrets.map(({ path, line, name }) => {
    const place = path === null ? "a commit's message" : `${oneLine(path)}:${line}`;
    return name ? `${place} (the value of ${name})` : place;
  });
  return `its commits add what looks like a secret, in ${listSome([...new Set(places)])}`;
}
