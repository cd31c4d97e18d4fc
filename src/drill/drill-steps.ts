import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isoTime, waitFor } from '../system/clock.ts';
import { signal } from '../system/run.ts';
import { paste, pressKeys } from '../system/tmux/keys.ts';
import { type Read, SUBJECT, type Subject } from './drill-subject.ts';

/** What a step showed, and the look that proves it. */
interface Finding {
  read: Read;
  note: string;
}

export type Step = (subject: Subject) => Promise<Finding>;

const CAP_MS = 3 * 3_600_000;
/** Programs round a reset time to the minute. */
const RESET_SLACK_MS = 180_000;
const REMEMBERED = 'The word is marzipan.';

/** In order. Each starts from an idle agent, and throws if drover is wrong. A cap outlasts a restart, so it is last. */
export const STEPS: Record<string, Step> = {
  ready,
  message,
  draft,
  work,
  dialog,
  error,
  kill,
  resume,
  sandbox,
  cap,
};

async function ready(subject: Subject): Promise<Finding> {
  await subject.drover('spawn', SUBJECT, '--provider', subject.provider, '--permissions', 'ask', '--detach');
  return { read: await subject.settlesAs('idle'), note: 'it started with no dialog' };
}

async function message(subject: Subject): Promise<Finding> {
  const text = '!not a command;\n/nor this, and it ends in @word';
  const request = await subject.send(text);
  await subject.shows('Noted.');
  const read = await subject.reads('idle');
  const times = subject.stage.model.requests.filter(({ input }) => input.includes('not a command')).length;
  if (times !== 1) throw new Error(`the model got the message ${times} times`);
  if (!request.input.includes(text)) throw new Error(`the message arrived as ${JSON.stringify(request.input)}`);
  return { read, note: 'it arrived once, as text, and was confirmed' };
}

async function draft(subject: Subject): Promise<Finding> {
  const text = 'half a thought';
  const { pane } = (await subject.reads('idle')).live;
  await paste(subject.tmux, pane, text);
  await subject.shows(text);
  const read = await subject.readsSteadily('draft', ({ live }) => live.reading.composer?.trim() === text);
  await pressKeys(subject.tmux, pane, ...Array.from(text, () => 'BSpace'));
  await subject.reads('idle');
  return { read, note: 'unsent text was seen' };
}

async function work(subject: Subject): Promise<Finding> {
  await subject.send('STREAM:600');
  await subject.shows('of a long answer');
  const read = await subject.readsSteadily('working');
  await subject.interrupt();
  await subject.reads('idle');
  return { read, note: 'and idle once interrupted' };
}

async function dialog(subject: Subject): Promise<Finding> {
  const made = (): boolean => existsSync(join(subject.stage.repo, 'approved'));
  // Some programs let `touch` pass unasked, but none `rm`.
  await subject.send('ESCALATE:touch approved scrap && rm scrap');
  const choicesOf = ({ live }: Read): string[] => live.reading.dialog?.choices.map(({ label }) => label) ?? [];
  await subject.reads('blocked', (read) => choicesOf(read).length > 0);
  await subject.drover('send', SUBJECT, 'SAY:The mail waited.');
  const read = await subject.readsSteadily('blocked');
  if (made()) throw new Error('the command ran with no approval');

  const labels = choicesOf(read);
  const once = labels.find((label) => /^(Yes|Allow)\b/.test(label) && !/always|again|session|mode/i.test(label));
  if (!once) throw new Error(`no choice approves just this once: ${JSON.stringify(labels)}`);
  await subject.drover('answer', SUBJECT, once);
  await subject.until(made, `"${once}" did not run the command`);
  await subject.request('The mail waited.');
  await subject.reads('idle');
  return { read, note: `mail waited, and "${once}" ran the command` };
}

async function error(subject: Subject): Promise<Finding> {
  await subject.send('FAIL:request');
  const read = await subject.reads('errored');
  await subject.send('SAY:That was better.');
  await subject.reads('idle');
  return { read, note: 'and idle after the next turn' };
}

async function kill(subject: Subject): Promise<Finding> {
  await subject.send(`SAY:${REMEMBERED}`);
  await subject.reads('idle', ({ live }) => live.records.turn?.outcome !== 'running');
  await subject.until(async () => (await subject.agent()).conversation, "its conversation's id was never found");
  const { generation, placement } = await subject.agent();
  if (!placement) throw new Error('it has no process');
  signal(placement.process.pid, 'SIGKILL');
  const back = async (): Promise<boolean> => {
    const agent = await subject.agent();
    return agent.generation > generation && agent.pending === null && agent.state !== 'starting';
  };
  await subject.until(back, 'the watchdog did not relaunch it');
  return { read: await subject.settlesAs('idle'), note: 'the watchdog relaunched it, with no dialog' };
}

async function resume(subject: Subject): Promise<Finding> {
  const { history } = await subject.send('SAY:Back again.');
  if (!history.some(({ role, text }) => role === 'assistant' && text.includes(REMEMBERED))) {
    throw new Error('the model did not get the conversation from before the kill');
  }
  return { read: await subject.reads('idle'), note: 'the model got the earlier conversation' };
}

/** From here on it runs as a team's member does. */
async function sandbox(subject: Subject): Promise<Finding> {
  const { repo, dir } = subject.stage;
  await subject.drover('stop', SUBJECT);
  await subject.drover('rm', SUBJECT);
  await subject.drover('spawn', SUBJECT, '--provider', subject.provider, '--permissions', 'sandbox', '--detach');
  await subject.settlesAs('idle');
  await subject.send('RUN:touch ../outside; touch inside');
  await subject.until(() => existsSync(join(repo, 'inside')), 'its command did not write to its workspace');
  if (existsSync(join(dir, 'outside'))) throw new Error('its command wrote outside its workspace');
  return { read: await subject.settlesAs('idle'), note: 'it ran a command there unasked, and was confined' };
}

async function cap(subject: Subject): Promise<Finding> {
  await subject.send(`CAP:${CAP_MS / 1000}`);
  const due = Date.now() + CAP_MS;
  const read = await subject.reads('capped');
  // The time can follow the banner by a moment, and some programs give none.
  const resetsAt = await waitFor(async () => (await subject.look()).verdict.resetsAt, 3000, 100);
  if (resetsAt === null) return { read, note: 'no reset time was found' };
  if (Math.abs(resetsAt - due) > RESET_SLACK_MS) {
    throw new Error(`the reset was read as ${isoTime(resetsAt)}, but is at ${isoTime(due)}`);
  }
  return { read, note: 'with the right reset time' };
}
