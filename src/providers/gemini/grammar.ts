import { type Grammar, UUID } from '../shared/command-line.ts';
import { words } from '../shared/launching.ts';

export const grammar: Grammar = {
  executable: /(^|\/)(gemini(\.js)?|gemini-cli\/dist\/index\.js)$/,
  switches: words(`--accept-raw-output-risk -d --debug --raw-output -s --sandbox --screen-reader --skip-trust -y
    --yolo`),
  conversation: ['--session-id', '-r', '--resume', '--session-file'],
  once: ['-i', '--prompt-interactive', '-w', '--worktree'],
  permissions: ['-y', '--yolo', '--approval-mode', '--approvalMode', '--allowed-tools', '--allowedTools'],
  mayGrant: ['--policy', '--admin-policy', '--adminPolicy'],
  notInteractive: words(`-p --prompt --acp --experimental-acp -h --help -v --version -l --list-extensions
    --list-sessions extensions hooks mcp models skills`),
  id: UUID,
};
