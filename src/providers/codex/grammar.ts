import { type Grammar, UUID } from '../shared/command-line.ts';
import { words } from '../shared/launching.ts';

/** Config keys and features that bear on approvals. A trusted project brings its own config, rules and hooks. */
const GRANTING =
  /^[^=]*(approv|sandbox|permission|guardian|hooks)|^\W*(profiles?|projects|plugins|rules)\b|approval_mode|^\W*features\s*=/;

export const grammar: Grammar = {
  executable: /(^|\/)codex(\.js|-(x86_64|aarch64)-[\w-]+)?$/,
  switches: words(`--all --approve-for-me --dangerously-bypass-approvals-and-sandbox --dangerously-bypass-hook-trust
    --last --full-auto --include-non-interactive --no-alt-screen --no-daemon --oss --search --strict-config --worktree
    --yolo`),
  lists: ['-i', '--image'],
  conversation: ['resume', 'fork', '--last', '--all', '--include-non-interactive'],
  fork: ['fork'],
  once: ['-i', '--image', '--worktree'],
  permissions: words(`--dangerously-bypass-approvals-and-sandbox --yolo --approve-for-me --full-auto -a
    --ask-for-approval -s --sandbox`),
  mayGrant: ['-c', '--config', '--enable', '-p', '--profile', '--dangerously-bypass-hook-trust'],
  harmless: (option, value) =>
    ['-c', '--config', '--enable'].includes(option) && !GRANTING.test(value) ? value : null,
  notInteractive: words(`-h --help -V --version app-server debug doctor e exec exec-server login logout mcp mcp-server
    queue remote-control review sandbox update`),
  id: UUID,
};
