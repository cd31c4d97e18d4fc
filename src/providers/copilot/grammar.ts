import { type Grammar, UUID } from '../shared/command-line.ts';
import { words } from '../shared/launching.ts';

export const grammar: Grammar = {
  executable: /(^|\/)(copilot|copilot\/(npm-loader|index)\.js)$/,
  switches: words(`--allow-all --allow-all-mcp-server-instructions --allow-all-paths --allow-all-tools --allow-all-urls
    --assisted-approval --autopilot --banner --continue --disable-builtin-mcps --disable-client-telemetry
    --disallow-temp-dir --enable-all-github-mcp-tools --experimental --fleet --no-ask-user --no-auto-update --no-color
    --no-custom-instructions --no-mouse --no-remote --plain-diff --plan --remote --screen-reader --yolo`),
  lists: words('--allow-tool --allow-url --available-tools --deny-tool --deny-url --excluded-tools --secret-env-vars'),
  conversation: ['--session-id', '-r', '--resume', '--continue', '--connect'],
  once: ['-i', '--interactive', '--fleet', '-n', '--name'],
  permissions: words(`--allow-all --yolo --allow-all-tools --allow-all-paths --allow-all-urls --allow-tool --allow-url
    --assisted-approval --autopilot --mode`),
  mayGrant: ['--agent', '--plugin-dir', '--config-dir'],
  notInteractive: words('-p --prompt --acp -h --help -v --version config help init login mcp plugin update version'),
  id: UUID,
};
