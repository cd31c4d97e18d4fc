import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '../../agents/context.ts';
import { cancelDialog, choose } from '../../agents/dialogs/answer.ts';
import type { AgentHandle } from '../../agents/observe/observer.ts';
import { judge, type LiveEvidence } from '../../agents/observe/verdict.ts';
import { requestRestart, retire } from '../../agents/state.ts';
import { confirmTyped } from '../../mail/confirm.ts';
import { deliverMail, lookIfTypable } from '../../mail/deliver.ts';
import { updateAgent } from '../../store/agents.ts';
import { aboutAgent, type NewEntry, record } from '../../store/journal.ts';
import { addMessage, WATCHDOG, withdrawMessages } from '../../store/messages.ts';
import { redact } from '../../store/redaction.ts';
import { isReviewer } from '../../store/reviews.ts';
import type { Agent, Attempt, Db, Message } from '../../store/schema.ts';
import { getTask } from '../../store/tasks.ts';
import { apply } from '../../swarm/tasks/apply.ts';
import { blockedNotice, tellLeader } from '../../swarm/tasks/prompts.ts';
import { renewConversation } from '../../swarm/team/failover.ts';
import { passOn } from '../../swarm/team/pass-on.ts';
import { takeReviewBack } from '../../swarm/team/review/verdict.ts';
import { waitFor } from '../../system/clock.ts';
import { digestOf } from '../../system/digest.ts';
import { plainText } from '../../system/text.ts';
import { isBarred, paste, pressEnter, pressKeys } from '../../system/tmux/keys.ts';
import type { PaneAction, StoreAction } from './actions.ts';
import { questionIn, quote } from './question.ts';

/** How long a program is given to draw the effect of a key. */
const KEY_MS = 1500;
/** Two Escapes that arrive together are read as one key, Alt-Escape. */
const KEY_GAP_MS = 400;

/** Does one thing to the store. `tx` is the transaction that the decision is made and stored in. */
export async function write(
  ctx: Context,
  tx: Db,
  agent: Agent,
  attempt: Attempt | undefined,
  action: StoreAction,
): Promise<unknown> {
  switch (action.kind) {
    case 'relaunch':
      await withdrawMessages(tx, agent.name, ({ type }) => type === 'nudge');
      return requestRestart(tx, agent, {
        entry: action.entry,
        changes: action.model ? { spec: { ...agent.spec, model: action.model } } : {},
        cutOff: action.cutOff,
      });
    case 'retire':
      return retire(tx, agent, action.state, action.reason);
    case 'mail': {
      const about = action.aboutTask ? attempt?.id : null;
      return addMessage(tx, agent, { sender: WATCHDOG, type: action.type, text: action.text, attempt: about });
    }
    case 'withdraw':
      return withdrawMessages(tx, agent.name, (message) => isOwn(message, action.type));
    case 'tell-leader':
      return tellLeader(tx, agent.team ?? '', { ...action, sender: WATCHDOG });
    case 'take-task':
      if (isReviewer(agent)) return takeReviewBack(tx, agent, action.reason);
      return attempt && apply(ctx, tx, attempt, { kind: 'released', reason: action.reason, tellWorker: true });
    case 'pass-task':
      if (!attempt || (await passOn(ctx, tx, agent, attempt, action.reason))) return;
      return blockTask(ctx, tx, attempt, action.reason);
    case 'block-task':
      return attempt && blockTask(ctx, tx, attempt, action.reason);
    case 'quote':
      return recordQuote(tx, agent, action);
    case 'journal':
      return record(
        tx,
        aboutAgent(agent),
        attempt && action.once ? await alertingOnce(tx, attempt, action.entry, action.once) : action.entry,
      );
  }
}

async function alertingOnce(tx: Db, { team, task }: Attempt, entry: NewEntry, problem: string): Promise<NewEntry> {
  const first = tx.selectFrom('attempts').select(({ fn }) => fn.min('startedAt').as('at'));
  const earlier = await tx
    .selectFrom('journal')
    .select('detail')
    .where((where) => where.and({ team, event: entry.event }))
    .where(
      'at',
      '>=',
      first.where((where) => where.and({ team, task })),
    )
    .execute();
  const once = digestOf([task, problem]).slice(0, 12);
  const isTold = earlier.some(({ detail }) => detail?.once === once);
  return { ...entry, ...(isTold && { alert: false }), detail: { ...entry.detail, once } };
}

async function recordQuote(tx: Db, agent: Agent, action: Extract<StoreAction, { kind: 'quote' }>): Promise<void> {
  const { entry, next } = action;
  const said = await redact(tx, { agent: agent.name }, plainText(action.said));
  await record(tx, aboutAgent(agent), { ...entry, text: `${`${entry.text} ${quote(said)}`.trim()}\n${next}` });
  const { question } = agent.history;
  if (entry.event === 'question' && question)
    await updateAgent(tx, agent, { history: { ...agent.history, question: { ...question, text: questionIn(said) } } });
}

function isOwn({ sender, type }: Message, wanted: string): boolean {
  return sender === WATCHDOG && type === wanted;
}

async function blockTask(ctx: Context, tx: Db, attempt: Attempt, reason: string): Promise<void> {
  if (!(await apply(ctx, tx, attempt, { kind: 'blocked', reason, tellWorker: true }))) return;
  const text = blockedNotice(await getTask(tx, attempt.team, attempt.task), reason);
  await tellLeader(tx, attempt.team, { sender: attempt.agent, type: 'help', text });
}

/** Does one thing at the pane. Each looks again first, and does nothing if its reason has gone. */
export async function perform(handle: AgentHandle, action: PaneAction): Promise<unknown> {
  switch (action.kind) {
    case 'deliver':
      return deliverMail(
        handle,
        (message) => action.only === 'all' || (action.only === 'nudges' && isOwn(message, 'nudge')),
      );
    case 'confirm':
      return confirmTyped(handle);
    case 'choose':
      return (await typableDialog(handle)) && choose(handle, action.dialog, action.label);
    case 'cancel':
      return cancelDialog(handle, action.dialog, action.key);
    case 'renew':
      return renewConversation(handle.ctx, handle.agent, action.entry, action.why);
    case 'enter':
      return sendDraft(handle, action.draft, action.append);
    case 'interrupt':
      return interrupt(handle);
  }
}

/** False while the pane takes no keys, as when a person is scrolling back in it. */
async function typableDialog({ observer, agent }: AgentHandle): Promise<boolean> {
  const evidence = await observer.look(agent);
  return evidence.kind === 'alive' && !isBarred(evidence.pane);
}

async function sendDraft(handle: AgentHandle, draft: string, append: string | undefined): Promise<void> {
  const tmux = handle.ctx.tmux(handle.agent.socket);
  let evidence = await lookIfTypable(handle);
  if (evidence?.reading.state !== 'draft' || evidence.reading.composer !== draft) return;
  if (append !== undefined) {
    if (evidence.pane.attached || !(await paste(tmux, evidence.pane, append))) return;
    const drawn = (): Promise<LiveEvidence | null | false> =>
      lookIfTypable(handle).then((next) => next?.reading.composer !== draft && next);
    evidence = await waitFor(drawn, KEY_MS, 20);
  }
  if (evidence?.reading.state === 'draft') await pressEnter(tmux, evidence.pane);
}

async function interrupt(handle: AgentHandle): Promise<void> {
  const { ctx, agent } = handle;
  const busy = async (): Promise<LiveEvidence | null> => {
    const evidence = await lookIfTypable(handle);
    const state = evidence && judge(agent, evidence, ctx.config.timings, Date.now()).state;
    // The interrupt key would clear a person's half-typed text in some programs.
    return (state === 'working' || state === 'retrying') && !evidence?.reading.composer ? evidence : null;
  };
  const { interrupt: keys } = ctx.provider(agent.provider).input;
  const first = await busy();
  if (first?.reading.vim === 'insert') {
    // There the first press only leaves insert mode, and a slow program would read the next one together with it.
    await pressKeys(ctx.tmux(agent.socket), first.pane, ...keys.slice(0, 1));
    await waitFor(() => busy().then((evidence) => evidence && evidence.reading.vim !== 'insert'), 2 * KEY_MS, 20);
  }
  for (const [index, key] of keys.entries()) {
    if (index > 0) await sleep(KEY_GAP_MS);
    const evidence = await busy();
    if (!evidence || !(await pressKeys(ctx.tmux(agent.socket), evidence.pane, key))) return;
  }
  await waitFor(async () => (await busy()) === null, KEY_MS, 20);
}
