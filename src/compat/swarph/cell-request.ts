import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import type { Context } from '../../agents/context.ts';
import type { SpecChanges } from '../../agents/launch/spec.ts';
import type { SpawnRequest } from '../../agents/lifecycle/spawn.ts';
import type { Environment } from '../../providers/provider.ts';
import { UUID } from '../../providers/shared/command-line.ts';
import { listAgents } from '../../store/agents.ts';
import { DroverError } from '../../system/errors.ts';
import { isDirectory, readIfExists, readUserFile } from '../../system/files.ts';
import { checkName, isName } from '../../system/names.ts';
import { type Cell, findCell, isCellPath, readCell } from './cell.ts';
import { swarphStateDir } from './paths.ts';

/** Whose models `routing.native` can name, by provider. */
const VENDORS: Record<string, string[]> = {
  claude: ['anthropic'],
  codex: ['openai'],
  antigravity: ['google', 'gemini'],
  gemini: ['google'],
  grok: ['xai'],
};

/** How `spawn` was told which agent to start. */
export interface Naming {
  /** A name, or a cell's name or path. */
  target: string | undefined;
  /** A cell's path, given by flag. */
  cell: string | undefined;
  starter: boolean;
  newInstance: boolean;
}

export interface NamedRequest {
  request: SpawnRequest;
  named: boolean;
  /** The cell file that it follows. */
  cell: string | null;
  /** The cell's settings that drover does not follow. */
  notes: string[];
}

/** Finds the agent's name and its cell, if it has one, and fills in from the cell what the flags left open. */
export async function nameRequest(
  ctx: Context,
  flags: Omit<SpawnRequest, 'name'>,
  naming: Naming,
): Promise<NamedRequest> {
  const { env } = flags;
  const found = findCell(naming.cell === undefined ? naming.target : asPath(naming.cell), env, process.cwd());
  const cell = found && readCell(found.path, env);
  const plain = naming.target !== undefined && (naming.cell !== undefined ? !isCellPath(naming.target) : !found);
  const base = plain ? naming.target : (found?.name ?? cell?.role);
  if (base === undefined) {
    if (naming.newInstance) throw new DroverError('usage', '--new-instance needs a name or a cell.');
    return { request: { ...flags, name: 'agent' }, named: false, cell: null, notes: [] };
  }
  checkName(base, 'agent');
  const name = naming.newInstance ? await freeInstance(ctx, base, env) : base;
  const request = { ...flags, name };
  if (!found || !cell) return { request, named: true, cell: null, notes: [] };
  const instance = found.instance || name !== (found.name ?? cell.role);
  return { ...applyCell(ctx, cell, request, { starter: naming.starter, instance }), named: true, cell: cell.path };
}

function asPath(path: string): string {
  return isName(path) ? `./${path}` : path;
}

interface CellUse {
  /** Whether to give it the cell's starter prompt. */
  starter: boolean;
  /** It is one more agent of the cell, so the cell's own conversation is not its. */
  instance: boolean;
}

function applyCell(
  ctx: Context,
  cell: Cell,
  request: SpawnRequest,
  use: CellUse,
): { request: SpawnRequest; notes: string[] } {
  const provider = request.provider ?? checkProvider(ctx, cell);
  // A conversation, a sandbox and an approval mean something only to the program that the cell names.
  const own = provider === (cell.provider ?? 'claude');
  const cwd = request.changes.cwd ?? cell.cwd;
  if (request.changes.cwd === undefined && !isDirectory(cwd))
    throw new DroverError('usage', `${cell.path}: cwd: there is no folder ${cwd}.`, 'Make it, or give --cwd.');

  const path = use.starter ? cell.starter_prompt_path : undefined;
  const starter = (path && readUserFile(path, 'starter prompt').trim()) || null;
  const given = Object.entries(request.changes).filter(([, value]) => value !== undefined);
  const changes: SpecChanges = {
    cwd,
    billing: 'subscription',
    // Antigravity has no standing instructions, and swarph gives it the starter as its first prompt.
    ...(provider === 'antigravity' ? { prompt: starter } : { role: starter }),
    ...(own && confinement(provider, cell, request.changes)),
    ...Object.fromEntries(given),
  };
  const pinned = own && !use.instance ? cell.session_id : undefined;
  const saved = provider === 'claude' ? swarphConversation(request.name, cwd, request.env) : undefined;
  const notes = [
    Boolean(cell.assisted_memory?.enabled) && 'assisted_memory is a feature of swarph, and is not run.',
    own &&
      provider === 'grok' &&
      cell.always_approve === undefined &&
      request.changes.permissions === undefined &&
      'swarph approves every tool of Grok by default, and drover only if the cell says "always_approve: true".',
  ];
  return {
    request: {
      ...request,
      provider,
      changes,
      env: { ...request.env, ...cellEnvironment(cell) },
      conversation: pinned ?? saved,
      pinned: pinned !== undefined,
    },
    notes: notes.filter((note) => typeof note === 'string'),
  };
}

/** For `--new-instance`: the first of `role`, `role-2`, … `role-99` that neither drover nor swarph has used. */
async function freeInstance(ctx: Context, role: string, env: Environment): Promise<string> {
  const taken = new Set((await listAgents(ctx.db)).map(({ name }) => name));
  const names = Array.from({ length: 99 }, (_, index) => (index === 0 ? role : `${role}-${index + 1}`));
  const free = names.find((name) => !taken.has(name) && readIfExists(sidecarPath(name, env)) === null);
  if (free) return free;
  throw new DroverError('refused', `all 99 instances of "${role}" are in use.`, 'Free one: drover rm NAME');
}

function checkProvider(ctx: Context, { path, provider = 'claude', routing }: Cell): string {
  if (!ctx.providers.has(provider)) {
    throw new DroverError(
      'usage',
      `${path}: provider: drover has no provider "${provider}".`,
      `Choose one of: ${[...ctx.providers.keys()].join(', ')}`,
      `Or describe it under providers.${provider} in the config file; see docs/providers.md.`,
    );
  }
  const vendors = VENDORS[provider];
  if (routing?.native && vendors && ![provider, ...vendors].includes(routing.native)) {
    throw new DroverError(
      'usage',
      `${path}: routing.native: "${routing.native}" does not agree with the provider ${provider}.`,
      `Write ${vendors[0]}, or leave routing out.`,
    );
  }
  return provider;
}

/** swarph's sandbox for each program, where `--permissions` does not choose one. */
function confinement(provider: string, cell: Cell, flags: SpecChanges): SpecChanges {
  switch (provider) {
    case 'codex':
      // swarph refuses it too. A file that came with a repository must not lift the sandbox.
      if (cell.sandbox === 'danger-full-access' && !flags.permissions) {
        throw new DroverError(
          'usage',
          `${cell.path}: sandbox: a cell cannot give Codex full access.`,
          'Write workspace-write or read-only, or allow everything yourself with --permissions all.',
        );
      }
      return { sandbox: flags.permissions ? null : (cell.sandbox ?? 'workspace-write') };
    case 'antigravity':
      return { sandbox: cell.sandbox ?? 'on' };
    case 'grok':
      return {
        sandbox: /^(off|false|none|no)$/i.test(cell.sandbox ?? '') ? null : (cell.sandbox ?? 'workspace'),
        permissions: cell.always_approve ? 'all' : 'ask',
      };
    default:
      return {};
  }
}

/** swarph's hooks and mesh commands read the first two. */
function cellEnvironment({ name, git_identity: git }: Cell): Environment {
  return {
    SWARPH_SPAWN: '1',
    SWARPH_SELF: name,
    ...(git?.name && { GIT_AUTHOR_NAME: git.name, GIT_COMMITTER_NAME: git.name }),
    ...(git?.email && { GIT_AUTHOR_EMAIL: git.email, GIT_COMMITTER_EMAIL: git.email }),
  };
}

/** The conversation that swarph saved for this name, unless it was in another folder. Old files have no folder. */
function swarphConversation(name: string, cwd: string, env: Environment): string | undefined {
  const [id = '', folder] = (readIfExists(sidecarPath(name, env)) ?? '').split('\n').map((line) => line.trim());
  const samePlace = !folder || (isDirectory(folder) && isDirectory(cwd) && realpathSync(folder) === realpathSync(cwd));
  return UUID.test(id) && samePlace ? id.toLowerCase() : undefined;
}

function sidecarPath(name: string, env: Environment): string {
  return join(swarphStateDir(env), 'sessions', `${name}.session-id`);
}
