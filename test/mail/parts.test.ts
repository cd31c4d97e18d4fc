import fc from 'fast-check';
import { expect, test } from 'vitest';
import { messagePart, splitIntoParts } from '../../src/mail/parts.ts';

test('parts are small, split no character, and add up to the text', () => {
  const run = fc.tuple(fc.constantFrom('\n', 'word ', '🚀', 'é', 'a line\n'), fc.nat(9000));
  const texts = fc.array(run, { maxLength: 5 }).map((runs) => runs.map(([unit, times]) => unit.repeat(times)).join(''));
  const holds = (text: string): void => {
    const parts = splitIntoParts(text);
    expect(parts.map((part) => Buffer.from(part).toString()).join('')).toBe(text);
    for (const part of parts) {
      expect(Buffer.byteLength(part)).toBeLessThanOrEqual(12_000);
      expect(part.split('\n').length).toBeLessThanOrEqual(1001);
    }
  };
  fc.assert(fc.property(texts, holds), { seed: 1, numRuns: 40 });
});

test('each part says how to get the next, and the last says that it is the last', () => {
  const message = { id: 'm1', sender: 'user', text: 'x'.repeat(13_000) };
  expect(messagePart(message, 1)).toMatch(/drover inbox --id m1 --part 2$/);
  expect(messagePart(message, 2)).toMatch(/\nx{1000}\n--- That is the whole message\.$/);
  expect(() => messagePart(message, 3)).toThrow('it ends with part 2');
});
