import { realpathSync } from 'node:fs';
import type { Provider, Setting } from '../../providers/provider.ts';
import { asksNothing } from '../../providers/shared/launching.ts';
import type { AgentSpec } from '../../store/schema.ts';
import type { Config } from '../../system/config.ts';
import { DroverError, messageOf } from '../../system/errors.ts';
import { isDirectory } from '../../system/files.ts';
import type { Liveness } from '../observe/liveness.ts';

/** The settings that were asked for. One that is undefined keeps its earlier or default value. */
export type SpecChanges = { [Key in keyof AgentSpec]?: AgentSpec[Key] | undefined };

/** What a spawn would do. Variables are only named, since their values may be secrets. */
export interface Preview extends Pick<AgentSpec, 'cwd' | 'permissions' | 'billing'> {
  name: string;
  provider: string;
  site: 'in-place' | 'own-pane' | 'session';
  /** It is running already, and nothing would be launched. */
  running: boolean;
  argv: string[];
  conversation: string | null;
  resumed: boolean;
  env: { set: string[]; dropped: string[] };
  /** Why its program could not be run. */
  missing: string | null;
}

export function defaultSpec(cwd: string, configured: Config['spawn']): AgentSpec {
  return {
    cwd,
    prompt: null,
    role: null,
    model: configured.model ?? null,
    permissions: configured.permissions ?? 'ask',
    allow: configured.allow ?? [],
    noAsk: false,
    trust: false,
    billing: configured.billing ?? 'inherit',
    sandbox: null,
    args: [],
    tick: null,
    stall: null,
    onStall: configured.onStall ?? 'notify',
    fallbackModel: configured.fallbackModel ?? null,
    ...(configured.reserve && { reserve: configured.reserve }),
    liveness: null,
    restartable: true,
  };
}

export function changeSpec(base: AgentSpec, changes: SpecChanges): AgentSpec {
  const spec = { ...base, ...Object.fromEntries(Object.entries(changes).filter(([, value]) => value !== undefined)) };
  return { ...spec, cwd: checkFolder(spec.cwd) };
}

/** An earlier launch's settings, without the arguments and options that would override what is asked for now. */
export function withoutOverridden(earlier: AgentSpec, changes: SpecChanges, provider: Provider): AgentSpec {
  const without = (args: string[], setting: Setting): string[] => provider.withoutSetting?.(args, setting) ?? args;
  const spec = { ...earlier };
  // Where nothing asks, `--no-ask` has no effect, and must not drop an option that narrows the level.
  if (changes.permissions || (changes.noAsk && !asksNothing(earlier))) spec.args = without(spec.args, 'permissions');
  // Where nothing asks, these have nothing left to grant, and what they forbid should hold.
  if (changes.permissions === 'ask' || changes.permissions === 'edits') spec.args = without(spec.args, 'grants');
  // A cell's sandbox is Codex's level of permission. For other programs it is a limit besides, and stays.
  if (changes.permissions && without(['--sandbox'], 'permissions').length === 0) spec.sandbox = null;
  if (changes.permissions === 'ask') spec.noAsk = false;
  if (changes.model) spec.args = without(spec.args, 'model');
  if (changes.args && without(changes.args, 'model').length < changes.args.length) spec.model = null;
  return spec;
}

/** The options of `earlier`, each with its values, that `later` does not have as they were. */
export function droppedOptions(earlier: readonly string[], later: readonly string[]): string[] {
  const options = (args: readonly string[]): string[] =>
    args
      .join('\0')
      .split(/\0(?=-)/)
      .filter(Boolean);
  return options(earlier).flatMap((option) => (options(later).includes(option) ? [] : option.split('\0')));
}

export function checkFolder(path: string): string {
  if (!isDirectory(path))
    throw new DroverError('usage', `there is no folder ${path}.`, 'Make it, or give another with --cwd.');
  return realpathSync(path);
}

/** Reads `--process-name` and `--liveness-cmd`. Undefined when neither was given. */
export function chooseLiveness(processName: string | undefined, command: string | undefined): Liveness | undefined {
  if (processName !== undefined && command !== undefined) {
    throw new DroverError('usage', '--process-name and --liveness-cmd cannot be combined.', 'Give one of them.');
  }
  if ((processName ?? command)?.trim() === '') {
    throw new DroverError('usage', `${command === undefined ? '--process-name' : '--liveness-cmd'} is empty.`);
  }
  if (processName === undefined) return command === undefined ? undefined : { command };
  try {
    new RegExp(processName);
  } catch (error) {
    throw new DroverError('usage', `--process-name takes a regular expression. ${messageOf(error)}.`);
  }
  return { processName };
}
