import { type Grammar, UUID } from '../shared/command-line.ts';

export const grammar: Grammar = {
  executable: /(^|\/)(copilot|copilot\/(npm-loader|index)\.js)$/,
  switches: `--allow-all --allow-all-mcp-server-instructions --allow-all-paths --allow-all-tools --allow-all-urls
    --assisted-approval --autopilot --banner --continue --disable-builtin-mcps --disable-client-telemetry
    --disallow-temp-dir --enable-all-github-mcp-tools --experimental --fleet --no-ask-user --no-auto-update --no-color
    --no-custom-instructions --no-mouse --no-remote --plain-diff --plan --remote --screen-reader --yolo`.split(/\s+/),
  lists: `--allow-tool --allow-url --available-tools --deny-tool --deny-url --excluded-tools
    --secret-env-vars`.split(/\s+/),
  conversation: ['--session-id', '-r', '--resume', '--continue', '--connect'],
  once: ['-i', '--interactive', '--fleet', '-n', '--name'],
  permissions: `--allow-all --yolo --allow-all-tools --allow-all-paths --allow-all-urls --allow-tool --allow-url
    --assisted-approval --autopilot --mode`.split(/\s+/),
  mayGrant: ['--agent', '--plugin-dir', '--config-dir'],
  notInteractive: '-p --prompt --acp -h --help -v --version config help init login mcp plugin update version'.split(
    ' ',
  ),
  id: UUID,
};
