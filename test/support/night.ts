import { defaultSpec } from '../../src/agents/launch/spec.ts';
import { addAgent } from '../../src/agents/state.ts';
import type { AgentState, Db, JournalEntry, TaskStatus } from '../../src/store/schema.ts';
import { addTasks, updateTask } from '../../src/store/tasks.ts';
import type { Lab } from './lab.ts';

// A made-up night, written straight into the store. It happened on another host, so the lab's watchdog leaves it alone.

const NIGHT_HOST = 'buildbox';
export const HOSTILE =
  '<script>window.pwned=1</script><img src=x onerror="window.pwned=1">\x1b]0;pwned\x07\x1b[2J\x9b2J';

const MINUTE = 60_000;
const LENGTH = 480;

/** Minutes into the night, and either a state or an event with its text and the rule behind it. */
type Step = [minute: number, state: AgentState] | [minute: number, event: string, text: string, seen: string];

const AGENTS: Record<string, { provider: string; slot?: number; reason?: string; steps: Step[] }> = {
  docs: {
    provider: 'gemini',
    steps: [
      [41, 'working'],
      [128, 'idle'],
      [170, 'working'],
      [262, 'idle'],
    ],
  },
  'billing-leader': {
    provider: 'claude',
    slot: 0,
    steps: [
      [1, 'working'],
      [14, 'idle'],
      [204, 'working'],
      [213, 'idle'],
      [402, 'working'],
      [409, 'idle'],
    ],
  },
  'billing-agent-1': {
    provider: 'claude',
    slot: 1,
    steps: [
      [14, 'working'],
      [96, 'exited'],
      [96, 'revive', 'it was ended by SIGKILL, so it is being restarted', 'exited'],
      [96.1, 'working'],
      [180, 'capped'],
      [300, 'nudge', 'it was told to continue. Your usage limit has reset.', 'capped'],
      [300.05, 'working'],
    ],
  },
  'billing-agent-2': {
    provider: 'codex',
    slot: 2,
    steps: [
      [1, 'idle'],
      [62, 'working'],
      [186, 'idle'],
      [192, 'nudge', 'it was reminded of its open task', 'idle'],
      [204, 'help', 'the leader was told that it has stopped with its task open', 'idle'],
      [213, 'working'],
      [398, 'blocked'],
      [421, 'working'],
    ],
  },
  'billing-agent-3': {
    provider: 'copilot',
    slot: 3,
    reason: 'You have reached your usage limit',
    steps: [
      [1, 'idle'],
      [62, 'working'],
      [238, 'stalled'],
      [252, 'interrupt', 'it was stalled, so it was interrupted and told to continue', 'stalled'],
      [252.1, 'working'],
      [446, 'capped'],
    ],
  },
};

const TASKS: [
  id: string,
  title: string,
  after: string[],
  status: TaskStatus,
  slot?: number,
  from?: number,
  to?: number,
][] = [
  ['schema', 'Add the invoice tables', [], 'done', 1, 14, 62],
  ['tax', 'Work out tax by region', ['schema'], 'done', 1, 62, 330],
  ['api', 'Serve invoices over HTTP', ['schema'], 'done', 2, 62, 305],
  ['stripe', 'Take card payments', ['schema'], 'blocked', 3, 62, 310],
  ['pdf', 'Render invoices as PDF', ['tax', 'api'], 'in_progress', 1, 330],
  ['admin', 'Build the admin screens', ['api'], 'in_progress', 2, 305],
  ['email', 'Email each invoice', ['pdf'], 'open'],
  ['refunds', 'Handle refunds', ['stripe', 'admin'], 'open'],
  ['export', 'Export to CSV', ['api'], 'in_progress', 3, 310],
  ['e2e', 'Test the whole flow', ['email', 'refunds'], 'open'],
];

/** Eight hours of the team "billing" and one lone agent. `taint` is added to each text that an agent could write. */
export async function seedNight({ db, repo, git }: Lab, taint = '') {
  const start = Date.now() - LENGTH * MINUTE;
  const at = (minute: number) => Math.round(start + minute * MINUTE);
  const spec = defaultSpec(repo, {});
  const base = git('rev-parse', 'HEAD');
  await db
    .insertInto('teams')
    .values({
      ...{ name: 'billing', host: NIGHT_HOST, status: 'running', repo, baseCommit: base, accepted: base, preamble: '' },
      ...{
        source: { kind: 'plan', file: 'plan.md' },
        settings: { member: spec, until: null },
        sealed: true,
        held: false,
        createdAt: start,
      },
    } as never)
    .execute();
  await addTasks(
    db,
    'billing',
    TASKS.map(([id, title, after, status]) => ({ id, title: title + taint, after, status, description: '' })),
  );
  for (const [id, title, , status, slot, from = 0, to] of TASKS) {
    if (slot === undefined) continue;
    const agent = `billing-agent-${slot}`;
    if (status === 'done') git('commit', '--allow-empty', '-m', title + taint);
    const commit = status === 'done' ? git('rev-parse', 'HEAD') : null;
    const reason = status === 'blocked' ? `Which test key should the sandbox use?${taint}` : null;
    await updateTask(db, 'billing', id, {
      assignee: agent,
      commit,
      commits: commit ? [commit] : [],
      reason,
      summary: taint || null,
    });
    const end =
      to === undefined
        ? ({ phase: 'working' } as const)
        : ({ phase: 'ended', outcome: status as 'done', endedAt: at(to) } as const);
    await db
      .insertInto('attempts')
      .values({ team: 'billing', task: id, agent, rejections: 0, excusedMs: 0, startedAt: at(from), ...end })
      .execute();
  }
  const journal: Pick<JournalEntry, 'at' | 'event' | 'text' | 'detail'>[] = [
    { at: at(372), event: 'gap', text: 'nothing was watching', detail: { from: at(350), to: at(372) } },
  ];
  for (const [name, { provider, slot, reason, steps }] of Object.entries(AGENTS)) {
    const [minute = 0, state] = steps.at(-1) ?? [];
    const team = slot === undefined ? null : 'billing';
    const resetsAt = state === 'capped' ? at(LENGTH + 75) : null;
    await seedAgent(db, name, {
      provider,
      team,
      slot: slot ?? null,
      state,
      since: at(minute),
      resetsAt,
      reason: taint || reason,
    });
    const rows = steps.map(([minute, event, text, seen]) =>
      text === undefined
        ? { at: at(minute), event: 'state', text: event, detail: { state: event } }
        : { at: at(minute), event, text, detail: { state: seen, rule: `screen-${seen}`, reason: taint } },
    );
    journal.push(...rows.map((row) => ({ ...row, agent: name, team })));
  }
  const rows = journal.sort((a, b) => a.at - b.at).map((row) => ({ ...row, host: NIGHT_HOST, alert: false }));
  await db.insertInto('journal').values(rows).execute();
}

/** An agent with a row and nothing else: no pane, and no journal. */
export async function seedAgent(db: Db, name: string, changes: object = {}) {
  const agent = {
    name,
    host: NIGHT_HOST,
    provider: 'claude',
    spec: defaultSpec('/srv/app', {}),
    socket: '/nonexistent',
  };
  const settled = { pending: null, operator: null, proven: true, state: 'working', ...changes } as const;
  await addAgent(db, { ...agent, team: null, slot: null, conversation: null }, { event: 'seed', text: '' }, settled);
}

/** `count` more agents, in teams of ten. */
export async function seedCrowd(db: Db, count: number) {
  const states = ['working', 'working', 'idle', 'working', 'capped', 'working', 'working'];
  for (let index = 0; index < count; index++) {
    const team = `crew-${String(Math.floor(index / 10)).padStart(2, '0')}`;
    const slot = (index % 10) + 1;
    const since = Date.now() - ((index * 37) % 300) * MINUTE;
    await seedAgent(db, `${team}-agent-${slot}`, { team, slot, state: states[index % states.length], since });
  }
}
