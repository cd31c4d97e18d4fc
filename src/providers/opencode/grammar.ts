import type { Grammar } from '../shared/command-line.ts';

export const grammar: Grammar = {
  executable: /(^|\/)\.?opencode(\.exe)?$/,
  switches:
    '--auto -c --continue --fork --mdns --mini --no-replay --print-logs --pure --yolo --dangerously-skip-permissions'.split(
      ' ',
    ),
  conversation: ['-s', '--session', '-c', '--continue'],
  fork: ['--fork'],
  once: ['--prompt'],
  permissions: ['--auto', '--yolo', '--dangerously-skip-permissions'],
  mayGrant: ['--agent'],
  // With no agent named, a resumed session may go on with the one that it had. These two are OpenCode's own.
  harmless: (_, agent) => (agent === 'plan' ? agent : 'build'),
  notInteractive: `-h --help -v --version acp agent attach auth db debug export github import mcp models providers run
    serve session stats upgrade web`.split(/\s+/),
  takesFolder: true,
  id: /^ses_\w+$/,
};
