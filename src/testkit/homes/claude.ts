import { join } from 'node:path';
import type { Environment } from '../../providers/provider.ts';
import { DUMMY_KEY, type HomeOptions, writeUnder } from './home.ts';

export function claudeHome({ home, modelUrl, trusted, subscription }: HomeOptions): Environment {
  writeUnder(home, '.claude.json', {
    hasCompletedOnboarding: true,
    // Claude Code remembers an approved key by its last 20 characters.
    customApiKeyResponses: { approved: [DUMMY_KEY.slice(-20)], rejected: [] },
    projects: Object.fromEntries(trusted.map((folder) => [folder, { hasTrustDialogAccepted: true }])),
  });
  writeUnder(home, '.claude/settings.json', { skipDangerousModePermissionPrompt: true });
  return {
    [subscription ? 'CLAUDE_CODE_OAUTH_TOKEN' : 'ANTHROPIC_API_KEY']: DUMMY_KEY,
    ANTHROPIC_BASE_URL: modelUrl,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    CLAUDE_CODE_MAX_RETRIES: '1',
    CLAUDE_CODE_TMPDIR: join(home, 'tmp'),
    DISABLE_AUTOUPDATER: '1',
  };
}
