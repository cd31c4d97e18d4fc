import type { LiveEvidence } from '../../../agents/observe/verdict.ts';
import { PERSON, WATCHDOG } from '../../../store/messages.ts';
import type { AgentState, OpenTurn } from '../../../store/schema.ts';
import { formatDuration } from '../../../system/duration.ts';
import { lastLines } from '../../../system/text.ts';
import type { Planner } from '../planner.ts';
import { asksSomething } from '../question.ts';

// A person is told when a turn of theirs ends after a long time, or with a question. It stays theirs through a cap, an
// error or a crash, until it ends well. Delivery notes whose mail began a turn.

/** A program can start turns by itself all night. So many are told of, until a person next deals with it. */
const MAX_OWN_TURNS = 3;
const AT_WORK: readonly AgentState[] = ['working', 'retrying', 'stalled'];
const CUT_OFF: readonly AgentState[] = ['capped', 'errored'];
/** The types of the watchdog's mail that take a turn up again. */
const GOES_ON = ['nudge', 'resume', 'restarted'];
const SCREEN_LINES = 8;
const PROMPT = /^(?:[>❯›] |.*\[drover \S+ from ).*(?:\n {2}.*)*/m;
const BULLET = /^[●⏺•✦] /m;

/** True while the agent's mail must wait, since another turn would bury the last words of this one. */
export function reportTurn(plan: Planner, live: LiveEvidence): boolean {
  const { agent, history, situation, verdict } = plan;
  const { mail } = situation;
  if (mail.some(({ sender, createdAt }) => sender === PERSON && createdAt >= (history.question?.at ?? Infinity)))
    history.question = undefined;
  if (isTeamsTurn(plan)) history.turn = undefined;
  if (isTeamsTurn(plan) || mail.some(({ status }) => status === 'unconfirmed')) return false;

  history.turn ??= openTurn(plan, live);
  const { turn } = history;
  if (!turn || (verdict.state !== 'idle' && verdict.state !== 'draft')) return false;
  if (mail.some(({ sender, type }) => sender === WATCHDOG && GOES_ON.includes(type))) return false;

  const known = live.records.turn;
  const recorded = known && known.at >= Math.max(turn.since, agent.launchedAt) ? known : null;
  const wasCutOff = CUT_OFF.includes(agent.state) || (agent.state === 'starting' && turn.since < agent.launchedAt);
  // A screen can look idle for a moment in mid-turn, and records can lag behind it.
  const isOver = recorded ? recorded.outcome !== 'running' : wasCutOff || (!known && mail.length > 0);
  if (!isOver && !plan.reached(plan.since + plan.timings.quiet)) return turn.by !== 'others';

  const wentWell = known ? recorded?.outcome === 'finished' || recorded?.outcome === 'running' : !wasCutOff;
  const matters = wentWell && (turn.by === 'person' || (turn.by === 'itself' && agent.team === null));
  const endedAt = recorded?.outcome === 'finished' ? recorded.at : plan.since;
  const own = turn.by === 'person' ? 0 : (history.lastTurn?.own ?? 0);
  const told = matters && tell(plan, live, endedAt - turn.since, own < MAX_OWN_TURNS);
  history.lastTurn = { at: Math.max(plan.now, endedAt), own: own + Number(told && turn.by === 'itself') };
  history.turn = undefined;
  return false;
}

/** drover itself follows up the turns of a worker or a reviewer, and those of a leader that is planning. */
function isTeamsTurn({ agent, situation: { duty, policy } }: Planner): boolean {
  return agent.team !== null && (duty !== null || !policy.wakeUps || (agent.slot !== 0 && policy.unanswered !== null));
}

/** The turn that has begun with no mail, if one has. One that no look saw is known by its records. */
function openTurn(plan: Planner, { pane, records, source }: LiveEvidence): OpenTurn | undefined {
  const { agent, history, verdict, timings, now } = plan;
  const lastAt = history.lastTurn?.at ?? 0;
  const isYoung = agent.state === 'starting' || agent.since - agent.launchedAt < timings.start;
  if (agent.placement?.prompted && lastAt < agent.launchedAt && isYoung)
    return { by: 'person', since: agent.launchedAt };
  // A program also looks busy while it loads or compacts, so its records must agree where it has any.
  const isRecorded = records.turn ? records.turn.at > Math.max(lastAt, agent.launchedAt) : !source || records.progress;
  const unseen = records.turn?.outcome === 'finished' && records.turn.at > agent.since;
  if (!isRecorded || !(unseen || AT_WORK.includes(verdict.state))) return undefined;
  // tmux gives the time of a visit in whole seconds.
  const typed = pane.attached || (pane.visit + 1) * 1000 > Math.max(lastAt, agent.launchedAt);
  // What a program does when its background work ends is no answer.
  if (typed || !agent.background) history.question = undefined;
  return { by: typed ? 'person' : 'itself', since: Math.min(now, records.turn?.at ?? now) };
}

/** Returns whether a person is notified. A question is kept for `status` either way. */
function tell(plan: Planner, live: LiveEvidence, length: number, mayNotify: boolean): boolean {
  const { agent, history } = plan;
  const said = lastWords(live);
  const asks = asksSomething(said);
  const isLong = length >= plan.timings.longTurn;
  if (asks) history.question = { at: plan.now };
  else if (history.turn?.by === 'person') history.question = undefined;
  if (!asks && !isLong) return false;
  const alert = mayNotify && !live.pane.inView;
  const after = isLong ? ` after ${formatDuration(Math.round(length / 1000) * 1000)}` : '';
  const entry = asks
    ? plan.entry('question', `it asks${after}:`)
    : plan.entry('turn-ended', `it ended its turn${after}${said.trim() ? ':' : '.'}`);
  const next = asks ? `Answer it: drover send ${agent.name} "…"` : `See it: drover peek ${agent.name}`;
  plan.add({ kind: 'quote', entry: { ...entry, alert }, said, next });
  return alert;
}

/** From the program's records, or else what its screen shows after the last prompt, from the last bullet on. */
function lastWords({ records, reading, composerless }: LiveEvidence): string {
  if (records.turn) return records.lastMessage ?? '';
  const shown = (composerless ? lastLines(reading.transcript ?? '', SCREEN_LINES) : reading.transcript) ?? '';
  const reply = shown.split(PROMPT).at(-1)?.split(BULLET).at(-1) ?? '';
  return reply.replace(/^ {1,3}/gm, '').trim();
}
