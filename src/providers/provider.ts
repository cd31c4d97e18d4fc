import type { AgentSpec } from '../store/schema.ts';
import type { Environment } from '../system/environment.ts';
import type { Rule } from '../system/sandbox/rules.ts';
import type { Call, FinishedCall } from './calls.ts';
import type { Login, LoginSource } from './quota.ts';
import type { ScreenReader } from './screens/rules.ts';
import type { SkillSupport } from './skills.ts';
import type { Guard, SubagentSupport } from './subagents.ts';
import type { Turn } from './turn.ts';
import type { Marks, UsageBatch } from './usage.ts';

export type { Environment, Turn };

export const PERMISSIONS = ['ask', 'edits', 'sandbox', 'all'] as const;

/**
 * What both a flag of drover's and a program's own option can set.
 * `grants` are options that load settings, which may let things run unasked.
 */
export type Setting = 'permissions' | 'grants' | 'model';

/** The folder in `LaunchRequest.dir` for what a sandbox has in place of the owner's files. Each launch empties it. */
export const STAND_INS = 'stand-ins';

/** What drover knows about one agent program. A provider describes; it never starts a process or touches tmux. */
export interface Provider {
  name: string;
  /** The program's own name, for messages. */
  title: string;
  /** Whose models it runs; left out where that can be anyone's. */
  vendor?: string;
  /** The executable to look for on PATH; null when the user gives the whole command. */
  program: string | null;
  /** The version that the tests run; null when the provider has never been run for real. */
  testedVersion: string | null;
  /** Its short names for models, which no price table has. */
  modelAliases?: RegExp;
  /** The model that the user's own settings name, for a launch with no `--model`. */
  configuredModel?(spec: { args: readonly string[]; cwd: string }, env: Environment): string | undefined;
  /** Two that start at the same moment can fail. */
  startsAlone?: true;
  /** A command of the program's that spends nothing, and what it prints if there is no login. */
  loginCheck?: { args: readonly string[]; lacking: RegExp };
  screen: ScreenReader;
  launch(request: LaunchRequest): Promise<Launch>;
  /** What the program's own files say. It runs at every look, so it must be cheap; a missing file is no error. */
  readRecords?(source: RecordSource): Promise<Records>;
  /** The tool calls of this launch that have no result yet, oldest first. It runs only while a dialog shows. */
  readCalls?(source: RecordSource): Promise<Call[]>;
  /** The latest calls that have had their results, in a list for the agent and one for each subagent. It must be cheap. */
  readFinishedCalls?(source: RecordSource): Promise<FinishedCall[][]>;
  /** Whether a user message holding `marker` is in the conversation's records; null when they cannot be read. */
  hasReceived?(source: RecordSource, marker: string): Promise<boolean | null>;
  /** What `source.conversation` and its subagents have used since `marks`. Left out when the program records none. */
  readUsage?(source: RecordSource, marks: Marks): AsyncIterable<UsageBatch>;
  /** Whose subscription a launch would use. Left out when `readUsage` never gives its windows. */
  login?(source: LoginSource): Login;
  /** The first version that gives them, where an older one is still in use. */
  windowsSince?: string;
  /** How its background subagents are found; left out when drover cannot see them. */
  subagents?: SubagentSupport;
  /** Where `drover skills install` writes; left out when that is not known. */
  skills?: SkillSupport;
  /** The user's own arguments, less those that set what this flag of drover's sets. */
  withoutSetting?(args: readonly string[], setting: Setting): string[];
  /** Reads the command line of a running program, for `adopt`; null when it is not this program. */
  recognize?(argv: readonly string[]): Recognized | null;
  /** A step of its own, once a spawn has found that it will not be in tmux. */
  beforeInPlace?(console: Console): InPlaceStep;
  /** Its shell cannot run `drover` unasked below `all`, so its instructions must name drover's MCP tools. */
  needsMcp?: boolean;
  /** Its own sandbox must be told where a commit writes. Asking git that slows a launch. */
  needsGitDirs?: boolean;
  /** What drover's sandbox must know of it; left out when nothing is known. */
  sandbox?: SandboxSupport;
  input: Input;
  /** Names of the caller's variables that must not reach the program, such as its own marks of nesting. */
  dropEnv: readonly RegExp[];
  /** Names dropped under `--billing subscription`, beyond those dropped for every program. */
  billingEnv: readonly RegExp[];
}

export interface SandboxSupport {
  /** The files and folders that hold its login. Every other program's sandbox hides them. */
  loginFiles(env: Environment): string[];
  /** The names of the variables that are its login. A sandbox withholds all other secrets. */
  loginVariables(env: Environment): RegExp[];
  /** The folders of a checkout from which it loads settings and hooks. No sandbox may change those of the owner's. */
  projectSettings: readonly string[];
  /** Files that it writes in those folders when they are missing, and cannot start without. */
  projectFiles?: Record<string, string>;
}

export interface Input {
  /** tmux key names that end a running turn. */
  interrupt: readonly string[];
  /** The key that closes a dialog and approves nothing. Without one, it takes a restart to get out of a dialog. */
  cancel?: string;
  /** Left out where `allow` does nothing. */
  allowing?: Allowing;
  /** The user's file that binds Enter to something other than sending, if one does. */
  reboundEnter?(env: Environment, cwd: string): string | undefined;
  /** How long after a paste shows the program still takes Enter for part of it. */
  enterDelayMs: number;
  /** Matches the whole of a composer that holds only a collapsed paste. */
  pastePlaceholder: RegExp | null;
  /** The label that trusts a folder, in a `trust` dialog. */
  trustChoice: RegExp | null;
  /** The label that waits and costs nothing, in a `limit` dialog. */
  waitChoice: RegExp | null;
  /** The most of a long message to give it at once, where that is less than for other programs. */
  partBytes?: number;
}

/** How to tell, from a permission dialog, which `allow` would have spared it. */
export interface Allowing {
  /** Finds the shell command in the dialog's text, as its first group. */
  command: RegExp;
  /** The start of a command that the program compares with `allow`, where a longer prefix would not match. */
  compared?: RegExp;
  /** A sign, in what `command` finds, that this program would ask whatever is allowed. */
  alwaysAsks?: RegExp;
}

type FromSpec = 'cwd' | 'prompt' | 'role' | 'model' | 'permissions' | 'noAsk' | 'trust' | 'sandbox' | 'args';

export interface LaunchRequest extends Pick<AgentSpec, FromSpec> {
  name: string;
  /** The environment that the program will get, before `Launch.env`. */
  env: Environment;
  /** The conversation to go on with; null for a new one. */
  conversation: string | null;
  /** Shell command prefixes that run without asking. For `edits`, the caller has added git and the rest. */
  allow: readonly string[];
  /** Where `cwd` is in a clone of drover's, the same folder in the owner's checkout; else null. */
  origin: string | null;
  /** Folders outside `cwd` that a commit writes to, for a provider that `needsGitDirs`. */
  gitDirs: readonly string[];
  /** A private folder that outlives the launch, where `Launch.files` are written. */
  dir: string;
  /** The absolute path of the `drover` that hooks call; null when the program runs unsupervised. */
  drover: string | null;
  /** Its allowance is to be checked before each request to the model. Never without `drover`. */
  metered?: boolean;
  /** drover's MCP server for this agent; null when there is none. */
  mcp: { command: string; args: readonly string[] } | null;
}

export interface Launch {
  /** Everything after the program's name. For a provider with no `program`, the whole command. */
  args: string[];
  env: Environment;
  /** Contents by path, relative to `LaunchRequest.dir`. */
  files: Record<string, string>;
  /** Under `sandbox`: what the program itself needs, such as its own folder in the user's home. */
  rules?: Rule[];
  /** The owner trusts `origin`, and the program can be told so only at its dialog. */
  trustCarried?: boolean;
  /** For `metered`: true if the program will wait for that check, or else why not. Left out where it never can. */
  brake?: true | string;
  /** The conversation's id; null when the program chooses it later. */
  conversation: string | null;
  /** The earlier conversation comes back. False when there was none to resume. */
  resumed: boolean;
  /** The prompt is in `args`. Otherwise drover types it once the program is ready. */
  takesPrompt: boolean;
  /** The role reaches the model by `args`, `env` or `files`. Otherwise drover sends it as a message. */
  takesRole: boolean;
}

export interface RecordSource {
  cwd: string;
  env: Environment;
  /** The same folder as `LaunchRequest.dir`. */
  dir: string;
  /** The pane's process, then its descendants. Empty once it has ended. */
  pids: readonly number[];
  conversation: string | null;
  /** When this generation was launched, in epoch milliseconds. */
  launchedAt: number;
}

/** Each field is left out when the records do not say. */
export interface Records {
  /** The conversation that the process has open now. */
  conversation?: string;
  version?: string;
  /** `waiting` means at a dialog. */
  activity?: 'idle' | 'busy' | 'waiting';
  background?: boolean;
  /** It has yet to load the conversation that it is resuming, whatever its screen shows. */
  loading?: boolean;
  /** How the newest turn stands. */
  turn?: Turn;
  /** Changes when the conversation gains an entry, but not when a request is only retried. */
  progress?: string;
  /** The last thing that the model said. */
  lastMessage?: string;
}

/** What `drover hook` knows about one program. */
export interface Hooks {
  /** Reads the input of `drover hook PROVIDER EVENT`. */
  readHook(event: string, payload: unknown): HookFacts;
  /** What a hook prints to put `text` into the model's context. */
  hookReply(event: string, text: string): string;
  /** What a hook prints to end the turn. Without it, the hook holds the program up until it is interrupted. */
  haltReply?(why: string): string;
  guard?: Guard;
}

export interface HookFacts {
  /** The main conversation's id. */
  conversation?: string;
  /** A message that the program has taken from its composer. */
  prompt?: string;
  /** The model's context is new or was rebuilt (start, resume, clear, compaction), and `hookReply` can add to it. */
  freshContext?: boolean;
  /** The program waits for the hook before a request to the model, or before a stop that other hooks could turn into one. */
  before?: 'request' | 'stop';
  /** The main conversation is between two requests, and `hookReply` can add to it. */
  takesMail?: boolean;
  /** The model has answered the main conversation, with a call of a tool. */
  replied?: boolean;
}

export interface Recognized {
  conversation: string | null;
  /** The arguments that a relaunch keeps: all but the prompt and those that pick a conversation. */
  args: string[];
  /** Its turns run in a process that the user's other sessions share. This says so, and how to avoid it. */
  shared?: string;
}

/** Where a program is about to run with no tmux round it. */
export interface Console {
  platform: NodeJS.Platform;
  env: NodeJS.ProcessEnv;
  isTerminal: boolean;
  hasProgram(name: string): boolean;
  /** The names of the programs above drover, nearest first. */
  ancestors(): string[];
}

export type InPlaceStep = { kind: 'run' | 'windows-terminal' } | { kind: 'warn'; warning: string };
