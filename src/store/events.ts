import type { AgentState } from './tables/agents.ts';

/** How the rest of drover treats the journal entries of one event. */
export interface EventKind {
  /** A person is notified. With `sometimes`, whoever records the entry says whether. */
  alert?: true | 'sometimes';
  /** drover does no more for the agent, so `status` lists it as needing a person until its state changes. */
  needsPerson?: true;
  /** drover stepped in. That worked if the agent then reached one of these states; other steps have a fixed outcome. */
  intervention?: readonly AgentState[] | 'handed-over' | 'not-taken';
  /** The state that the timeline shows the agent in from then on. */
  becomes?: 'starting' | 'stopped';
  /** A team's report leaves it out of its list of what the watchdog did. */
  routine?: true;
  /** The demo prints it. */
  narrated?: true;
  /** The agent handed in its task. */
  handsIn?: true;
  /** It may have the gates' rulings on a hand-in, which a review shows. */
  rulings?: true;
  /** The dialog that the agent was at has gone. */
  closesDialog?: true;
  /** Its text quotes nothing from outside drover, so it is stored without loading the scanner for secrets. */
  ownWords?: true;
}

const GOES_ON = ['working', 'idle'] as const;

/** Every event that drover records. The names are stored and shown to scripts, so none may change. */
const EVENTS = {
  // An agent's life
  spawn: { becomes: 'starting', routine: true, ownWords: true },
  adopt: { becomes: 'starting', routine: true, ownWords: true },
  restart: { becomes: 'starting' },
  'fresh-context': { becomes: 'starting', routine: true },
  launch: { routine: true, ownWords: true },
  'launch-failed': { alert: 'sometimes' },
  state: { routine: true },
  stop: { becomes: 'stopped', ownWords: true },
  stopped: { becomes: 'stopped' },
  exited: { becomes: 'stopped', alert: 'sometimes' },
  remove: { becomes: 'stopped', ownWords: true },
  survivors: { alert: true },
  strays: {},
  check: { alert: 'sometimes' },
  'liveness-warning': {},
  sandbox: { alert: true },
  'sandbox-renewed': {},

  // What drover does about an agent's trouble
  revive: { intervention: GOES_ON, becomes: 'starting', narrated: true },
  restore: { intervention: GOES_ON, becomes: 'starting', ownWords: true },
  failover: { intervention: GOES_ON, becomes: 'starting' },
  renew: { intervention: GOES_ON, becomes: 'starting' },
  refused: { intervention: GOES_ON, closesDialog: true },
  dismissed: { intervention: GOES_ON, closesDialog: true },
  nudge: { intervention: ['working'], narrated: true },
  enter: { intervention: GOES_ON },
  interrupt: { intervention: GOES_ON },
  answer: { intervention: [...GOES_ON, 'capped'], closesDialog: true },
  help: { intervention: 'handed-over' },
  incident: { intervention: 'handed-over', alert: true, needsPerson: true },
  breaker: { intervention: 'handed-over', alert: true },
  would: { intervention: 'not-taken' },
  recovered: {},

  // What a person is told about an agent
  account: { alert: true, needsPerson: true },
  'disk-full': { alert: true, needsPerson: true },
  down: { alert: true, needsPerson: true },
  draft: { alert: true, needsPerson: true },
  errored: { alert: true, needsPerson: true },
  loop: { alert: 'sometimes', needsPerson: true },
  all_capped: { alert: true },
  blocked: { alert: true },
  capped: { alert: true },
  lost: { alert: true },
  outage: { alert: true },
  stalled: { alert: true },
  starting: { alert: true },
  unknown: { alert: true },
  version: { alert: true },
  question: { alert: 'sometimes', routine: true },
  'turn-ended': { alert: 'sometimes', routine: true },

  // Limits on spending
  budget: {},
  reserve: {},
  'winding-down': {},
  'wound-down': { alert: 'sometimes' },
  'going-on': {},
  'reserve-unknown': { alert: true },

  // The steps in a subagent's trail
  'subagent-spawn': {},
  'subagent-import': {},
  'subagent-extend': {},
  'subagent-fence': {},
  'subagent-cap': { alert: true },
  // Its new status
  'subagent-running': {},
  'subagent-probe-failed': {},
  'subagent-done': {},
  'subagent-failed': {},
  'subagent-interrupted': {},
  'subagent-fenced': {},
  // What its parent is warned of
  'subagent-overdue': {},
  'subagent-stale': {},
  'subagent-probe': {},
  'subagent-alive': {},
  'subagent-unreachable': {},

  // Mail
  delivered: { routine: true, ownWords: true },
  requeued: {},
  unconfirmed: { alert: true },
  'mail-waiting': { alert: true },

  // A team's life
  created: { routine: true, narrated: true },
  'create-failed': {},
  'taken-over': {},
  joined: {},
  sealed: { routine: true },
  'plan-awaits-approval': { alert: true },
  'plan-returned': {},
  'plan-approved': {},
  baseline: { alert: 'sometimes', routine: true, narrated: true },
  'brought-in': {},
  hold: {},
  release: {},
  'watchdog-on': {},
  'watchdog-off': {},
  'failover-failed': { alert: true },
  'no-log-session': {},
  finalized: { alert: true, routine: true, narrated: true },
  'pull-request': { routine: true },
  'pull-request-ended': {},
  'pull-request-spent': { alert: true },
  'pull-request-trouble': { alert: 'sometimes' },
  merged: {},
  'merge-finished': {},
  'merge-undone': {},
  shutdown: {},
  resumed: {},
  archived: {},
  pruned: { routine: true },

  // Tasks, and where they come from
  'task-added': { routine: true },
  'task-edited': {},
  'task-removed': {},
  'task-started': { routine: true, narrated: true },
  'task-verifying': { routine: true, handsIn: true },
  'task-done': { rulings: true, routine: true, handsIn: true, narrated: true },
  'task-rejected': { rulings: true, narrated: true },
  'task-released': { rulings: true, narrated: true },
  'task-blocked': { rulings: true, alert: 'sometimes', narrated: true },
  'task-skipped': {},
  'task-retried': {},
  'task-reverted': { routine: true },
  'task-approved': { routine: true },
  'task-reviewed': { routine: true },
  'review-failed': { alert: 'sometimes' },
  'gate-error': { routine: true },
  'until-lifted': {},
  'bead-closed': {},
  'bead-reopened': { alert: true },
  'bead-refused': {},
  'beads-failed': { alert: true },
  'beads-back': {},

  // Workspaces
  'workspace-incomplete': { alert: true },
  'worktree-broken': { alert: true },
  'work-saved': {},
  'save-failed': { alert: true },
  'processes-ended': {},
  'checkout-saved': {},
  'checkout-changed': { alert: 'sometimes' },
  'checkout-erased': { alert: true },
  'not-published': {},
  'not-pushed': {},
  'remote-failing': { alert: true },

  // The watchdog and the hosts
  'watchdog-start': { ownWords: true },
  'watchdog-stop': {},
  gap: { ownWords: true },
  'step-failed': { alert: 'sometimes' },
  'watchdog-error': { alert: true },
  'bad-config': { alert: true },
  'notify-failed': {},
  'heartbeat-failed': {},
  'host-silent': { alert: true },
  'host-back': {},
  'team-moved': {},
} as const satisfies Record<string, EventKind>;

export type JournalEvent = keyof typeof EVENTS;

const KINDS = new Map<string, EventKind>(Object.entries(EVENTS));

/** A store may hold events that this drover does not record. Those are shown, and count as nothing. */
export function kindOf(event: string): EventKind {
  return KINDS.get(event) ?? {};
}

/** The events that have this property. */
export function eventsWith(property: keyof EventKind): string[] {
  return [...KINDS.keys()].filter((event) => kindOf(event)[property]);
}
