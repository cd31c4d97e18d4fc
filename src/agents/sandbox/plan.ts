import { realpathSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import type { Environment } from '../../providers/provider.ts';
import { findProgram, SOCKET_VARIABLE } from '../../system/environment.ts';
import { removeFolder, writeWhole } from '../../system/files.ts';
import { agentDir } from '../../system/home.ts';
import { workspaceEnvironment } from '../../system/own-code/environment.ts';
import type { Policy } from '../../system/sandbox/enclose.ts';
import type { Placeholder, Rule } from '../../system/sandbox/rules.ts';
import { shellLine, shellQuote } from '../../system/shell.ts';
import { ENTRY, shimPath } from '../../system/shim.ts';
import type { Context } from '../context.ts';
import type { AgentCommand, Launchable } from '../launch/command.ts';
import { openCheckout } from './checkout.ts';
import { withWorkplace } from './grants.ts';
import type { Mirror } from './mirror.ts';
import { buildPolicy } from './policy.ts';

/** All that the process outside an agent's sandbox needs to know. */
export interface SandboxPlan {
  argv: string[];
  cwd: string;
  policy: Policy;
  mirror: Mirror | null;
  /** A private folder for the parent's own files. */
  dir: string;
  /** Null for a program that runs unsupervised. */
  service: { socket: string; drover: string } | null;
}

/** Makes the files and folders of a launch in the sandbox, once the last launch's processes have ended. */
export async function prepareSandbox(ctx: Context, agent: Launchable, command: AgentCommand): Promise<SandboxPlan> {
  const { argv, cwd, env, drover } = command;
  const { workplace, grants } = await withWorkplace(agent.spec, env);
  if (!workplace) throw new Error('a sandbox needs a workplace');
  const dir = join(command.dir, 'sandbox');
  const socket = join(dirname(drover ?? dir), 'drover.sock');
  const temp = join(dir, 'tmp');
  await removeFolder(temp);
  if (drover) {
    const lines = ['#!/bin/sh', '# Written by drover.', `export ${SOCKET_VARIABLE}=${shellQuote(socket)}`];
    writeWhole(drover, `${[...lines, `exec ${shellLine([process.execPath, ENTRY])} "$@"`].join('\n')}\n`, 0o700);
  }

  const folder = agent.team === null ? command.dir : agentDir(ctx.home, `${agent.team}.team`);
  const owner = { name: agent.team ?? agent.name, folder };
  const checkout = workplace.kind === 'checkout' ? await openCheckout(ctx.home, workplace.root, owner, env) : null;
  const files = Object.keys(command.files).map((path) => join(command.dir, path.split('/')[0] ?? ''));
  const rules: Rule[] = [
    ...[...new Set(files), dirname(shimPath(ctx.home))].map((path): Rule => ({ access: 'read', path })),
    ...(command.rules ?? []),
    ...(checkout?.rules ?? []),
    ...(workplace.kind === 'checkout' || workplace.kind === 'folder'
      ? projectSettings(ctx, agent.provider, [...new Set([workplace.root, cwd])], env)
      : []),
  ];
  const program = { provider: ctx.provider(agent.provider), rules, files: programFiles(argv, env, cwd) };
  const policy = await buildPolicy(ctx, { workplace, grants, env, temp, cache: 'agents', program });
  if (workplace.kind === 'clone') policy.env = workspaceEnvironment(workplace, policy.env);
  if (drover) {
    policy.sockets.push(dirname(socket));
    policy.env[SOCKET_VARIABLE] = socket;
  }
  const service = drover ? { socket, drover: shimPath(ctx.home) } : null;
  return { argv, cwd, policy, mirror: checkout?.mirror ?? null, dir, service };
}

/** The owner's own sessions load these. An empty folder stands in for that of a program which is installed. */
function projectSettings(ctx: Context, own: string, tops: readonly string[], env: Environment): Rule[] {
  const protect = (name: string, placeholder?: Placeholder): Rule[] =>
    tops.map((top) => ({ access: 'protect', path: join(top, name), ...(placeholder && { placeholder }) }));
  const folders = [...ctx.providers.values()].flatMap(({ program, sandbox }) => {
    const installed = program !== null && findProgram(program, env.PATH) !== null;
    return sandbox?.projectSettings.flatMap((name) => protect(name, installed ? 'folder' : undefined)) ?? [];
  });
  const files = Object.entries(ctx.provider(own).sandbox?.projectFiles ?? {});
  return [...folders, ...files.flatMap(([name, text]) => protect(name, { text }))];
}

/** The program, its libraries and a script that it is given may be installed where a sandbox sees nothing else. */
function programFiles([name = '', ...args]: readonly string[], env: Environment, cwd: string): string[] {
  const program = findProgram(name, env.PATH, cwd);
  const real = program === null ? [] : [program, realpathSync(program).replace(/(\/node_modules)\/.*/, '$1')];
  return [...real, ...args.slice(0, 1).filter(isAbsolute)];
}
