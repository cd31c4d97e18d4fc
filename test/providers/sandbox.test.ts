import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import type { Launch, LaunchRequest } from '../../src/providers/provider.ts';
import { mcpServersIn } from '../../src/providers/shared/toml.ts';
import { writeWhole } from '../../src/system/files.ts';
import { isWritable, resolveRules } from '../../src/system/sandbox/rules.ts';
import { PROGRAMS, RECORDED, setting } from './setting.ts';

/** A setting whose `cwd` is a clone of `origin`. */
function cloned(name: string) {
  const place = setting(name);
  const origin = join(place.home, 'project');
  for (const folder of [origin, place.cwd]) mkdirSync(join(folder, '.git'), { recursive: true });
  const launch = (changes: Partial<LaunchRequest> = {}) => place.launch({ origin, permissions: 'edits', ...changes });
  /** Whether the real file at this path in the home can be changed from the sandbox. */
  const writable = async (): Promise<(path: string) => boolean> => {
    const { files, rules = [] } = await launch({ permissions: 'sandbox' });
    for (const [path, text] of Object.entries(files)) writeWhole(join(place.dir, path), text);
    const mounts = resolveRules(rules);
    return (path) => isWritable(mounts, join(place.home, path));
  };
  return { ...place, origin, launch, writable };
}

type Cloned = ReturnType<typeof cloned>;

const TRUST: Record<string, [give: (place: Cloned) => void, isGiven: (launch: Launch, cwd: string) => boolean]> = {
  claude: [
    ({ write, origin }) => write('.claude.json', { projects: { [origin]: { hasTrustDialogAccepted: true } } }),
    ({ env }) => env.CLAUDE_CODE_SANDBOXED === '1',
  ],
  codex: [
    ({ write, origin }) => write('.codex/config.toml', `[projects."${origin}"]\ntrust_level = "trusted"\n`),
    ({ args }, cwd) => args.includes(`projects={"${cwd}"={"trust_level"="trusted"}}`),
  ],
  copilot: [
    ({ write, origin }) => write('.copilot/config.json', `// Managed.\n{ "trustedFolders": ["${origin}"] }`),
    ({ trustCarried }) => trustCarried === true,
  ],
  gemini: [
    ({ write, origin }) => write('.gemini/trustedFolders.json', { [origin]: 'TRUST_FOLDER' }),
    ({ env }) => env.GEMINI_CLI_TRUST_WORKSPACE === 'true',
  ],
  grok: [
    ({ write, origin }) => write('.grok/trusted_folders.toml', `[folders."${origin}"]\ntrusted = true\n`),
    ({ env }) => env.GROK_FOLDER_TRUST === '0',
  ],
};

test.each(Object.entries(TRUST))(
  "%s trusts a clone only if it trusts the owner's checkout",
  async (name, [give, has]) => {
    const place = cloned(name);
    expect(has(await place.launch(), place.cwd)).toBe(false);
    give(place);
    expect(has(await place.launch(), place.cwd)).toBe(true);
  },
);

test("Codex's approval of a project's hook carries into a clone, with its hash", async () => {
  const { write, origin, cwd, launch } = cloned('codex');
  write('.codex/config.toml', `[hooks.state."${origin}/.codex/hooks.json:stop:0:0"]\ntrusted_hash = "sha256:1"\n`);
  const carried = `hooks.state={"${cwd}/.codex/hooks.json:stop:0:0"={"trusted_hash"="sha256:1"}}`;
  expect((await launch()).args).toContain(carried);
});

test('the MCP servers of a TOML file are found in each way of writing them', () => {
  const text = `mcp_servers.dotted.command = "x"\n[mcp_servers]\ninline = { url = "y" }\n[mcp_servers."a b".env]\nA = "1"\n[other]\nb = 1\n`;
  expect([...mcpServersIn(text).keys()]).toEqual(['dotted', 'inline', 'a b']);
});

test.each([
  ['claude', { CLAUDE_CODE_USE_BEDROCK: '1' }, 'AWS_SECRET_ACCESS_KEY', '.aws'],
  ['claude', { CLAUDE_CODE_USE_VERTEX: '1' }, 'GOOGLE_APPLICATION_CREDENTIALS', '.config/gcloud'],
  ['gemini', { GOOGLE_GENAI_USE_VERTEXAI: 'true' }, 'GOOGLE_APPLICATION_CREDENTIALS', '.config/gcloud'],
  ['opencode', { OPENCODE_CONFIG_CONTENT: '{"model":"amazon-bedrock/x"}' }, 'AWS_SECRET_ACCESS_KEY', '.aws'],
])("%s gets a cloud's credentials only with %o", async (name, selecting, variable, folder) => {
  const { provider, launch, home, env: plain } = setting(name);
  const gets = async (env: Record<string, string>) => [
    provider.sandbox?.loginVariables(env).some((pattern) => pattern.test(variable)),
    (await launch({ env, permissions: 'sandbox' })).rules?.some(({ path }) => path === join(home, folder)),
  ];
  expect(await gets(plain)).toEqual([false, false]);
  expect(await gets({ ...plain, ...selecting })).toEqual([true, true]);
});

test('Copilot gets only the forge token that it would use, and none for a model of your own', () => {
  const { provider, env } = setting('copilot');
  const tokens = { GH_TOKEN: 'a', GITHUB_TOKEN: 'b' };
  const kept = (more: object) =>
    Object.keys(tokens).filter((name) =>
      provider.sandbox?.loginVariables({ ...env, ...tokens, ...more }).some((pattern) => pattern.test(name)),
    );
  expect([kept({}), kept({ COPILOT_PROVIDER_BASE_URL: 'http://localhost' })]).toEqual([['GH_TOKEN'], []]);
});

describe.runIf(process.platform === 'linux')('with mounts', () => {
  test.each([...PROGRAMS, 'antigravity'])('working out a launch of %s changes nothing in the home', async (name) => {
    const { launch, home } = setting(name);
    expect((await launch({ permissions: 'sandbox' })).rules?.length).toBeGreaterThan(0);
    expect(execFileSync('ls', ['-A', home], { encoding: 'utf8' })).toBe('');
  });

  test("Claude Code's real folder is written only where it holds a login, and never its memory", async () => {
    const { write, writable, cwd, home } = cloned('claude');
    const transcripts = `.claude/projects/${cwd.replace(/\W/g, '-')}`;
    const paths = [`${transcripts}/x.jsonl`, `${transcripts}/memory/MEMORY.md`, '.claude/.oauth_refresh.lock'];
    expect(paths.map(await writable())).toEqual([true, false, false]);
    expect(existsSync(join(home, '.claude/settings.json'))).toBe(false);
    write('.claude/.credentials.json', '{}');
    expect(paths.map(await writable())).toEqual([true, false, true]);
  });

  test('Codex sees earlier transcripts only from the day of the one that it resumes', async () => {
    const { write, save, launch, home } = setting('codex');
    save();
    for (const day of ['2025/01/01', '2026/12/24']) write(`.codex/sessions/${day}/x`, '');
    vi.setSystemTime('2027-06-01');
    onTestFinished(() => void vi.useRealTimers());
    const hidden = async (conversation: string | null) =>
      (await launch({ permissions: 'sandbox', conversation })).rules
        ?.filter(({ access }) => access === 'hide')
        .map(({ path }) => relative(join(home, '.codex/sessions'), path));
    expect(await hidden(null)).toEqual(['2025', '2026']);
    expect(await hidden(RECORDED.codex)).toEqual(['2025', '2026/12/24']);
  });

  test("a link in the place of a login opens nothing, and the owner's link to transcripts is followed", async () => {
    const { write, writable, home } = cloned('codex');
    write('.codex/config.toml', '');
    symlinkSync(write('.bashrc', ''), join(home, '.codex/auth.json'));
    mkdirSync(join(home, 'elsewhere'));
    symlinkSync(join(home, 'elsewhere'), join(home, '.codex/sessions'));
    expect(['.bashrc', 'elsewhere/x'].map(await writable())).toEqual([false, true]);
  });
});

test.each(['a pipe', 'a link'])('%s in the place of a transcript is not read', async (kind) => {
  const { provider, source, save, home } = setting('claude');
  const path = save();
  const read = () => provider.readRecords?.(source({ conversation: RECORDED.claude }));
  expect(await read()).toHaveProperty('lastMessage');
  writeWhole(join(home, 'secret'), readFileSync(path, 'utf8'));
  const make = kind === 'a pipe' ? 'mkfifo "$0"' : 'ln -s "$1" "$0"';
  execFileSync('sh', ['-c', `rm "$0" && ${make}`, path, join(home, 'secret')]);
  expect(await read()).toEqual({});
});
