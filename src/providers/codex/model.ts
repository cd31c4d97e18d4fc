import { join } from 'node:path';
import type { Environment } from '../provider.ts';
import { UserArguments } from '../shared/command-line.ts';
import { readSmall } from '../shared/files.ts';
import { grammar } from './launch.ts';
import { codexHome } from './records.ts';

/** The model that is set for a launch with no `--model`: by the last `-c`, the profile, the project or the user's config. */
export function configuredModel(
  { args, cwd }: { args: readonly string[]; cwd: string },
  env: Environment,
): string | undefined {
  const user = new UserArguments(grammar, args);
  const profiles = user.values('-p', '--profile').map((name) => join(codexHome(env), `${name}.config.toml`));
  const files = [...profiles, join(cwd, '.codex', 'config.toml'), join(codexHome(env), 'config.toml')];
  const settings = [...user.values('-c', '--config').reverse(), ...files.map((path) => readSmall(path) ?? '')];
  const beforeTables = settings.map((text) => text.split(/^\s*\[/m)[0] ?? '');
  return beforeTables.flatMap((text) => /^\s*model\s*=\s*["']?([^\s"'#]+)/m.exec(text)?.[1] ?? [])[0];
}
