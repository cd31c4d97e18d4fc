import { join } from 'node:path';
import { readIfExists } from '../../src/system/files.ts';
import type { Lab } from './lab.ts';

export const PR_URL = 'https://github.invalid/o/r/pull/7';

/** A real bare remote as `origin`, and a `gh` that keeps one pull request. Put `env` in the team's environment. */
export function addRemote(lab: Lab) {
  const [remote, dir] = [join(lab.dir, 'remote.git'), join(lab.dir, 'gh')];
  lab.git('init', '--quiet', '--bare', remote);
  lab.git('remote', 'add', 'origin', remote);
  lab.git('push', '--quiet', 'origin', 'HEAD');
  const script = `#!/bin/sh
cd '${dir}'
echo "$*" >> calls
case "$1 $2" in
  'pr list') cat listed 2>/dev/null || echo '[]' ;;
  'pr create')
    echo '[{"url":"${PR_URL}","state":"OPEN","isDraft":true}]' > listed
    if [ -e drop-reply ]; then echo 'connection reset' >&2; exit 1; fi
    echo '${PR_URL}' ;;
esac
`;
  lab.write(join(dir, 'gh'), script, 0o755);
  return {
    remote,
    env: { PATH: `${dir}:${lab.env.PATH}` },
    creations: () =>
      (readIfExists(join(dir, 'calls')) ?? '').split('\n').filter((line) => line.startsWith('pr create')),
    /** The pull request is made, and the answer never arrives. */
    dropReply: () => lab.write(join(dir, 'drop-reply'), ''),
    markReady: () => lab.write(join(dir, 'listed'), JSON.stringify([{ url: PR_URL, state: 'OPEN', isDraft: false }])),
    branches: () => lab.git('-C', remote, 'for-each-ref', '--format=%(refname:short)').split('\n'),
    tip: (branch: string) => lab.git('-C', remote, 'rev-parse', branch),
  };
}
