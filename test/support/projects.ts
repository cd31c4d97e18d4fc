import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import type { Lab } from './lab.ts';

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
