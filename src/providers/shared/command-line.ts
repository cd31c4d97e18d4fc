import { randomUUID } from 'node:crypto';
import { basename } from 'node:path';
import type { LaunchRequest, Provider, Recognized, Setting } from '../provider.ts';

/** Enough of a program's command line to tell its options from its prompt. An option not listed takes one value. */
export interface Grammar {
  /** Matches the path of the executable, or of the script that `node` runs. */
  executable: RegExp;
  /** Options with no value. */
  switches: readonly string[];
  /** Options that take every word up to the next option. */
  lists?: readonly string[];
  /** Options and subcommands that pick a conversation. Their value, if they have one, may be its id. */
  conversation: readonly string[];
  /** Options that make the picked conversation a copy, with another id. */
  fork?: readonly string[];
  /** Options that act once, and that a relaunch must not repeat: a prompt, a new worktree. */
  once?: readonly string[];
  /** Options that say what runs unasked, as `--permissions` does. Those that only forbid are not among them. */
  permissions: readonly string[];
  /** Options that load settings, a profile, an agent or hooks, any of which may let things run unasked. */
  mayGrant?: readonly string[];
  /** What such an option's value can become so that it grants nothing. Null, or left out, drops the option. */
  harmless?(option: string, value: string): string | null;
  /** Options and subcommands with which the program is not an interactive agent. */
  notInteractive: readonly string[];
  /** A plain word names the working folder, where for most programs it is the prompt. */
  takesFolder?: boolean;
  id: RegExp;
}

/** An option with its values, or a plain word, whose `option` is null. */
interface Argument {
  option: string | null;
  values: string[];
  words: string[];
}

export const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

const MODEL_OPTIONS = ['--model', '-m'];

/** What a program has saved under an id. An `empty` conversation can be neither resumed nor started again. */
export type SavedState = 'unused' | 'empty' | 'resumable';

interface Picked {
  /** The arguments that open the conversation. */
  pick: string[];
  conversation: string | null;
  resumed: boolean;
}

function parseArguments(grammar: Grammar, args: readonly string[]): Argument[] {
  const parsed: Argument[] = [];
  let room = 0;
  for (const [index, word] of args.entries()) {
    if (word === '--') return [...parsed, { option: null, values: [], words: args.slice(index) }];
    const [, option, value] = /^(--?[^\s=]+)(?:=(.*))?$/s.exec(word) ?? [];
    const last = parsed.at(-1);
    if (room <= 0 && !option && grammar.conversation.includes(word)) {
      parsed.push({ option: word, values: [], words: [word] });
    } else if (option) {
      parsed.push({ option, values: value === undefined ? [] : [value], words: [word] });
      room = value === undefined ? valueCount(grammar, option) : 0;
    } else if (last && room-- > 0) {
      last.values.push(word);
      last.words.push(word);
    } else parsed.push({ option: null, values: [word], words: [word] });
  }
  return parsed;
}

function valueCount(grammar: Grammar, option: string): number {
  if (grammar.switches.includes(option)) return 0;
  return grammar.lists?.includes(option) ? Number.POSITIVE_INFINITY : 1;
}

/** The user's own arguments, which a provider fits its own around. */
export class UserArguments {
  readonly #grammar: Grammar;
  #parsed: Argument[];

  constructor(grammar: Grammar, args: readonly string[]) {
    this.#grammar = grammar;
    this.#parsed = parseArguments(grammar, args);
  }

  /** Once an agent has a conversation, the arguments that began it are spent. */
  static of(grammar: Grammar, request: LaunchRequest): UserArguments {
    const user = new UserArguments(grammar, request.args);
    if (request.conversation !== null) user.dropSpent();
    return user;
  }

  get words(): string[] {
    return this.#parsed.flatMap(({ words }) => words);
  }

  get hasPrompt(): boolean {
    const { once = [], takesFolder } = this.#grammar;
    return this.#parsed.some(({ option }) => (option === null ? !takesFolder : once.includes(option)));
  }

  get picksConversation(): boolean {
    return this.has(...this.#grammar.conversation);
  }

  /** The id that the arguments name, when it is the id that the program will use. */
  get conversation(): string | null {
    if (this.has(...(this.#grammar.fork ?? []))) return null;
    if (!this.picksConversation) return null;
    const plain = this.#parsed.flatMap(({ option, values }) => (option === null ? values : []));
    return [...this.values(...this.#grammar.conversation), ...plain].find((id) => this.#grammar.id.test(id)) ?? null;
  }

  has(...options: string[]): boolean {
    return this.#parsed.some(({ option }) => option !== null && options.includes(option));
  }

  values(...options: string[]): string[] {
    return this.#parsed.flatMap(({ option, values }) => (option !== null && options.includes(option) ? values : []));
  }

  /** Removes these options and returns their values. */
  take(...options: string[]): string[] {
    const values = this.values(...options);
    this.#parsed = this.#parsed.filter(({ option }) => option === null || !options.includes(option));
    return values;
  }

  /** The arguments for drover's `--model`. It replaces the user's, or a fallback model would never be used. */
  replaceModel(model: string | null): string[] {
    if (model === null) return [];
    this.take(...MODEL_OPTIONS);
    return [`--model=${model}`];
  }

  dropSpent(): void {
    const { conversation, fork = [], once = [], takesFolder } = this.#grammar;
    this.take(...conversation, ...fork, ...once);
    if (!takesFolder) this.#parsed = this.#parsed.filter(({ option }) => option !== null);
  }
}

export function withoutSetting(grammar: Grammar, args: readonly string[], setting: Setting): string[] {
  const options = { model: MODEL_OPTIONS, permissions: grammar.permissions, grants: grammar.mayGrant ?? [] }[setting];
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  const apart = args.flatMap((word, index) => (index < end ? splitShort(grammar, options, word) : word));
  return parseArguments(grammar, apart).flatMap(({ option, values: [value = ''], words }) => {
    if (option === null || !options.includes(option)) return words;
    const kept = setting === 'grants' ? (grammar.harmless?.(option, value) ?? null) : null;
    return kept === null ? [] : kept === value ? words : [option, kept];
  });
}

/** Where one of `options` is joined to its value or to other switches, as in `-anever` and `-dy`, sets it apart. */
function splitShort({ switches }: Grammar, options: readonly string[], word: string): string[] {
  if (!/^-\w[^=]/.test(word)) return [word];
  const letters = [...word.slice(1)].map((letter) => `-${letter}`);
  if (letters.every((each) => switches.includes(each)))
    return letters.some((each) => options.includes(each)) ? letters : [word];
  return options.includes(word.slice(0, 2)) ? [word.slice(0, 2), word.slice(2)] : [word];
}

export function recognize(grammar: Grammar, argv: readonly string[]): Recognized | null {
  const args = programArguments(grammar, argv);
  if (!args) return null;
  const parsed = parseArguments(grammar, args);
  const subcommand = parsed.find(({ option }) => option === null)?.words[0];
  const given = [subcommand, ...parsed.map(({ option }) => option)];
  if (grammar.notInteractive.some((word) => given.includes(word))) return null;
  const user = new UserArguments(grammar, args);
  const { conversation } = user;
  user.dropSpent();
  return { conversation, args: user.words };
}

/** What follows the program's name, behind `node` and its options if need be; null for another program. */
function programArguments(grammar: Grammar, argv: readonly string[]): string[] | null {
  const wrapped = /^(node(js)?|bun)[\d.-]*$/.test(basename(argv[0] ?? ''));
  const index = wrapped ? argv.findIndex((word, at) => at > 0 && !word.startsWith('-')) : 0;
  return grammar.executable.test(argv[index] ?? '') ? argv.slice(index + 1) : null;
}

/** The parts of a provider that its grammar decides. */
export function readsArguments(grammar: Grammar): Pick<Provider, 'withoutSetting' | 'recognize'> {
  return {
    withoutSetting: (args, setting) => withoutSetting(grammar, args, setting),
    recognize: (argv) => recognize(grammar, argv),
  };
}

/** For the programs that take `--session-id UUID` to begin a conversation and `--resume UUID` to go on with it. */
export async function pickConversation(
  request: LaunchRequest,
  user: UserArguments,
  savedStateOf: (id: string) => Promise<SavedState>,
): Promise<Picked> {
  if (user.picksConversation) return { pick: [], conversation: user.conversation, resumed: false };
  const earlier = request.conversation !== null && UUID.test(request.conversation) ? request.conversation : null;
  const savedState = earlier === null ? 'unused' : await savedStateOf(earlier);
  const id = earlier === null || savedState === 'empty' ? randomUUID() : earlier;
  const resumed = savedState === 'resumable';
  return { pick: [resumed ? '--resume' : '--session-id', id], conversation: id, resumed };
}

/** How much later than the start of its process a launch may be recorded. */
const LAUNCH_SLACK_MS = 60_000;

/** Whether a record that names a pid can be this launch's, rather than that of a dead process with the same pid. */
export function isSinceLaunch(at: number, launchedAt: number): boolean {
  return at >= launchedAt - LAUNCH_SLACK_MS;
}
