import { type Grammar, UUID } from '../shared/command-line.ts';
import { words } from '../shared/launching.ts';

export const grammar: Grammar = {
  executable: /(^|\/)grok(-build|-native|-\d[^/]*)?$/,
  switches: words(`--always-approve --dangerously-skip-permissions -c --continue --debug --disable-web-search
    --fork-session --fullscreen --minimal --no-alt-screen --no-plan --no-subagents --oauth --restore-code --trust
    --verbatim --yolo`),
  conversation: ['-s', '--session-id', '-r', '--resume', '-c', '--continue'],
  fork: ['--fork-session'],
  once: ['-w', '--worktree', '--worktree-ref', '--ref', '--restore-code'],
  permissions: words('--always-approve --yolo --dangerously-skip-permissions --permission-mode --allow --allowedTools'),
  mayGrant: ['--agent', '--agents', '--agent-profile', '--plugin-dir'],
  notInteractive: words(`-p --single --prompt-file --prompt-json -h --help -v --version agent dashboard doctor leader
    login logout mcp models sessions update wrap`),
  id: UUID,
};
