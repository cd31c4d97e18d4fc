import { existsSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { HAS_MOUNTS } from '../../system/sandbox/enclose.ts';
import type { Rule } from '../../system/sandbox/rules.ts';
import { words } from '../../system/text.ts';
import type { Environment, LaunchRequest, SandboxSupport } from '../provider.ts';
import { type Cloud, cloudFiles, cloudVariables, isOn } from '../shared/clouds.ts';
import { checkoutRoot, inHome, physicalPath, readJson } from '../shared/files.ts';
import { formatJson, isObject, objectAt, valueAt } from '../shared/json.ts';
import { type Confined, confineFile, confineFolder, readable, standInFor, together } from '../shared/program-folder.ts';
import { type Project, stateFile } from './project.ts';
import { windowsFolder } from './quota.ts';
import { configFolder, findTranscript, projectFolder } from './records.ts';

export const sandbox: SandboxSupport = {
  loginFiles: (env) => [configFolder(env), stateFile(env), inHome(env, '.claude.json.backup')],
  loginVariables: (env) => [/^ANTHROPIC_/, /^CLAUDE_CODE_(OAUTH|CLIENT|API_KEY)_/, ...cloudVariables(clouds(env))],
  projectSettings: ['.claude'],
};

const OWN = words(`backups cache daemon debug dev-mods file-history ide jobs paste-cache projects rm-guard session-env
  shell-snapshots state teams`);
const LOADED = words(`CLAUDE.md settings.json settings.local.json remote-settings.json daemon.json keybindings.json
  agents/ agent-memory/ commands/ hooks/ local/ output-styles/ plugins/ routines/ rules/ skills/ workflows/`);
const STATE =
  /^(\.credentials\.json.*|\.set-aside-.*|\.last-.*|\.deep-link-.*|.*-cache\.json|policy-limits\.json.*|history\.jsonl|.*\.log|plans|sessions|statsig|tasks|telemetry|todos)$/;

export function confine(request: LaunchRequest, project: Project, conversation: string | null): Confined {
  const { env, dir } = request;
  const path = configFolder(env);
  const cwd = physicalPath(request.cwd);
  const earlier = findTranscript(request, conversation);
  const transcripts = [...new Set([projectFolder(env, cwd), ...(earlier ? [dirname(earlier)] : [])])];
  const [file, state] = [stateFile(env), stateCopy(env, cwd, project)];
  const login = join(path, '.credentials.json');
  const hasLogin = existsSync(login);
  const folder = confineFolder(request, {
    path,
    // It renews a login under locks that are folders beside it, and saves it by renaming.
    inPlace: hasLogin,
    shared: [...transcripts.map((each) => `${relative(path, each)}/`), 'plans/', 'tasks/'],
    state: STATE,
    // A status file is named by a pid, and on Linux every sandbox has the same pids.
    own: HAS_MOUNTS ? [...OWN, 'sessions'] : OWN,
    copies: dirname(file) === path ? { [basename(file)]: state } : {},
    loaded: LOADED,
    // It would read this in place of its state file, and older versions even an empty one.
    never: ['.config.json'],
  });
  const temp = HAS_MOUNTS ? '/tmp' : standInFor(dir, 'tmp');
  const withoutMounts = [temp, join(path, 'session-env', conversation ?? 'unknown')];
  const rules: Rule[] = [
    ...memoryRules(request, transcripts),
    { access: 'write', path: windowsFolder(dir), placeholder: 'folder' },
    ...(HAS_MOUNTS && !hasLogin ? [{ access: 'read', path: login, awaited: true } as const] : []),
    ...(HAS_MOUNTS ? [] : withoutMounts).map((each): Rule => ({ access: 'write', path: each, placeholder: 'folder' })),
  ];
  return together(
    folder,
    ...(dirname(file) === path ? [] : [confineFile(request, file, state)]),
    cloudFiles(clouds(env), env),
    {
      rules,
      // Root may skip approvals only where this says that there is a sandbox.
      env: { IS_SANDBOX: '1', CLAUDE_CODE_TMPDIR: temp },
    },
  );
}

/** Other programs load the user's skills, hooks, rules and servers from Claude Code. They see those, and no login. */
export function claudeExtensions(request: LaunchRequest): Confined {
  const folder = inHome(request.env, '.claude');
  const only = (path: string, keys: string[]): Confined[] => {
    const saved = readJson(path);
    const kept = Object.fromEntries(keys.map((key) => [key, valueAt(saved, key)]));
    return saved === undefined ? [] : [confineFile(request, path, formatJson(kept))];
  };
  return together(
    readable(words('CLAUDE.md agents commands hooks plugins rules skills').map((name) => join(folder, name))),
    ...only(join(folder, 'settings.json'), ['permissions', 'hooks', 'enabledPlugins']),
    ...only(`${folder}.json`, ['mcpServers']),
  );
}

/** The owner's state, with this project alone: the others' MCP servers may hold secrets. */
function stateCopy(env: Environment, cwd: string, { entry }: Project): string {
  const owners = readJson(stateFile(env));
  const own = { ...entry, hasTrustDialogAccepted: true, hasClaudeMdExternalIncludesWarningShown: true };
  return formatJson({ ...(isObject(owners) && owners), projects: { [checkoutRoot(cwd)]: own, [cwd]: own } });
}

/** Beside a project's transcripts is its memory, which instructs later sessions. The owner's is shown, read-only. */
function memoryRules({ env, cwd, origin }: LaunchRequest, transcripts: readonly string[]): Rule[] {
  const memoryOf = (folder: string): string => join(projectFolder(env, checkoutRoot(physicalPath(folder))), 'memory');
  return [
    ...transcripts.map((folder): Rule => ({ access: 'protect', path: join(folder, 'memory'), placeholder: 'folder' })),
    { access: 'read', path: memoryOf(cwd), from: memoryOf(origin ?? cwd) },
  ];
}

/** The switches may also be in the `env` of the user's settings. */
function clouds(env: Environment): Cloud[] {
  const all = { ...env, ...objectAt(readJson(join(configFolder(env), 'settings.json')), 'env') };
  const switches = { BEDROCK: 'aws', MANTLE: 'aws', ANTHROPIC_AWS: 'aws', VERTEX: 'google', FOUNDRY: 'azure' } as const;
  return Object.entries(switches).flatMap(([name, cloud]) =>
    isOn(String(all[`CLAUDE_CODE_USE_${name}`])) ? cloud : [],
  );
}
