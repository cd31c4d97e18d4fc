import { expect, test } from 'vitest';
import { decide } from '../../src/watchdog/agent/decide.ts';
import { asksSomething, questionIn, quote } from '../../src/watchdog/agent/question.ts';
import { agentRow, MINUTE, policy, queued, START, sight } from './situations.ts';

test.each([
  'Should I also update the docs?',
  'Which do you prefer?\n1. SQLite\n2. PostgreSQL',
  'What should the limit be?\n\n- 10\n- 100',
  'Which database? I would go with SQLite.',
  'Do you want me to delete `old.ts`? It is unused. I have left it for now.',
  '**Shall I go on?**',
  'Is it "draft" or "final"?',
  'Is the right page https://example.com/a?b=1?',
  'Two ways are open. Let me know whether to keep the old API.',
  "Let me know if you'd like me to push it.",
  'Please confirm that the table may be dropped.',
  'I need your approval before I migrate.',
  '## Which one do you want?\nA or B.',
  'Quelle base préférez-vous ?',
  '要继续吗？',
  '```\na ? b : c\n```\nDoes that look right?',
])('asks: %j', (said) => expect(asksSomething(said)).toBe(true));

test.each([
  'Done. All tests pass.',
  'It now reads `user?.name`, and `x ? a : b`, and matches `colou?`.',
  'Fixed:\n```ts\nconst ready = isOpen ?\n  1 : 2; // why?\n```',
  'Unclosed:\n```\nwho?',
  'The type is now:\n\n    var name: String?',
  'See https://example.com/search?q=drover and /api/items?page=2 for more.',
  'It uses a ? b : c now.',
  'Why did it fail? The cache was stale. I cleared it.',
  '## What changed?\nThe parser.',
  'The dialog now says "Are you sure?" before it deletes.',
  '> Can you fix it?\nFixed.',
  'Done. Let me know if you have any questions or need anything else.',
  'Done. Is there anything else I can help with?',
  'Hello! How can I help you today?',
])('does not ask: %j', (said) => expect(asksSomething(said)).toBe(false));

test('a long message is cut around its question', () => {
  const filler = 'I changed one more file. '.repeat(200);
  const question = 'Which do you prefer?\n1. SQLite\n2. PostgreSQL';
  for (const said of [`${filler}\n${question}`, `${question}\n${filler}`, `${filler}\n${question}\n${filler}`]) {
    expect(quote(said)).toContain(question);
    expect(quote(said).length).toBeLessThan(720);
    expect(questionIn(said)).toMatch(/^Which do you prefer\? 1\. SQLite/);
  }
  expect(quote(`May I push? ${filler}Shall I tag it? ${filler}`)).toMatch(/May I push\?[\s\S]*Shall I tag it\?/);
  expect(quote(`It works. ${filler}`)).toMatch(/^It works\..*…$/);
  for (const fragment of ['a', '?', '. ', ' ', '\n', '"a ', ' “', '`', '*', 'let me know if '])
    expect(quote(fragment.repeat(20_000)).length).toBeLessThan(720);
});

/** Each look is a new watchdog's, which knows only what the store has. */
function play(changes = {}) {
  const seen = { agent: agentRow('a', changes) };
  const look = (minutes, evidence, rest = {}) => {
    const { agent } = seen;
    const situation = {
      agent,
      evidence,
      progress: null,
      mail: [],
      duty: null,
      herd: [agent],
      policy: policy(),
      ...rest,
    };
    const { changes, actions } = decide(situation, START + minutes * MINUTE);
    seen.agent = JSON.parse(JSON.stringify({ ...agent, ...changes }));
    return actions.flatMap((each) => (each.kind === 'quote' && each.entry.alert ? each.entry.event : []));
  };
  const mailed = (by, minutes) => {
    seen.agent.history.turn = { by, since: START + minutes * MINUTE };
  };
  return { seen, look, mailed };
}

const working = sight({ state: 'working' });
const ended = (minutes, lastMessage, { outcome = 'finished', pane = {} } = {}) =>
  sight({}, { pane, records: { lastMessage, turn: { outcome, at: START + minutes * MINUTE, message: 'no' } } });

test('a long turn or a question is told once, and a short turn is not', () => {
  const { look, mailed } = play();
  mailed('person', 0);
  expect([look(1, working), look(2, ended(2, 'Done.'))]).toEqual([[], []]);
  mailed('person', 3);
  expect([look(9, ended(9, 'Done.')), look(10, ended(9, 'Done.'))]).toEqual([['turn-ended'], []]);
  // No look saw this one begin.
  expect([look(12, ended(11, 'May I?')), look(13, ended(11, 'May I?'))]).toEqual([['question'], []]);
  mailed('person', 14);
  expect(look(99, ended(15, 'Done while nothing watched.'))).toEqual([]);
});

test('only a person with the pane on their screen is not told', () => {
  for (const inView of [true, false]) {
    const { seen, look, mailed } = play();
    mailed('person', 0);
    expect(look(9, ended(9, 'May I?', { pane: { attached: true, inView } }))).toEqual(inView ? [] : ['question']);
    expect(seen.agent.history.question).toBeDefined();
  }
});

test("others' turns tell nothing, and leave a question open until a person answers", () => {
  const { seen, look, mailed } = play();
  mailed('person', 0);
  expect(look(1, ended(1, 'May I?'), { mail: [{ ...queued('message'), sender: 'b' }] })).toEqual(['question']);
  mailed('others', 2);
  expect([look(3, working), look(30, ended(30, 'And may I?'))]).toEqual([[], []]);
  expect(seen.agent.history.question).toEqual({ at: START + MINUTE });
  look(31, ended(30, 'And may I?'), {
    mail: [{ ...queued('message'), sender: 'user', createdAt: START + 31 * MINUTE }],
  });
  expect(seen.agent.history.question).toBeUndefined();
});

test('a program that starts its own turns all night is told of three times', () => {
  const { look } = play();
  const told = Array.from({ length: 9 }, (_, hour) => [
    look(hour * 60 + 1, working),
    look(hour * 60 + 9, ended(hour * 60 + 9, 'May I?')),
  ]);
  expect(told.flat(2)).toHaveLength(3);
});

test.each(['failed', 'capped'])('a turn that is %s is told of only once it has gone on and ended', (outcome) => {
  const { look, mailed } = play();
  mailed('person', 0);
  expect([look(9, ended(9, 'May I?', { outcome })), look(60, working)]).toEqual([[], []]);
  expect(look(61, ended(61, 'Done.'))).toEqual(['turn-ended']);
});

test("an interrupted turn and a worker's tell nothing", () => {
  const alone = play();
  alone.mailed('person', 0);
  expect(alone.look(9, ended(9, 'May I?', { outcome: 'interrupted' }))).toEqual([]);
  const worker = play({ team: 't', slot: 1 });
  worker.mailed('person', 0);
  expect(worker.look(9, ended(9, 'May I?'), { policy: policy({ unanswered: 'refuse' }) })).toEqual([]);
  expect(worker.seen.agent.history.question).toBeUndefined();
});

test('with no records, a moment of looking idle is no end', () => {
  const { look, mailed } = play();
  const idle = sight({ transcript: '> Begin.\n● Shall I\n  go on?' });
  mailed('person', 0);
  expect([look(1, working), look(2, idle), look(2.01, working)]).toEqual([[], [], []]);
  expect([look(3, idle), look(4, idle), look(5, idle)]).toEqual([[], ['question'], []]);
});

test('a program that looks busy as it resumes has begun no turn', () => {
  const { seen, look, mailed } = play();
  mailed('person', 0);
  expect(look(1, ended(1, 'May I?'))).toEqual(['question']);
  const loading = { ...ended(1, 'May I?'), reading: working.reading };
  expect([look(2, loading), look(9, ended(1, 'May I?')), look(10, ended(1, 'May I?'))]).toEqual([[], [], []]);
  expect(seen.agent.history.question).toBeDefined();
});
