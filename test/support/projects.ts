import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { defaultSpec } from '../../src/agents/launch/spec.ts';
import type { AgentSpec } from '../../src/store/schema.ts';
import { getTeam, updateTeam } from '../../src/store/teams.ts';
import type { Lab } from './lab.ts';
import { storeTeam } from './stored-team.ts';

/** Runs a shell script as the owner, in their checkout unless `cwd` says otherwise. */
export function asOwner(lab: Lab, script: string, cwd = lab.repo): string {
  return execFileSync('sh', ['-ec', script], { cwd, env: lab.env, stdio: 'pipe' }).toString().trim();
}

export const COMMIT_ALL = 'git add -A; git commit -qm Change';

/** Gives the project the submodule `lib`, which has the submodule `deep`. Both are named by relative addresses. */
export function addSubmodules(lab: Lab) {
  const add = 'git -c protocol.file.allow=always submodule --quiet';
  asOwner(
    lab,
    `git init -qb main deep; (cd deep; echo deep > file; ${COMMIT_ALL})
    git init -qb main lib; (cd lib; echo one > file; ${add} add ../deep deep; ${COMMIT_ALL})
    cd repo; ${add} add ../lib lib; ${add} update --init --recursive; ${COMMIT_ALL}`,
    lab.dir,
  );
  return {
    /** Commits in the submodule's own repository, and returns the commit. */
    advance: (content: string) =>
      asOwner(lab, `echo ${content} > file; ${COMMIT_ALL}; git rev-parse HEAD`, join(lab.dir, 'lib')),
  };
}

/** Writes the files into the owner's checkout, and commits those that are not ignored. */
export function commitProject(lab: Lab, files: Record<string, string>) {
  for (const [path, content] of Object.entries(files))
    lab.write(path, content, content.startsWith('#!') ? 0o755 : 0o644);
  lab.git('add', '--all');
  lab.git('commit', '--quiet', '--allow-empty', '-m', 'The project');
}

/**
 * A stored team whose one task has made these changes (null deletes a file). The function that it returns has
 * drover set that work up and verify it, and gives the output.
 */
export async function verifierOf(lab: Lab, changes: Record<string, string | null>, member: Partial<AgentSpec> = {}) {
  const stored = await storeTeam(lab, { workers: 1, member: { ...defaultSpec(lab.repo, {}), ...member } });
  for (const [path, content] of Object.entries(changes)) {
    if (content === null) lab.git('-C', stored.worktree(1), 'rm', '--quiet', path);
    else lab.write(join(stored.worktree(1), path), content);
  }
  await stored.accept('a', 1, {
    ...(Object.fromEntries(Object.entries(changes).filter(([, text]) => text)) as object),
    'done.txt': 'done',
  });
  return async (verifyCommand: string, setupCommand: string | null = null) => {
    const { settings } = await getTeam(lab.db, 't');
    await updateTeam(lab.db, 't', { settings: { ...settings, verifyCommand, setupCommand } });
    await lab.ok('swarm', 'finalize', 't');
    return stored.read('shared/verify.log').trim();
  };
}
