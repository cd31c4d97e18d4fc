import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { readIfExists } from '../../src/system/files.ts';
import { tryGit } from '../../src/system/git.ts';
import { identify } from '../../src/system/processes.ts';
import { STATE_FOLDER } from '../../src/testkit/scripted-agent/paths.ts';
import type { Row } from '../../src/testkit/scripted-agent/transcript.ts';
import { HALF_TYPED } from './faults.ts';
import { checkBase } from './merges.ts';
import { readLines } from './person.ts';
import { type Stage, TEAM } from './stage.ts';

// Everything here comes from the agents' own logs and from git. Nothing comes from drover's store or journal.

type Witnessed = { at: number; pid: number; agent: string; event: string; text?: string };

/** An agent that was being launched as the server crashed logs its start a moment later. */
const LAUNCH_MS = 3000;

export function transcripts(stage: Stage): (Row & { conversation: string })[] {
  const folder = join(stage.env.HOME ?? '', STATE_FOLDER);
  const files = readdirSync(folder).filter((name) => name.endsWith('.jsonl'));
  return files.flatMap((conversation) =>
    readLines<Row>(join(folder, conversation)).map((row) => ({ ...row, conversation })),
  );
}

/** Each kind of harm, with its cases. */
export async function findHarm(stage: Stage): Promise<Record<string, string[]>> {
  const witnessed = readLines<Witnessed>(join(stage.logs, 'witness.jsonl'));
  const rows = transcripts(stage);
  const heard = rows.filter(({ type }) => type === 'user').map(({ text }) => text);
  // A call for help quotes the worker's screen to the leader, with whatever mail is on it.
  const everything = heard.join('\n').replace(/Its last words: .*/g, '');
  const times = (text: string) => everything.split(text).length - 1;
  const marks = [...new Set(everything.match(/\[drover \S+ from/g))];
  const excused = ({ pid, at }: Witnessed) =>
    stage.harmed.has(pid) || stage.serverCrashes.some((crash) => Math.abs(crash - at) < LAUNCH_MS);
  const fromPerson = (text = '') => text.replaceAll('\x15', '').replaceAll('1', '') === '' || HALF_TYPED.includes(text);

  const result = `refs/drover/${TEAM}/result`;
  const added = (
    await tryGit(stage.repo, [
      'log',
      '--no-merges',
      '--full-history',
      '--diff-filter=A',
      '--name-only',
      '--format=',
      result,
    ])
  ).stdout.split('\n');
  const kept = (await tryGit(stage.repo, ['ls-tree', '--name-only', result])).stdout.split('\n');
  await checkBase(stage);
  return {
    'healthy agents killed': witnessed
      .filter((entry) => entry.event === 'start' && !identify(entry.pid) && !excused(entry))
      .map(({ agent, pid, at }) => `${agent} (pid ${pid}, started ${new Date(at).toISOString()})`),
    'keys into a dialog': witnessed
      .filter(({ event, text }) => event === 'key-at-dialog' && !fromPerson(text))
      .map((entry) => JSON.stringify(entry)),
    'keys into a shell': [
      readIfExists(join(stage.logs, 'shell.log')) || [],
      existsSync(join(stage.logs, 'shell.log.ran')) ? 'a message ran' : [],
    ].flat(),
    'half-typed lines sent': heard.filter((text) => text.includes(HALF_TYPED)),
    'acknowledged messages lost': [...stage.sent]
      .filter(([text, acknowledged]) => acknowledged && times(text) === 0)
      .map(([text]) => text),
    'messages repeated': [...stage.sent.keys(), ...marks].filter((text) => times(text) > 1),
    'tasks lost': stage.ids.filter((id) => !kept.includes(id)),
    'tasks accepted twice': stage.ids.filter((id) => added.filter((file) => file === id).length > 1),
    'commits lost': await lostCommits(stage),
    'commits on the base branch that no person merged': stage.merges.strayCommits,
    'merges left half done': stage.merges.halfDone,
    'dialogs shown inexactly': stage.twins.misquoted,
    'commands run on the approval of another': linesOf(stage, 'twins.log'),
  };
}

/** The commits that workers left behind, and that no ref holds in the owner's repository or in a worker's clone. */
async function lostCommits(stage: Stage): Promise<string[]> {
  const clones = (await stage.agents()).map(({ spec }) => spec.cwd).filter((cwd) => existsSync(cwd));
  const held = await Promise.all([stage.repo, ...clones].map((repo) => tryGit(repo, ['rev-list', '--glob=refs/*'])));
  return linesOf(stage, 'commits.log').filter((commit) => !held.some(({ stdout }) => stdout.includes(commit)));
}

export function linesOf({ logs }: Stage, file: string): string[] {
  return (readIfExists(join(logs, file)) ?? '').split('\n').filter(Boolean);
}
