import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { getAgent } from '../../src/store/agents.ts';
import { keywordScript } from '../../src/testkit/model/keywords.ts';
import type { ModelRequest, Reply } from '../../src/testkit/model/script.ts';
import { writeCall } from '../../src/testkit/model/tools.ts';
import { type Lab, openLab, eventually as within } from '../support/lab.ts';
import { AWKWARD, RAN } from './awkward-messages.ts';

/** On a busy machine, OpenCode can take a minute over its first request. */
const eventually = <T>(check: () => T) => within(check, 240_000);

/** Gemini takes a repeated line for a loop. */
const PREAMBLE = Array.from({ length: 60 }, (_, index) => `I have read file ${index}.\n\n`).join('');
const QUESTION = 'Which store do you prefer?\n1. SQLite\n2. PostgreSQL';

const TMUX_CONF = `set -g base-index 1
set -g pane-base-index 1
set -g destroy-unattached on
set -g default-shell /bin/dash
set -g default-command 'exit 1'
`;

/** Each launch costs seconds, so two agents of each program go through everything, in the least friendly set-up. */
test.each(['claude', 'codex', 'copilot', 'grok', 'gemini', 'opencode'])(
  '%s takes its settings and awkward mail, and resumes its own conversation beside a neighbour',
  async (provider) => {
    // Gemini CLI runs no command under a double quote.
    const parent = join(homedir(), provider === 'gemini' ? "a 'b' #{pid}" : `a 'b" #{pid}`);
    mkdirSync(parent, { recursive: true });
    const lab = await openLab({
      providers: [provider],
      script: scriptFor(provider),
      parent,
      trusted: false,
      timings: { longTurn: '0s' },
    });
    lab.write('../home/.tmux.conf', TMUX_CONF);
    lab.write('README.md', 'A file that @README could mean.\n');
    delete lab.env.LANG;

    await startsWithItsSettings(lab, provider);
    await resumesItsOwn(lab);
    await keepsToItsPermissions(lab, provider);
    await asksInProse(lab);
    await drawsASpace(lab);
    // Last, since the longest message makes Copilot compact its conversation.
    await getsEachMessageOnce(lab);

    const journal = await lab.journal();
    const alerts = journal.filter(({ alert, event }) => alert && event !== 'restart' && event !== 'turn-ended');
    expect(alerts.map(({ event }) => event)).toEqual(['question']);
  },
  900_000,
);

async function startsWithItsSettings(lab: Lab, provider: string): Promise<void> {
  lab.write('../role.md', 'You are the quince inspector.');
  const cell = lab.write('../ann.yaml', 'name: ann\nrole: ann\ncwd: repo\nstarter_prompt_path: role.md\n');
  const flags = ['--provider', provider, '--detach', '--trust', '--billing', 'inherit', '--permissions', 'edits'];
  await lab.ok('spawn', cell, ...flags, '--allow', 'mkdir', '--prompt', 'Please SAY:I am Ann.');
  const first = await answered(lab, 'ann', 'I am Ann.');
  expect(first.system).toContain('quince inspector');

  await lab.spawn('bob', '--trust', '--no-ask', '--allow', 'mkdir', '--prompt', 'Please SAY:I am Bob.');
  expect((await answered(lab, 'bob', 'I am Bob.')).system).not.toContain('quince inspector');
}

/** Bob's question is too long for its screen to hold, and is quoted from its records. Here every turn counts as long. */
async function asksInProse(lab: Lab): Promise<void> {
  await lab.ok('send', 'bob', 'ASK', '--wait', '3m');
  const { text } = await lab.journalled('question', 'bob');
  expect(text).toContain(`${QUESTION}\nAnswer it: drover send bob`);
  expect(await lab.ok('status')).toContain('bob has asked a question');

  await lab.ok('send', 'bob', 'SAY:SQLite it is.', '--wait', '3m');
  expect(await lab.ok('status')).not.toContain('has asked');
  const words = async () =>
    (await lab.journal({ agent: 'bob' })).flatMap(({ event, text }) =>
      event === 'turn-ended' ? /: (.*)/.exec(text)?.[1] : [],
    );
  await eventually(async () => expect(await words()).toContain('SQLite it is.'));
  expect((await words()).filter((each) => /Bob|is back|SQLite/.test(each))).toEqual([
    'I am Bob.',
    'bob is back.',
    'SQLite it is.',
  ]);
}

/** That is how drover tells a dropped paste from a frozen program. The next message must go in after the space. */
async function drawsASpace(lab: Lab): Promise<void> {
  await lab.reaches('ann', 'idle');
  const pane = (await getAgent(lab.db, 'ann')).placement?.pane ?? '';
  const frame = () => lab.tmux('display', '-p', '-t', pane, '#{cursor_x}', ';', 'capture-pane', '-pe', '-t', pane);
  const before = frame();
  lab.tmux('send-keys', '-t', pane, 'Space');
  await eventually(() => expect(frame()).not.toBe(before));
}

async function getsEachMessageOnce(lab: Lab): Promise<void> {
  // Programs turn a tab into spaces, and may compose an accent.
  const alike = (text: string): string => text.normalize().replaceAll('\t', '    ');
  for (const { text, arrives = text } of AWKWARD) {
    const sent = await lab.drover(['send', 'ann', '-', '--wait', '3m', '--json'], { input: text });
    expect(sent.status, `${text.slice(0, 80)}\n${sent.stderr}`).toBe(0);
    const { id } = JSON.parse(sent.stdout);
    const request = await eventually(() => requestWith(lab, `[drover ${id} from`));
    if (text.length < 8192) expect(alike(request.input)).toContain(alike(arrives));
    else await eventually(() => expect(partsRead(lab) === text, 'the long message, put together').toBe(true));
  }
  await lab.reaches('ann', 'idle');

  const inbox = await lab.json('inbox', 'ann', '--last', `${AWKWARD.length}`);
  const counts = inbox.map(({ id }: { id: string }) => lab.timesHeard(`[drover ${id} from`));
  expect(counts).toEqual(AWKWARD.map(() => 1));
  expect(existsSync(join(lab.repo, RAN))).toBe(false);
}

async function keepsToItsPermissions(lab: Lab, provider: string): Promise<void> {
  for (const step of ['WRITE:note.txt', 'RUN:git add note.txt', 'RUN:git commit -m Note', 'RUN:mkdir allowed']) {
    await lab.ok('send', 'ann', step, '--wait', '3m');
    await finished(lab, 'ann', step);
  }
  expect(lab.git('log', '-1', '--format=%s', '--', 'note.txt')).toBe('Note');
  expect(readFileSync(join(lab.repo, 'note.txt'), 'utf8')).toBe('A note.\n');
  expect(existsSync(join(lab.repo, 'allowed'))).toBe(true);

  // These two have no mode that refuses instead of asking.
  if (provider === 'copilot' || provider === 'grok') return;
  await lab.ok('send', 'bob', 'RUN:rm note.txt', '--wait', '3m');
  await finished(lab, 'bob', 'RUN:rm note.txt');
  expect(existsSync(join(lab.repo, 'note.txt'))).toBe(true);
}

async function resumesItsOwn(lab: Lab): Promise<void> {
  const conversations = async () =>
    Promise.all(['ann', 'bob'].map(async (name) => (await getAgent(lab.db, name)).conversation));
  const before = await conversations();
  expect(new Set([...before, null]).size).toBe(3);
  await lab.kill('ann');
  await lab.kill('bob');

  for (const [name, own, other] of [
    ['ann', 'I am Ann.', 'I am Bob.'],
    ['bob', 'I am Bob.', 'I am Ann.'],
  ] as const) {
    await lab.reaches(name, 'idle', 2);
    await lab.ok('send', name, `SAY:${name} is back.`, '--wait', '3m');
    const { history, system } = await answered(lab, name, `${name} is back.`);
    const said = history.map(({ text }) => text);
    expect(said).toContain(own);
    expect(said).not.toContain(other);
    expect(system.includes('quince inspector')).toBe(name === 'ann');
  }
  expect(await conversations()).toEqual(before);
}

/** `keywordScript`, which also writes a file when told to, and follows a pointer into the inbox as a model would. */
function scriptFor(provider: string): (request: ModelRequest) => Reply {
  return (request) => {
    const { newest, toolResult, tools } = request;
    const next = /drover inbox --id (?<id>\w+) --part (?<part>\d+)/.exec(newest || (toolResult ?? ''));
    const { id, part } = next?.groups ?? {};
    if (id && provider === 'gemini') return { kind: 'run', command: `drover inbox --id ${id} --part ${part}` };
    if (id) return { kind: 'mcp', tool: 'inbox', input: { id, part: Number(part) } };
    if (/\bASK\b/.test(newest)) return { kind: 'say', text: `${PREAMBLE}${QUESTION}` };
    const path = /WRITE:(\S+)/.exec(newest)?.[1];
    return path ? writeCall(path, 'A note.\n', tools) : keywordScript(request);
  };
}

function partsRead(lab: Lab): string {
  const part = /--- Part \d+ of \d+ of message \w+ from user\.[^\n]*\n(.*)\n--- (?:Read on|That is)/s;
  return lab.model.requests.map(({ toolResult }) => part.exec(toolResult ?? '')?.[1] ?? '').join('');
}

function requestWith(lab: Lab, text: string): ModelRequest {
  const request = lab.model.requests.find(({ input }) => input.includes(text));
  if (!request) throw new Error(`the model has not been sent ${text}`);
  return request;
}

async function answered(lab: Lab, name: string, text: string): Promise<ModelRequest> {
  const request = await eventually(() => requestWith(lab, text));
  await lab.reaches(name, 'idle');
  return request;
}

/** Waits until the model has the result of the tool call that `step` led to. */
async function finished(lab: Lab, name: string, step: string): Promise<void> {
  const follows = ({ history }: ModelRequest): boolean => history.some(({ text }) => text.includes(step));
  await eventually(() => expect(lab.model.requests.some(follows), `a result of ${step}`).toBe(true));
  await lab.reaches(name, 'idle');
}
