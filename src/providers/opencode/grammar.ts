import type { Grammar } from '../shared/command-line.ts';
import { words } from '../shared/launching.ts';

export const grammar: Grammar = {
  executable: /(^|\/)\.?opencode(\.exe)?$/,
  switches: words(`--auto -c --continue --fork --mdns --mini --no-replay --print-logs --pure --yolo
    --dangerously-skip-permissions`),
  conversation: ['-s', '--session', '-c', '--continue'],
  fork: ['--fork'],
  once: ['--prompt'],
  permissions: ['--auto', '--yolo', '--dangerously-skip-permissions'],
  mayGrant: ['--agent'],
  // With no agent named, a resumed session may go on with the one that it had. These two are OpenCode's own.
  harmless: (_, agent) => (agent === 'plan' ? agent : 'build'),
  notInteractive: words(`-h --help -v --version acp agent attach auth db debug export github import mcp models providers
    run serve session stats upgrade web`),
  takesFolder: true,
  id: /^ses_\w+$/,
};
