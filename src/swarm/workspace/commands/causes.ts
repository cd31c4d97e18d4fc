import { existsSync, lstatSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import type { Context } from '../../../agents/context.ts';
import { withheldVariables } from '../../../agents/sandbox/policy.ts';
import type { Environment } from '../../../providers/provider.ts';
import type { Team } from '../../../store/schema.ts';
import { findProgram } from '../../../system/environment.ts';
import { messageOf } from '../../../system/errors.ts';
import { isDirectory, isInside, realPath } from '../../../system/files.ts';
import { gitList, tryGit } from '../../../system/git.ts';
import type { Enclosure } from '../../../system/sandbox/enclose.ts';
import { shellQuote } from '../../../system/shell.ts';
import { escapeRegExp, lastLines, listSome, present } from '../../../system/text.ts';
import { memberName, teamEnvironment, worktreePath } from '../layout.ts';
import { uncommittedWork } from '../repository.ts';
import { encloseWorkspace } from './project-command.ts';

const SHOWN_LINES = 15;
const MAX_CAUSES = 6;
const MAX_PATHS = 200;

const NOT_FOUND =
  /(?:^|: )([\w.+/-]+): (?:command )?not found$|spawn(?:Sync)? (\S+) ENOENT|^(?:env|make\S*): ['‘]?([\w.+-]+)['’]?: No such file/gm;
const CANNOT_WRITE = /read-only file ?system|EROFS|not permitted|EPERM|not writ(e)?able/i;
const NEEDS_DOCKER = /docker (daemon|API)|docker\.sock|valid Docker environment|container runtime/i;
const NEEDS_SSH = /Permission denied \(.*publickey|Host key verification failed|authentication agent/i;
const NO_SUCH_HOST =
  /getaddrinfo (ENOTFOUND|EAI_AGAIN)|failure in name resolution|Could not resolve host|no such host|Name or service not known|UnknownHostException/i;
const NO_SUCH_PACKAGE = /(?:No module named|Cannot find (?:module|package)) '([\w@][^']*)'/;
/** Ignored files that tools make again by themselves, or that no test needs. */
const MADE_AGAIN =
  /(^|\/)(node_modules|__pycache__|\.?venv|\.\w+_cache|\.cache|\.tox|\.gradle|\.idea|\.vscode|\.claude|\.husky|\.DS_Store|\.?coverage|[^/]*\.(egg-info|pyc|log))(\/|$)/;

/** The end of a failed command's output, and then what most likely keeps it from running as it does in the checkout. */
export async function explainFailure(ctx: Context, team: Team, output: string): Promise<string[]> {
  const shown = lastLines(output, SHOWN_LINES).split('\n');
  // The failure must be told even when its cause cannot be looked for.
  const causes = await findCauses(ctx, team, output).catch((error) => [`No cause was found: ${messageOf(error)}`]);
  return [...shown.map((line) => `| ${line.slice(0, 300)}`), ...causes];
}

async function findCauses(ctx: Context, team: Team, output: string): Promise<string[]> {
  const env = teamEnvironment(ctx.home, team.name);
  // Any worker's sandbox shows the same of the machine.
  const root = worktreePath(ctx.home, team.name, memberName(team.name, 1));
  const sandbox = await encloseWorkspace(ctx, team, root, 'agents');
  const files = await missingFiles(team, output);
  const lacking = NO_SUCH_PACKAGE.exec(output)?.[1];
  const likely = present([
    ...missingPrograms(team, env, output),
    ...(sandbox ? withheld(ctx, team, sandbox, env, output) : []),
    NO_SUCH_HOST.test(output) &&
      'a host name could not be looked up. Check the name, and your connection, VPN or proxy.',
    lacking && `the package ${lacking} is not installed in a workspace. Have --setup-cmd install it.`,
    ...files.likely,
  ]);
  if (likely.length > 0) return [...new Set(likely)].slice(0, MAX_CAUSES).map((cause) => `Likely cause: ${cause}`);
  return [...files.possible, ...(await usedVariables(team, sandbox, env))].map((cause) => `Possible cause: ${cause}`);
}

function missingPrograms({ repo }: Team, env: Environment, output: string): string[] {
  const names = [...output.matchAll(NOT_FOUND)].flatMap((match) => match.slice(1).find(Boolean) ?? []);
  return names.flatMap((name) => {
    const found = findProgram(name, [env.PATH, join(repo, 'node_modules/.bin')].join(':'), repo);
    if (found === null) return `the program ${name} is not on PATH. Install it, or have --setup-cmd do so.`;
    if (!isInside(repo, found)) return [];
    return `the program ${name} is your checkout's ${relative(repo, found)}, which a workspace lacks. Have --setup-cmd install it, or name it in .worktreeinclude.`;
  });
}

/** What the output names and the sandbox keeps from it, each with the flag that grants it. */
function withheld(ctx: Context, team: Team, sandbox: Enclosure, env: Environment, output: string): string[] {
  const grant = (what: string, flag: string, value: string): string =>
    `the sandbox ${what}. Grant it with ${flag} ${shellQuote(value)}`;
  const granted = team.settings.member.grants?.sockets ?? [];
  const docker = NEEDS_DOCKER.test(output) && !granted.some((path) => /docker|podman/.test(path));
  const ssh = NEEDS_SSH.test(output) && sandbox.env.SSH_AUTH_SOCK === undefined;
  const paths = pathsIn(output, env).flatMap(([path, line]): string | string[] => {
    if (isInside(ctx.home.dir, path) || /^\/(dev|proc|sys)\//.test(path)) return [];
    const mount = sandbox.mounts.findLast((each) => each.access !== 'link' && isInside(each.path, realPath(path)));
    const hidden = mount?.access === 'hide' || (mount?.access === 'write' && mount.from !== undefined);
    if (existsSync(path) && lstatSync(realPath(path)).isSocket())
      return hidden && !docker ? grant(`hides the socket ${path}`, '--allow-socket', path) : [];
    if (CANNOT_WRITE.test(line) && mount?.access !== 'write' && !isInside(team.repo, path))
      return grant(`does not let it write to ${path}`, '--allow-write', nearestFolder(path, env));
    // With ssh the agent is the thing to grant, and not the keys.
    if (!hidden || !existsSync(path) || (ssh && path.includes('/.ssh')) || /^(\/var)?\/(tmp|run)$/.test(path))
      return [];
    return grant(`hides ${path}`, '--allow-read', path);
  });
  return [
    ...(docker ? [grant("hides Docker's socket", '--allow-socket', 'docker')] : []),
    ...(ssh ? [grant('hides your ssh keys and ssh-agent', '--allow-socket', 'ssh-agent')] : []),
    ...absentVariables(team, sandbox, env)
      .filter((name) => mentions(output, name))
      .map((name) => grant(`withholds the variable ${name}`, '--allow-env', name)),
    ...paths,
  ];
}

/** The absolute paths in the output, last first, each with its line. */
function pathsIn(output: string, env: Environment): [path: string, line: string][] {
  const found = output.split('\n').flatMap((line) =>
    // A path that begins a line, before a colon, is the program that complains.
    [
      ...line
        .replace(/^\/\S+: (?=.*\/)/, '')
        .matchAll(/(?<![\w./:-])(?:unix:(?:\/\/)?)?(~?\/[\w.@+-][\w.@+/-]{0,500})/g),
    ].map(([, path = '']): [string, string] => [path.replace(/^~/, env.HOME ?? '').replace(/[./]+$/, ''), line]),
  );
  return found.reverse().slice(0, MAX_PATHS);
}

/** A grant needs a folder to be in, but the whole home is too much to suggest. */
function nearestFolder(path: string, env: Environment): string {
  const parent = dirname(path);
  if (isDirectory(path) || parent === '/' || parent === env.HOME) return path;
  return nearestFolder(parent, env);
}

/** The variables that the sandbox withholds, and does not set for itself. */
function absentVariables(team: Team, sandbox: Enclosure, env: Environment): string[] {
  return withheldVariables(env, team.settings.member.grants).filter(
    (name) => !(name in sandbox.env) && !name.startsWith('GIT_CONFIG_'),
  );
}

async function usedVariables(team: Team, sandbox: Enclosure | null, env: Environment): Promise<string[]> {
  const names = sandbox === null ? [] : absentVariables(team, sandbox, env);
  if (names.length === 0) return [];
  const patterns = names.flatMap((name) => ['-e', name]);
  const search = ['grep', '-IohwF', ...patterns, team.baseCommit, '--', ':!.github', ':!*.md'];
  const text = `${(await tryGit(team.repo, search)).stdout} ${team.settings.setupCommand} ${team.settings.verifyCommand}`;
  return names
    .filter((name) => mentions(text, name))
    .slice(0, MAX_CAUSES)
    .map(
      (name) => `the project uses the variable ${name}, which the sandbox withholds. Grant it with --allow-env ${name}`,
    );
}

/** What the checkout has and a workspace lacks. */
async function missingFiles(team: Team, output: string): Promise<Record<'likely' | 'possible', string[]>> {
  const { repo } = team;
  const list = (...how: string[]): Promise<string[]> =>
    gitList(repo, ['ls-files', '-z', '--others', '--ignored', '--directory', ...how]);
  const included = existsSync(join(repo, '.worktreeinclude')) ? await list('--exclude-from=.worktreeinclude') : [];
  const all = await list('--exclude-standard');
  const ignored = all.filter(
    (path) =>
      !MADE_AGAIN.test(path) &&
      // git also lists a folder that is not ignored, when all that it holds is.
      !(path.endsWith('/') && all.some((other) => other !== path && other.startsWith(path))) &&
      !included.some((each) => isInside(each, path) || isInside(path, each)),
  );
  const uncommitted = await uncommittedWork(team);
  const isNamed = (path: string): boolean =>
    path.endsWith('/') ? output.includes(`${basename(path)}/`) : mentions(output, basename(path));
  const describe = (notIncluded: string[], notCommitted: string[]): string[] =>
    present([
      notIncluded.length > 0 &&
        `a workspace lacks these ignored files: ${listSome(notIncluded)}. Name those that it needs in .worktreeinclude.`,
      notCommitted.length > 0 && `a workspace lacks your uncommitted changes to: ${listSome(notCommitted)}.`,
    ]);
  // Tests seldom say that they lack an .env, but it is no reason for a package to be missing.
  const isSettings = (path: string): boolean => !NO_SUCH_PACKAGE.test(output) && /(^|\/)\.env(\.[^/]+)?$/.test(path);
  return {
    likely: describe(
      ignored.filter((path) => isNamed(path) || isSettings(path)),
      uncommitted.filter(isNamed),
    ),
    possible: describe(ignored, uncommitted),
  };
}

function mentions(text: string, word: string): boolean {
  return new RegExp(`(?<!\\w)${escapeRegExp(word)}(?!\\w)`).test(text);
}
