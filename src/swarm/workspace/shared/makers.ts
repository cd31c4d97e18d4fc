import { git } from '../../../system/git.ts';
import { oneLine } from '../../../system/text.ts';

/**
 * Who made each commit on a shared branch. git starts a reflog entry with a member's name, which drover puts in its
 * `GIT_REFLOG_ACTION`, and any other with a word such as `commit`. One that was only pulled in has no maker.
 */
export async function readMakers(repo: string): Promise<Map<string, string>> {
  const log = await git(repo, ['reflog', '--no-show-signature', '--format=%H%x00%gs%x00%at %ae%x00%s', 'HEAD']);
  const [makers, originals] = [new Map<string, string>(), new Map<string, string>()];
  for (const line of log.split('\n').reverse()) {
    const [commit = '', entry = '', author, subject = ''] = line.split('\0');
    const [, name = '', step = '', said] = /^([^ :]+)(.*?): (.*)$/s.exec(entry) ?? [];
    // A rebase copies everybody's commits under the name of whoever runs it.
    const copied = /\((pick|continue|finish)\)$/.test(step);
    // An entry that makes a commit quotes its first line, unlike one that only moves HEAD there.
    const made = said !== undefined && oneLine(subject).startsWith(oneLine(said));
    if (makers.has(commit) || !(made || copied)) continue;
    const identity = `${author} ${subject}`;
    const maker = copied ? (originals.get(identity) ?? '') : name;
    makers.set(commit, maker);
    originals.set(identity, maker);
  }
  return makers;
}
