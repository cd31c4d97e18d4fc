import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Environment } from '../../providers/provider.ts';
import { DroverError } from '../../system/errors.ts';
import { realPath } from '../../system/files.ts';
import { TRUSTED_FILE } from '../scripted-agent/paths.ts';

export interface HomeOptions {
  home: string;
  modelUrl: string;
  /** The folders that the program must not ask about. */
  trusted: string[];
  /** Pose as a subscription, for which Claude Code shows a cap's reset time. The other programs ignore it. */
  subscription?: boolean;
}

const DUMMY_KEY = 'dummy-key-for-the-scripted-model';

/** For each program, what fills its home. It returns the variables that the program needs besides. */
const HOMES = new Map<string, (options: HomeOptions) => Environment>([
  ['claude', claudeHome],
  ['codex', codexHome],
  ['copilot', copilotHome],
  ['grok', grokHome],
  ['gemini', geminiHome],
  ['opencode', opencodeHome],
  ['scripted', scriptedHome],
]);

/** Writes text as it is, and anything else as JSON. */
function writeUnder(home: string, path: string, content: string | object): void {
  const file = join(home, path);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content, null, 2));
}

function claudeHome({ home, modelUrl, trusted, subscription }: HomeOptions): Environment {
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
    // Its login in the Keychain is named after this folder, and not after HOME. So it cannot come upon the user's own.
    ...(process.platform === 'darwin' && { CLAUDE_SECURESTORAGE_CONFIG_DIR: join(home, '.claude') }),
  };
}

function codexHome({ home, modelUrl, trusted }: HomeOptions): Environment {
  // A JSON string is also a TOML string.
  const projects = trusted.map((folder) => `[projects.${JSON.stringify(folder)}]\ntrust_level = "trusted"\n`);
  const config = `model_provider = "scripted"
check_for_update_on_startup = false

[model_providers.scripted]
name = "Scripted"
base_url = "${modelUrl}/v1"
wire_api = "responses"
env_key = "SCRIPTED_MODEL_KEY"
request_max_retries = 0
stream_max_retries = 1
`;
  writeUnder(home, '.codex/config.toml', [config, ...projects].join('\n'));
  return { SCRIPTED_MODEL_KEY: DUMMY_KEY };
}

function copilotHome({ home, modelUrl, trusted }: HomeOptions): Environment {
  writeUnder(home, '.copilot/config.json', { trustedFolders: trusted });
  return {
    COPILOT_OFFLINE: 'true',
    COPILOT_MODEL: 'gpt-4.1',
    COPILOT_PROVIDER_BASE_URL: `${modelUrl}/v1`,
    COPILOT_PROVIDER_API_KEY: DUMMY_KEY,
  };
}

function grokHome({ home, modelUrl, trusted }: HomeOptions): Environment {
  const config = `[models]
default = "scripted"

[model.scripted]
model = "scripted"
base_url = "${modelUrl}/v1"
api_key = "${DUMMY_KEY}"
`;
  writeUnder(home, '.grok/config.toml', config);
  const folders = trusted.map((folder) => `[folders.${JSON.stringify(folder)}]\ntrusted = true\ndecided_at = 0\n`);
  writeUnder(home, '.grok/trusted_folders.toml', folders.join('\n'));
  return {
    GROK_DISABLE_AUTOUPDATER: '1',
    GROK_MAX_RETRIES: '1',
    GROK_TELEMETRY_ENABLED: '0',
    GROK_TELEMETRY_TRACE_UPLOAD: '0',
  };
}

function geminiHome({ home, modelUrl, trusted }: HomeOptions): Environment {
  writeUnder(home, '.gemini/settings.json', {
    security: { auth: { selectedType: 'gemini-api-key' } },
    // `maxAttempts` stays as it is: when they are spent Gemini CLI starts over, so a low one only floods the model.
    general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
    privacy: { usageStatisticsEnabled: false },
  });
  writeUnder(home, '.gemini/trustedFolders.json', Object.fromEntries(trusted.map((path) => [path, 'TRUST_FOLDER'])));
  return { GEMINI_API_KEY: DUMMY_KEY, GOOGLE_GEMINI_BASE_URL: modelUrl };
}

/** OpenCode never asks about trust. */
function opencodeHome({ home, modelUrl }: HomeOptions): Environment {
  writeUnder(home, '.config/opencode/opencode.json', {
    model: 'scripted/scripted',
    enabled_providers: ['scripted'],
    share: 'disabled',
    provider: {
      scripted: {
        npm: '@ai-sdk/openai-compatible',
        name: 'Scripted',
        options: { baseURL: `${modelUrl}/v1`, apiKey: DUMMY_KEY },
        models: { scripted: { name: 'Scripted', limit: { context: 1_000_000, output: 10_000 } } },
      },
    },
  });
  return {
    OPENCODE_DISABLE_AUTOUPDATE: '1',
    OPENCODE_DISABLE_DEFAULT_PLUGINS: '1',
    OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
    OPENCODE_DISABLE_MODELS_FETCH: '1',
  };
}

function scriptedHome({ home, modelUrl, trusted }: HomeOptions): Environment {
  writeUnder(home, TRUSTED_FILE, trusted);
  return { SCRIPTED_MODEL_URL: modelUrl };
}

export function canRunScripted(provider: string): boolean {
  return HOMES.has(provider);
}

/**
 * Fills a throwaway home so that a program reaches its prompt on the scripted model, with no account.
 * The caller adds PATH, TERM and LANG to `env`.
 */
export function prepareHome(provider: string, options: HomeOptions): { env: Environment } {
  const prepare = HOMES.get(provider);
  if (!prepare) {
    const known = [...HOMES.keys()].join(', ');
    throw new DroverError('usage', `"${provider}" cannot run on the scripted model.`, `These can: ${known}`);
  }
  mkdirSync(options.home, { recursive: true });
  // Programs look their folder up with links resolved, and the temporary folder is behind one on macOS.
  const trusted = options.trusted.map(realPath);
  return { env: { HOME: options.home, ...prepare({ ...options, trusted }) } };
}
