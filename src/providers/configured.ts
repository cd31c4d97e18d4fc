import { randomUUID } from 'node:crypto';
import { basename, dirname, join, resolve } from 'node:path';
import { DroverError } from '../system/errors.ts';
import { isInside } from '../system/files.ts';
import type { Rule } from '../system/sandbox/rules.ts';
import { callLogReader } from './call-log/log.ts';
import type { Call } from './calls.ts';
import type { Declaration, Override } from './config-schema.ts';
import { generic } from './generic.ts';
import type { Launch, LaunchRequest, Provider, Recognized, RecordSource, Records, Setting } from './provider.ts';
import { configuredReader } from './screens/configured.ts';
import { fileAt, inHome } from './shared/files.ts';
import { parseJson } from './shared/json.ts';
import { allowedPrefixes, holdingHookCommand, plainPrompt } from './shared/launching.ts';
import { linesFromEnd } from './shared/lines.ts';
import { hasLine } from './shared/transcript.ts';
import { declaredFormat, usageIn } from './shared/usage.ts';

type Place = Pick<RecordSource, 'cwd' | 'env' | 'dir' | 'conversation'>;

const INTERPRETER = /^(node(js)?|bun|python|ruby|perl|(ba|da|z)?sh)[\d.]*$/;

/** A program that the user describes in the config file. */
export function declaredProvider(name: string, declared: Declaration): Provider {
  const usage = declared.usage && declaredFormat(declared.usage);
  return {
    ...overridden(generic, { program: declared.command[0], screen: declared.screen, input: declared.input }),
    name,
    title: declared.title ?? name,
    launch: (request) => launch(name, declared, request),
    withoutSetting: (args, setting) => withoutDeclared(declared, args, setting),
    recognize: (argv) => recognizeDeclared(declared, argv),
    ...(declared.transcript !== undefined && {
      readRecords: (source) => readRecords(declared, source),
      ...(declared.openCommand && { readCalls: (source: RecordSource) => readCalls(declared, source) }),
      ...(declared.commandResult && { readFinishedCalls: finishedCallsReader(declared) }),
      hasReceived: (source, marker) =>
        hasLine(transcriptPath(declared, source), marker, (line) => declared.userMessage?.test(line) ?? true),
    }),
    ...(usage && { readUsage: (source, marks) => usageIn(transcriptPath(declared, source), marks, usage) }),
  };
}

/** A built-in provider with the user's changes. */
export function overridden(base: Provider, { program, screen, input }: Override): Provider {
  return {
    ...base,
    program: program ?? base.program,
    screen: screen ? configuredReader(base.screen, screen) : base.screen,
    input: { ...base.input, ...input },
  };
}

async function launch(name: string, declared: Declaration, request: LaunchRequest): Promise<Launch> {
  const { args } = declared;
  if (request.model !== null && !args.model) {
    throw new DroverError(
      'usage',
      `provider "${name}" cannot choose a model.`,
      `Add providers.${name}.args.model to the config file, as in: [--model, "{model}"]`,
    );
  }
  const resumed = args.resume !== undefined && (await readRecords(declared, request)).progress !== undefined;
  const conversation = resumed ? request.conversation : args.new ? randomUUID() : null;
  const prompt = args.prompt ? plainPrompt(request.prompt) : null;
  const role = args.role ? request.role : null;
  const { metered, drover } = request;
  const brake =
    metered && drover && args.beforeRequest ? holdingHookCommand(drover, 'declared', 'BeforeRequest') : null;
  const words = (template: string[] | undefined, values: Record<string, string | null> = {}): string[] =>
    Object.values(values).includes(null)
      ? []
      : (template ?? []).map((word) =>
          fill(word, { name: request.name, cwd: request.cwd, dir: request.dir, ...values }),
        );

  return {
    args: [
      ...declared.command.slice(1),
      ...words(resumed ? args.resume : args.new, { conversation }),
      ...words(args.role, { roleFile: role === null ? null : join(request.dir, 'role.md') }),
      ...words(args.model, { model: request.model }),
      // Inside drover's sandbox there is nothing left to ask about.
      ...words(args.permissions?.[request.permissions === 'sandbox' ? 'all' : request.permissions]),
      ...(args.allow ? allowedPrefixes(request) : []).flatMap((prefix) => words(args.allow, { prefix })),
      ...words(args.beforeRequest, { command: brake }),
      ...(request.noAsk ? words(args.noAsk) : []),
      ...(request.trust ? words(args.trust) : []),
      ...request.args,
      ...words(args.prompt, { prompt }),
    ],
    env: declared.env,
    rules: transcriptRules(declared, { ...request, conversation }),
    files: role === null ? {} : { 'role.md': role },
    ...(brake !== null && { brake: true }),
    conversation,
    resumed,
    takesPrompt: prompt !== null,
    takesRole: args.role !== undefined,
  };
}

/** A sandbox lets the program write beside its transcript, unless that would open the whole home or `{dir}` to it. */
function transcriptRules(declared: Declaration, place: Place): Rule[] {
  const path = transcriptPath(declared, place);
  if (path === null) return [];
  const folder = dirname(path);
  const wide = isInside(folder, inHome(place.env)) || isInside(folder, place.dir);
  return [
    wide
      ? { access: 'write', path, placeholder: { text: '' } }
      : { access: 'write', path: folder, placeholder: 'folder' },
  ];
}

/** The format is unknown, so all that a transcript tells is that it grew. */
async function readRecords(declared: Declaration, place: Place): Promise<Records> {
  const path = transcriptPath(declared, place);
  const file = path === null ? null : fileAt(path);
  return file?.size ? { progress: String(file.size) } : {};
}

/** The command in the transcript's last line, as a JSON string that the first group of `openCommand` finds. */
async function readCalls(declared: Declaration, place: Place): Promise<Call[]> {
  const path = transcriptPath(declared, place);
  const file = path && fileAt(path);
  if (!path || !file) return [];
  for await (const { bytes, offset } of linesFromEnd(path, 0, file.size)) {
    if (bytes.length === 0) continue;
    const command = parseJson(declared.openCommand?.exec(bytes.toString())?.[1] ?? '');
    return typeof command === 'string' ? [{ id: String(offset), command, details: '' }] : [];
  }
  return [];
}

/** Each result is of the command before it. The format is unknown, so a call is dated by when it is read. */
function finishedCallsReader(declared: Declaration): NonNullable<Provider['readFinishedCalls']> {
  const read = callLogReader([''], (log, _, line) => {
    const [command, result] = [declared.openCommand, declared.commandResult].map((pattern) =>
      parseJson(pattern?.exec(line)?.[1] ?? ''),
    );
    if (typeof command === 'string') log.ask('', { at: Date.now(), tool: 'shell', input: { command } });
    if (typeof result === 'string') log.answer('', Date.now(), result);
  });
  return (source) => read([transcriptPath(declared, source)]);
}

function transcriptPath({ transcript }: Declaration, { cwd, env, dir, conversation }: Place): string | null {
  if (transcript === undefined || conversation === null) return null;
  const path = fill(transcript, { conversation, cwd, dir });
  return transcript.startsWith('~/') ? inHome(env, path.slice(2)) : resolve(cwd, path);
}

/** One pass, so that braces inside a value stay as they are. */
function fill(template: string, values: Record<string, string | null>): string {
  return template.replace(/\{(\w+)\}/g, (whole, key: string) => values[key] ?? whole);
}

/** Reads a declared program's command line by its own templates, backwards. */
function recognizeDeclared({ command, args: templates }: Declaration, argv: readonly string[]): Recognized | null {
  const [program, ...fixed] = command;
  const startsAt = (index: number): boolean =>
    basename(argv[index] ?? '') === basename(program) && fixed.every((word, at) => argv[index + 1 + at] === word);
  const start = startsAt(0) ? 0 : INTERPRETER.test(basename(argv[0] ?? '')) && startsAt(1) ? 1 : null;
  if (start === null) return null;

  const args = argv.slice(start + command.length);
  const conversation = take(args, templates.resume, 'conversation') ?? take(args, templates.new, 'conversation');
  // A prompt with no option before it looks like any other word, but for its spaces.
  if (templates.prompt?.join() !== '{prompt}') take(args, templates.prompt, 'prompt');
  else if (/\s/.test(args.at(-1) ?? '')) args.pop();
  return { conversation, args };
}

/** The arguments without those that a template for this setting would have made. */
function withoutDeclared({ args: templates }: Declaration, given: readonly string[], setting: Setting): string[] {
  const args = [...given];
  const own =
    setting === 'model' ? [templates.model] : [...Object.values(templates.permissions ?? {}), templates.allow];
  for (const template of own) for (const _ of given) take(args, template, setting);
  return args;
}

/** Removes the words that `template` would have made, and returns the value that stands for `key` in them. */
function take(args: string[], template: readonly string[] | undefined, key: string): string | null {
  if (!template) return null;
  const literal = template.join('\0').replace(/[.*+?^$()|[\]\\]/g, '\\$&');
  const pattern = literal.replace(/\{\w+\}|[{}]/g, (part) => {
    if (part.length === 1) return `\\${part}`;
    return part === `{${key}}` ? '([^]*)' : '[^]*';
  });
  for (let index = 0; index + template.length <= args.length; index++) {
    const match = new RegExp(`^${pattern}$`).exec(args.slice(index, index + template.length).join('\0'));
    if (!match) continue;
    args.splice(index, template.length);
    return match[1] ?? null;
  }
  return null;
}
