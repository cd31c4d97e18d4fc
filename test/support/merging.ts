import { getTask } from '../../src/store/tasks.ts';
import { getTeam } from '../../src/store/teams.ts';
import { verifyBase } from '../../src/swarm/gates/baseline.ts';
import { syncTask } from '../../src/swarm/tasks/sync.ts';
import { asOwner, COMMIT_ALL, commitProject } from './projects.ts';
import { openQuickLab } from './quick-lab.ts';
import { stepTeam } from './stored-team.ts';

/** Each line of a file in tests/ is a test: its name in quotes, and a command. */
const RUNNER = `for file in tests/*; do while IFS='"' read -r _ name check; do
  eval "$check" && fault= || fault='<failure/>'
  echo "<testcase file='$file' name='$name'>$fault</testcase>"
done < $file; done > cases
echo "<testsuite>$(cat cases)</testsuite>" > report.xml
! grep failure cases`;

const PROJECT = {
  'run.sh': RUNNER,
  list: 'start\n',
  'tests/a': '"old" true\n"two" true\n"three" true\n"start" grep -q start list\n',
};

/** A stored team with one worker, whose task "a" has added a line to `list` and a test for it. */
export async function openMerging(settings = {}, prepare = (_lab) => ({})) {
  const lab = await openQuickLab();
  commitProject(lab, PROJECT);
  const checks = { verify: 'each', verifyCommand: 'sh run.sh', verifyReport: 'report.xml' };
  const stored = await stepTeam(lab, [], { workers: 1, ...checks, ...settings }, prepare(lab));
  await stored.accept('a', 1, {
    list: 'start\nteam\n',
    'tests/a': `${PROJECT['tests/a']}"team" grep -q team list\n`,
  });
  const team = () => getTeam(lab.db, 't');
  return {
    ...stored,
    team,
    get: (id: string) => getTask(lab.db, 't', id),
    /** Commits what the script does in the owner's checkout, or in `cwd`. */
    change: (script: string, cwd?: string) => asOwner(lab, `${script}; ${COMMIT_ALL}; git rev-parse HEAD`, cwd),
    sync: (id: string) => syncTask(stored.ctx, { id }),
    verifyBase: async () => verifyBase(stored.ctx, await team()),
  };
}

/** What conflicts with task "a" in the code and in the tests, and also removes the test "old". */
export const CONFLICTING = `echo owner >> list; echo mine > mine
  { tail -n +2 tests/a; echo '"owner" grep -q owner list'; } > new; mv new tests/a`;

/** Keeps both sides of every conflict. */
export const KEEP_BOTH = `for file in list tests/a; do grep -v '^[<=>]' $file > new; mv new $file; done`;
