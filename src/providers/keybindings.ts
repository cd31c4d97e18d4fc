import { join } from 'node:path';
import { orNull } from '../system/errors.ts';
import { readIfExists } from '../system/files.ts';
import type { Environment, Provider } from './provider.ts';
import { inHome } from './shared/files.ts';
import { listAt, objectAt, parseLooseJson, textAt, valueAt } from './shared/json.ts';

// drover sends a message by pressing Enter. Each program's function returns the file that takes that key away, if any.

interface ReboundEnter {
  provider: string;
  problem: string;
  remedy: string;
}

/** Those of the programs whose user has bound Enter to something other than sending. */
export function findReboundEnter(providers: Iterable<Provider>, env: Environment, cwd: string): ReboundEnter[] {
  return [...new Set(providers)].flatMap(({ name, title, input }) => {
    const file = input.reboundEnter?.(env, cwd);
    if (!file) return [];
    const problem = `Enter does not send a message in ${title}, so drover can deliver no task or mail to it.`;
    return { provider: name, problem, remedy: `Let Enter submit again in ${file}` };
  });
}

export function claudeReboundEnter(home: string): string | undefined {
  return [join(home, 'keybindings.json')].find((file) => {
    const actions = listAt(readSettings(file), 'bindings')
      .filter((block) => textAt(block, 'context') === 'Chat')
      .flatMap((block) => Object.entries(objectAt(block, 'bindings')))
      .filter(([key]) => isEnter(key));
    return actions.length > 0 && actions.at(-1)?.[1] !== 'chat:submit';
  });
}

export function geminiReboundEnter(home: string): string | undefined {
  return [join(home, 'keybindings.json')].find((file) => {
    const entries = readSettings(file);
    const commands = (Array.isArray(entries) ? entries : [])
      .filter((entry) => [valueAt(entry, 'key'), ...listAt(entry, 'keys')].some(isEnter))
      .map((entry) => textAt(entry, 'command'));
    return commands.lastIndexOf('-input.submit') > commands.lastIndexOf('input.submit');
  });
}

/** The key may be under its table's heading, or have the table's name in front. */
export function codexReboundEnter(home: string): string | undefined {
  return [join(home, 'config.toml')].find((file) => {
    const bound: Record<string, string> = {};
    let table = '';
    const lines = readText(file).matchAll(/^\s*(?:\[([\w.]+)\]|([\w.]+)\s*=\s*(\[[^\]]*\]|[^#\n]*))/gm);
    for (const [, heading, key, value = ''] of lines) {
      if (heading) table = `${heading}.`;
      else bound[`${table}${key}`] = value;
    }
    const submit = bound['tui.keymap.composer.submit'] ?? bound['tui.keymap.global.submit'];
    return submit !== undefined && !submit.split(/["']/).some(isEnter);
  });
}

/** Of the files that bind the key, the first in this list holds. */
export function opencodeReboundEnter(env: Environment, cwd: string): string | undefined {
  const named = (...folders: string[]): string[] =>
    folders.flatMap((folder) => ['tui.jsonc', 'tui.json'].map((name) => join(folder, name)));
  const files = [
    ...named(join(cwd, '.opencode'), cwd),
    ...(env.OPENCODE_TUI_CONFIG ? [env.OPENCODE_TUI_CONFIG] : []),
    ...named(join(env.XDG_CONFIG_HOME || inHome(env, '.config'), 'opencode')),
  ];
  const submitIn = (file: string): unknown => valueAt(readSettings(file), 'keybinds.input_submit');
  const file = files.find((each) => submitIn(each) !== undefined);
  return file && !JSON.stringify(submitIn(file)).split(/[",]/).some(isEnter) ? file : undefined;
}

function isEnter(key: unknown): boolean {
  return typeof key === 'string' && /^\s*(?:enter|return)\s*$/i.test(key);
}

function readSettings(file: string): unknown {
  return parseLooseJson(readText(file));
}

/** A file that drover cannot read binds nothing for the program either. */
function readText(file: string): string {
  return orNull(() => readIfExists(file)) ?? '';
}
