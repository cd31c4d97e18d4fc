import { words } from '../system/text.ts';

/** How an agent stands to the team, or to the other agent, that a command is about. */
export type Role =
  /** Any agent, even one that has been stopped or replaced. */
  | 'any'
  /** The command is about the agent itself. */
  | 'self'
  | 'worker'
  | 'leader'
  | 'reviewer'
  /** It is in no team, and it created this one. */
  | 'creator'
  /** It is in no team, and in no sandbox. */
  | 'outsider'
  /** It is in no sandbox, and is no reviewer. */
  | 'unconfined';

export interface Right {
  who: readonly Role[];
  /** It may also be run from a sandbox. */
  sandbox?: true;
  /** The only flags that an agent may give, besides `--json`. Left out, it may give any. */
  flags?: readonly string[];
  /** Flags that name something outside a sandbox, and so cannot be given from one. */
  outsideFlags?: readonly string[];
}

const READ: Right = { who: ['any'] };
const READ_ANYWHERE: Right = { who: ['any'], sandbox: true };
// Another agent could be told to do what a sandbox may not, so a sandbox reaches only its own team.
const REACH_AGENT: Right = { who: ['self', 'worker', 'leader', 'unconfined'], sandbox: true };
const REACH_TEAM: Right = { who: ['worker', 'leader', 'outsider'], sandbox: true };
const READ_TASKS: Right = { who: [...REACH_TEAM.who, 'reviewer'], sandbox: true };
const OWN_TASK: Right = { who: ['worker'], sandbox: true };
const JUDGE_TASKS: Right = { who: ['leader', 'creator'], sandbox: true };
// Not `--changes-tests`: no agent may allow that beforehand, to itself or another.
const WORD_TASKS: Right = {
  ...JUDGE_TASKS,
  flags: words('id title description description-file after verify team'),
  outsideFlags: ['description-file'],
};
const READ_SUBAGENTS: Right = { ...REACH_AGENT, outsideFlags: ['state-dir'] };
const OWN_SUBAGENTS: Right = { who: ['self'], sandbox: true, outsideFlags: ['state-dir'] };

/** What an agent may do, by command. An MCP tool counts as the command of its name. All else is for a person. */
export const RIGHTS: Readonly<Record<string, Right>> = {
  status: READ_ANYWHERE,
  wait: READ_ANYWHERE,
  hook: READ_ANYWHERE,
  mcp: READ_ANYWHERE,
  peek: READ,
  explain: READ,
  log: READ,
  report: READ,
  usage: READ,
  hosts: READ,
  doctor: { who: ['any'], flags: [] },
  completion: READ,
  // These two work in a throwaway home.
  demo: READ,
  drill: READ,
  watchdog: READ,
  'watchdog status': READ,
  // This is how drover starts its own watchdog, which acts as nobody.
  'watchdog run': { who: ['any'], flags: [] },

  send: REACH_AGENT,
  inbox: REACH_AGENT,

  'swarm status': READ_ANYWHERE,
  'swarm wait': READ_ANYWHERE,
  'swarm detect-verify-cmd': READ,
  'swarm inbox': REACH_TEAM,
  // No flag here grants the members anything, or has something run or pushed from outside their sandbox.
  'swarm create': {
    who: ['outsider'],
    flags:
      words(`plan order issues epic goal provider isolation agents name cwd prompt prompt-file model fallback-model failover
      permissions no-ask verify-cmd setup-cmd verify verify-report no-leader use-loop fresh-context task-timeout until tick tick-min
      stall on-stall budget task-budget review approve-plan dry-run`),
  },
  'swarm join': { who: ['creator'] },
  'swarm attach-watchdog': { who: ['creator'], flags: ['provider', 'tick-min'] },
  'swarm finalize': { who: ['leader', 'creator'] },
  'swarm shutdown': { who: ['leader', 'creator'], flags: [] },
  hold: { who: ['leader', 'creator'] },

  'task list': READ_TASKS,
  'task show': READ_TASKS,
  'task diff': READ_TASKS,
  'task sync': OWN_TASK,
  'task done': OWN_TASK,
  'task block': { who: ['worker', 'leader', 'creator'], sandbox: true },
  'task add': { ...WORD_TASKS, who: ['worker', 'leader', 'creator'] },
  // These two only while a goal is being planned.
  'task edit': WORD_TASKS,
  'task remove': JUDGE_TASKS,
  'task review': { who: ['reviewer'], sandbox: true },
  'task seal': JUDGE_TASKS,
  'task retry': JUDGE_TASKS,
  'task skip': JUDGE_TASKS,

  'subagent get': READ_SUBAGENTS,
  'subagent active': READ_SUBAGENTS,
  'subagent check': READ_SUBAGENTS,
  'subagent spawn': {
    ...OWN_SUBAGENTS,
    flags: words('name task class deadline-min agent-id session-id transcript state-dir parent'),
  },
  'subagent update': OWN_SUBAGENTS,
  'subagent extend': OWN_SUBAGENTS,
  'subagent fence': OWN_SUBAGENTS,
  'subagent watch': OWN_SUBAGENTS,
};

export const SANDBOX_COMMANDS: readonly string[] = Object.keys(RIGHTS).filter((command) => RIGHTS[command]?.sandbox);
