// Claude Code writes its windows to no file. It tells them to a status line, and to a plugin's hooks module. A status
// line of drover's would replace the user's, or add a row where there is none, so each launch gets a small plugin.
import { join, resolve } from 'node:path';
import { digestOf } from '../../system/digest.ts';
import type { Launch, LaunchRequest, RecordSource } from '../provider.ts';
import { type Login, type LoginSource, NO_SUBSCRIPTION, windowReading } from '../quota.ts';
import { isOn } from '../shared/clouds.ts';
import { checkoutRoot, fileAt, inHome, readJson, readSettings } from '../shared/files.ts';
import {
  formatJson,
  listAt,
  mergeJson,
  numberAt,
  objectAt,
  parseJson,
  textAt,
  textsAt,
  timeAt,
  valueAt,
} from '../shared/json.ts';
import type { Marks, UsageBatch } from '../usage.ts';
import { stateFile } from './project.ts';
import { configFolder } from './records.ts';

const PLUGIN = 'quota-plugin';
const MAX_FILE_BYTES = 64 * 1024;
const MINUTES = new Map([
  ['five_hour', 5 * 60],
  ['seven_day', 7 * 24 * 60],
]);

/** The folder to which the plugin writes. A sandbox must let it. */
export function windowsFolder(dir: string): string {
  return join(dir, 'windows');
}

/** What a launch needs to report its windows. Nothing where it has none, since a plugin costs memory. */
export function quotaPlugin(request: LaunchRequest): Pick<Launch, 'args' | 'files'> {
  if (request.drover === null || login(request).silent) return { args: [], files: {} };
  // Only a reply changes the cost. After anything else, the windows are old news.
  const module = `// Written by drover.
export function register(on) {
  on('session.measure', async ($, event, next) => {
    if (event.changed.includes('rateLimits') || event.changed.includes('cost')) {
      const text = JSON.stringify({ at: Date.now(), windows: event.rateLimits });
      await $.fs.write(${JSON.stringify(windowsFile(request.dir))}, text).catch(() => {});
    }
    return next(event);
  });
}
`;
  const manifest = { name: 'drover-quota', description: "Tells drover how much of the subscription's windows is used" };
  return {
    args: ['--plugin-dir', join(request.dir, PLUGIN)],
    files: {
      [join(PLUGIN, '.claude-plugin/plugin.json')]: formatJson(manifest),
      [join(PLUGIN, 'hooks/hooks.json')]: formatJson({ hooks: {}, modules: ['./quota.js'] }),
      [join(PLUGIN, 'hooks/quota.js')]: module,
    },
  };
}

/** What the plugin wrote last, unless that has been read. */
export function* newWindows({ dir }: RecordSource, marks: Marks): Generator<UsageBatch> {
  const path = windowsFile(dir);
  const file = fileAt(path);
  if (!file || file.size > MAX_FILE_BYTES || marks[path]?.stamp === String(file.mtimeMs)) return;
  const written = readJson(path);
  // It is not written in one step.
  if (written === undefined) return;
  const at = numberAt(written, 'at') ?? 0;
  const windows = listAt(written, 'windows').flatMap((each) =>
    windowReading(at, MINUTES.get(textAt(each, 'kind') ?? ''), numberAt(each, 'percentUsed'), timeAt(each, 'resetsAt')),
  );
  yield { usage: [], windows, marks: { [path]: { offset: 0, stamp: String(file.mtimeMs) } } };
}

function windowsFile(dir: string): string {
  return join(windowsFolder(dir), 'latest.json');
}

export function login({ cwd, env: given, args }: LoginSource): Login {
  const project = ['settings.json', 'settings.local.json'].map((name) => join(checkoutRoot(cwd), '.claude', name));
  const files = [join(configFolder(given), 'settings.json'), ...project].map(readSettings);
  const settings = [...files, settingsIn(args, cwd)].reduce<unknown>(mergeJson, {});
  const env = { ...given, ...objectAt(settings, 'env') };
  const state = readJson(stateFile(given));
  const paid = paysByToken(env, settings, state);
  if (paid) return { name: NO_SUBSCRIPTION, silent: paid };

  const token = textAt(env, 'CLAUDE_CODE_OAUTH_TOKEN');
  const folder = configFolder(given) === inHome(given, '.claude') ? '' : configFolder(given);
  const name = token ? `token ${digestOf(token).slice(0, 8)}` : folder;
  const off =
    args.find((word) => word === '--bare' || word === '--safe-mode') ??
    (valueAt(settings, 'disableAllHooks') === true && 'the setting disableAllHooks');
  return off ? { name, silent: `${off} turns off the plugin that reads its windows` } : { name };
}

/** What `--settings` gives, as JSON or as a file. */
function settingsIn(args: readonly string[], cwd: string): unknown {
  const given = [...args.join('\0').matchAll(/(?:^|\0)--settings[\0=]([^\0]+)/g)].at(-1)?.[1];
  if (given === undefined) return {};
  return given.trimStart().startsWith('{') ? parseJson(given) : readSettings(resolve(cwd, given));
}

/** Each of these takes the place of a subscription. */
function paysByToken(env: unknown, settings: unknown, state: unknown): string | null {
  const cloud = ['BEDROCK', 'VERTEX', 'FOUNDRY', 'MANTLE', 'ANTHROPIC_AWS']
    .map((name) => `CLAUDE_CODE_USE_${name}`)
    .find((name) => isOn(String(valueAt(env, name))));
  if (cloud) return `it is billed by a cloud (${cloud})`;
  const key = textAt(env, 'ANTHROPIC_API_KEY');
  // It asks once whether to use a key, and remembers the answer by the key's last 20 characters.
  const isDeclined = key && textsAt(state, 'customApiKeyResponses.rejected').includes(key.slice(-20));
  const source =
    (textAt(env, 'ANTHROPIC_AUTH_TOKEN') && 'ANTHROPIC_AUTH_TOKEN') ||
    (key && !isDeclined && 'ANTHROPIC_API_KEY') ||
    (textAt(settings, 'apiKeyHelper') && 'the setting apiKeyHelper');
  if (source) return `it is billed by API key (${source})`;
  const isConsole = textAt(state, 'primaryApiKey') && !textAt(env, 'CLAUDE_CODE_OAUTH_TOKEN');
  return isConsole ? 'it is logged in to a Console account, which is billed by the token' : null;
}
