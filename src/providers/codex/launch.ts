import { join } from 'node:path';
import { DroverError } from '../../system/errors.ts';
import { words } from '../../system/text.ts';
import type { Launch, LaunchRequest } from '../provider.ts';
import { type Grammar, UserArguments, UUID } from '../shared/command-line.ts';
import { checkoutRoot, foldersAbove, physicalPath, readSmall } from '../shared/files.ts';
import { asksNothing, MCP_SERVER, plainPrompt, when } from '../shared/launching.ts';
import { withSandbox } from '../shared/program-folder.ts';
import { inlineToml, mcpServersIn, type Toml, tablesIn } from '../shared/toml.ts';
import { brakeHooks, whyNoHooks } from './brake.ts';
import { codexHome, findRollout } from './records.ts';
import { confine, databaseFolder } from './sandbox.ts';
import { transcripts } from './transcript.ts';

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

const SANDBOXES = ['read-only', 'workspace-write', 'danger-full-access'];
const TRUST_HOOKS = '--dangerously-bypass-hook-trust';
const BYPASS = '--dangerously-bypass-approvals-and-sandbox';

export async function launch(request: LaunchRequest): Promise<Launch> {
  const user = UserArguments.of(grammar, request);
  const rollout = await findRollout(request.env, request.conversation);
  const earlier = (await transcripts.savedState(rollout)) === 'resumable' ? request.conversation : null;
  const model = user.replaceModel(request.model);
  const prompt = user.hasPrompt || user.picksConversation ? null : plainPrompt(request.prompt);
  const takesRole = !hasOwnInstructions(request, user);
  const confined = request.permissions === 'sandbox';
  const noHooks = request.metered ? whyNoHooks(request, user) : null;
  const brake = request.metered && noHooks === null && request.drover !== null ? brakeHooks(request.drover) : null;
  return withSandbox(confined && confine(request, user.picksConversation ? null : firstDay(rollout)), {
    args: [
      ...(earlier === null ? [] : ['resume', earlier]),
      // The daemon would run the turns in another agent's environment, and go on after this one is stopped.
      ...when(!user.has('--no-daemon'), '--no-daemon'),
      // Without a folder, resuming a conversation that began elsewhere asks which one to use.
      ...when(!user.has('-C', '--cd'), '--cd', request.cwd),
      ...permissions(request, user),
      // It would stop to have them reviewed, and in the sandbox a hook can do no more than any command.
      ...when(confined && !user.has(TRUST_HOOKS), TRUST_HOOKS),
      ...model,
      ...overrides(request, takesRole, brake),
      ...user.words,
      ...(prompt === null ? [] : ['--', prompt]),
    ],
    env: {},
    files: {},
    ...(request.metered && { brake: noHooks ?? true }),
    conversation: earlier ?? user.conversation,
    resumed: earlier !== null,
    takesPrompt: prompt !== null,
    takesRole,
  });
}

/** The day of the rollout that is resumed, as `2026/12/25`. Else yesterday, which is early enough in any time zone. */
function firstDay(rollout: string | null): string {
  const yesterday = new Date(Date.now() - 86_400_000).toISOString().slice(0, 10).replaceAll('-', '/');
  const resumed = /\d{4}\/\d\d\/\d\d(?=\/[^/]+$)/.exec(rollout ?? '')?.[0] ?? yesterday;
  return [resumed, yesterday].sort()[0] ?? yesterday;
}

/** Codex limits what a command can touch, not which commands run, so `allow` has no part here. */
function permissions(request: LaunchRequest, user: UserArguments): string[] {
  if (user.has(BYPASS, '--yolo', '--approve-for-me')) return [];
  const ownSandbox = user.values('-s', '--sandbox').at(-1);
  const open = 'danger-full-access';
  const byLevel = { ask: 'read-only', edits: 'workspace-write', sandbox: open, all: open }[request.permissions];
  const sandbox = ownSandbox ?? request.sandbox ?? byLevel;
  if (!SANDBOXES.includes(sandbox)) {
    throw new DroverError('usage', `Codex has no sandbox "${sandbox}".`, `Choose one of: ${SANDBOXES.join(', ')}`);
  }
  const approval = request.noAsk || asksNothing(request) ? 'never' : 'on-request';
  return [
    ...when(ownSandbox === undefined, '--sandbox', sandbox),
    ...when(!user.has('-a', '--ask-for-approval'), '--ask-for-approval', approval),
    ...(sandbox === 'workspace-write' ? request.gitDirs.flatMap((dir) => ['--add-dir', dir]) : []),
  ];
}

function overrides(request: LaunchRequest, takesRole: boolean, brake: ReturnType<typeof brakeHooks> | null): string[] {
  const { role, mcp, env } = request;
  const values = {
    check_for_update_on_startup: false,
    // Near a usage limit, a menu would offer a cheaper model.
    'notice.hide_rate_limit_model_nudge': true,
    ...brake?.overrides,
    ...approvals(request, brake?.state ?? []),
    // A login shell can reset PATH, and lose `drover` from it.
    ...(request.permissions === 'sandbox' && { sqlite_home: databaseFolder(request), allow_login_shell: false }),
    ...(takesRole && role !== null && { developer_instructions: role }),
    ...(mcp && {
      [`mcp_servers.${MCP_SERVER}`]: {
        ...mcp,
        // A server gets only the variables that are named. Their values stay out of the command line.
        env_vars: Object.keys(env).filter((name) => /^(DROVER_|XDG_|GIT_|TMUX)/.test(name)),
        default_tools_approval_mode: 'approve',
        // Finishing a task can run the project's tests.
        tool_timeout_sec: 3600,
      },
    }),
  };
  return Object.entries(values).flatMap(([key, value]) => ['-c', `${key}=${inlineToml(value)}`]);
}

/** The role goes in `developer_instructions`, which holds one text: where the user has set it, theirs stays. */
function hasOwnInstructions({ env, cwd }: LaunchRequest, user: UserArguments): boolean {
  const profiles = user.values('-p', '--profile').map((name) => `${name}.config.toml`);
  const paths = ['config.toml', ...profiles].map((name) => join(codexHome(env), name));
  const configs = [...paths, join(cwd, '.codex', 'config.toml')].map(readSmall);
  return [...configs, ...user.values('-c', '--config')].some((text) =>
    /^\s*developer_instructions\s*=/m.test(text ?? ''),
  );
}

/**
 * Overrides that say what the owner has approved. Codex knows that by path, so it finds it for a worktree but not for
 * a clone. In the sandbox the folder counts as trusted, but its MCP servers stay off unless the owner trusts it too.
 */
function approvals(request: LaunchRequest, ownHooks: [string, Toml][]): Record<string, Toml> {
  const cwd = physicalPath(request.cwd);
  const origin = physicalPath(request.origin ?? cwd);
  const [root, ownersRoot] = [checkoutRoot(cwd), checkoutRoot(origin)];
  const config = readSmall(join(codexHome(request.env), 'config.toml')) ?? '';
  const projects = tablesIn(config, 'projects');
  const [level] = [origin, ownersRoot].flatMap((path) => projects.get(path)?.trust_level ?? []);
  const confined = request.permissions === 'sandbox';
  const approved = request.trust || level === 'trusted';

  const trust = approved || confined ? 'trusted' : level;
  const folders = confined || request.origin !== null ? [root, cwd] : request.trust ? [cwd] : [];
  const hooks = [...tablesIn(config, 'hooks.state')].filter(([key]) => key.startsWith(`${ownersRoot}/.codex/`));
  // A hook's approval holds its hash, so one that a worker has changed is asked about again.
  const carried =
    request.origin === null ? [] : hooks.map(([key, state]) => [root + key.slice(ownersRoot.length), state]);
  const trusted = [...carried, ...ownHooks];
  const off = confined && !approved ? withoutServers(foldersAbove(cwd, root)) : [];
  return {
    ...(trust &&
      folders.length > 0 && { projects: Object.fromEntries(folders.map((path) => [path, { trust_level: trust }])) }),
    ...(trusted.length > 0 && { 'hooks.state': Object.fromEntries(trusted) }),
    ...(off.length > 0 && { mcp_servers: Object.fromEntries(off) }),
  };
}

/** Each is switched off. Codex also reads the overrides without the project, so each needs a stand-in for its start. */
function withoutServers(folders: readonly string[]): [string, Toml][] {
  return folders
    .flatMap((folder) => [...mcpServersIn(readSmall(join(folder, '.codex', 'config.toml')) ?? '')])
    .map(([name, text]) => [name, { enabled: false, [/\burl\s*=/.test(text) ? 'url' : 'command']: 'off' }]);
}
