import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '../../agents/context.ts';
import { cancelDialog, choose } from '../../agents/dialogs/answer.ts';
import { retire } from '../../agents/lifecycle/intent.ts';
import { requestRestart } from '../../agents/lifecycle/restart-request.ts';
import type { Sight } from '../../agents/observe/evidence.ts';
import { recordState } from '../../agents/observe/state-entry.ts';
import { judge } from '../../agents/observe/verdict.ts';
import { confirmTyped } from '../../mail/confirm.ts';
import { type Courier, deliverMail, typableSight } from '../../mail/deliver.ts';
import { updateAgent } from '../../store/agents.ts';
import { aboutAgent, record } from '../../store/journal.ts';
import { addMessage, WATCHDOG, withdrawMessages } from '../../store/messages.ts';
import type { Agent, Attempt, Db } from '../../store/schema.ts';
import { getTask } from '../../store/tasks.ts';
import { tellLeader } from '../../swarm/tasks/notices.ts';
import { blockedNotice } from '../../swarm/tasks/prompts.ts';
import { releaseAttempt } from '../../swarm/tasks/release.ts';
import { renewConversation } from '../../swarm/team/failover.ts';
import { waitFor } from '../../system/clock.ts';
import { isBarred, paste, pressEnter, pressKeys } from '../../system/tmux/keys.ts';
import { isPaneAction, type PaneAction, type StoreAction } from './actions.ts';
import type { Decision } from './decide.ts';

/** How long a program is given to draw the effect of a key. */
const KEY_MS = 1500;
/** Two Escapes that arrive together are read as one key, Alt-Escape. */
const KEY_GAP_MS = 400;

/** Stores a decision with all that it does to the store. `tx` is the transaction that its situation was read in. */
export async function commit(
  ctx: Context,
  tx: Db,
  agent: Agent,
  attempt: Attempt | undefined,
  decision: Decision,
): Promise<void> {
  await updateAgent(tx, agent, decision.changes);
  if (decision.verdict.state !== agent.state) await recordState(tx, agent, decision.verdict);
  for (const action of decision.actions) {
    if (!isPaneAction(action)) await write(ctx, tx, { ...agent, ...decision.changes }, attempt, action);
  }
}

async function write(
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
      return withdrawMessages(tx, agent.name, ({ type, sender }) => type === action.type && sender === WATCHDOG);
    case 'tell-leader':
      return tellLeader(tx, agent.team ?? '', { ...action, sender: WATCHDOG });
    case 'take-task':
      return (
        attempt && releaseAttempt(ctx, tx, attempt, { outcome: 'released', reason: action.reason, tellWorker: true })
      );
    case 'block-task':
      return attempt && blockTask(ctx, tx, attempt, action.reason);
    case 'journal':
      return record(tx, aboutAgent(agent), action.entry);
  }
}

async function blockTask(ctx: Context, tx: Db, attempt: Attempt, reason: string): Promise<void> {
  if (!(await releaseAttempt(ctx, tx, attempt, { outcome: 'blocked', reason, tellWorker: true }))) return;
  const text = blockedNotice(await getTask(tx, attempt.team, attempt.task), reason);
  await tellLeader(tx, attempt.team, { sender: attempt.agent, type: 'help', text });
}

/** Does one thing at the pane. Each looks again first, and does nothing if its reason has gone. */
export async function perform(courier: Courier, action: PaneAction): Promise<unknown> {
  const { ctx, observer, agent } = courier;
  switch (action.kind) {
    case 'deliver':
      return deliverMail(
        courier,
        ({ type, sender }) => action.only === 'all' || (type === 'nudge' && sender === WATCHDOG),
      );
    case 'confirm':
      return confirmTyped(courier);
    case 'choose':
      return (await typableDialog(courier)) && choose(ctx, observer, agent, action.dialog, action.label);
    case 'cancel':
      return cancelDialog(ctx, observer, agent, action);
    case 'renew':
      return renewConversation(ctx, agent, action.entry);
    case 'enter':
      return sendDraft(courier, action.draft, action.append);
    case 'interrupt':
      return interrupt(courier);
  }
}

/** A person who is scrolling back keeps the pane. */
async function typableDialog({ observer, agent }: Courier): Promise<boolean> {
  const sight = await observer.look(agent);
  return sight.kind === 'alive' && !isBarred(sight.pane);
}

async function sendDraft(courier: Courier, draft: string, append: string | undefined): Promise<void> {
  const tmux = courier.ctx.tmux(courier.agent.socket);
  let sight = await typableSight(courier);
  if (sight?.reading.state !== 'draft' || sight.reading.composer !== draft) return;
  if (append !== undefined) {
    if (sight.pane.attached || !(await paste(tmux, sight.pane, append))) return;
    const drawn = (): Promise<Sight | null | false> =>
      typableSight(courier).then((next) => next?.reading.composer !== draft && next);
    sight = await waitFor(drawn, KEY_MS, 20);
  }
  if (sight?.reading.state === 'draft') await pressEnter(tmux, sight.pane);
}

async function interrupt(courier: Courier): Promise<void> {
  const { ctx, agent } = courier;
  const busy = async (): Promise<Sight | null> => {
    const sight = await typableSight(courier);
    const state = sight && judge(agent, sight, ctx.config.timings, Date.now()).state;
    // The interrupt key would clear a person's half-typed text in some programs.
    return (state === 'working' || state === 'retrying') && !sight?.reading.composer ? sight : null;
  };
  const { interrupt: keys } = ctx.provider(agent.provider).input;
  const first = await busy();
  if (first?.reading.vim === 'insert') {
    // There the first press only leaves insert mode, and a slow program would read the next one together with it.
    await pressKeys(ctx.tmux(agent.socket), first.pane, ...keys.slice(0, 1));
    await waitFor(() => busy().then((sight) => sight && sight.reading.vim !== 'insert'), 2 * KEY_MS, 20);
  }
  for (const [index, key] of keys.entries()) {
    if (index > 0) await sleep(KEY_GAP_MS);
    const sight = await busy();
    if (!sight || !(await pressKeys(ctx.tmux(agent.socket), sight.pane, key))) return;
  }
  await waitFor(async () => (await busy()) === null, KEY_MS, 20);
}
