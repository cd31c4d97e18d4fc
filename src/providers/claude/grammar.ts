import { type Grammar, UUID } from '../shared/command-line.ts';
import { harmlessSettings } from './grants.ts';

export const grammar: Grammar = {
  // The native installer names the binary after its version.
  executable: /(^|\/)(claude(\.exe)?|claude\/versions\/\d[^/]*|claude-code\/cli(-wrapper)?\.c?js)$/,
  switches: `--allow-dangerously-skip-permissions --ax-screen-reader --bare --brief --chrome --no-chrome -c --continue
    --dangerously-skip-permissions --disable-slash-commands --exclude-dynamic-system-prompt-sections --fork-session
    --ide --restricted --safe-mode --strict-mcp-config --tmux --verbose`.split(/\s+/),
  lists: `--add-dir --allowedTools --allowed-tools --betas --disallowedTools --disallowed-tools --file --mcp-config
    --tools`.split(/\s+/),
  conversation: ['--session-id', '-r', '--resume', '-c', '--continue', '--from-pr', '--teleport'],
  fork: ['--fork-session'],
  once: ['-w', '--worktree', '--tmux'],
  permissions: `--dangerously-skip-permissions --allow-dangerously-skip-permissions --permission-mode
    --permission-prompts --allowedTools --allowed-tools`.split(/\s+/),
  mayGrant: '--settings --managed-settings --agent --agents --plugin-dir --plugin-url --permission-prompt-tool'.split(
    ' ',
  ),
  harmless: (option, value) => (option === '--settings' ? harmlessSettings(value) : null),
  notInteractive: `-p --print --bg --background -h --help -v --version agents attach auth doctor gateway install logs
    mcp plugin plugins setup-token update upgrade`.split(/\s+/),
  id: UUID,
};
