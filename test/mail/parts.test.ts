import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { openContext } from '../../src/agents/context.ts';
import { messagePart, partBytesFor, splitIntoParts } from '../../src/mail/parts.ts';
import { gemini } from '../../src/providers/gemini/index.ts';
import { openLab } from '../support/lab.ts';
import { seedAgent } from '../support/night.ts';

test('parts are small, split no character, and add up to the text', () => {
  const run = fc.tuple(fc.constantFrom('\n', 'word ', '🚀', 'é', 'a line\n'), fc.nat(9000));
  const texts = fc.array(run, { maxLength: 5 }).map((runs) => runs.map(([unit, times]) => unit.repeat(times)).join(''));
  const holds = (text: string): void => {
    const parts = splitIntoParts(text, 12_000);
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
  expect(messagePart(message, 1, 12_000)).toMatch(/drover inbox --id m1 --part 2$/);
  expect(messagePart(message, 2, 12_000)).toMatch(/\nx{1000}\n--- That is the whole message\.$/);
  expect(() => messagePart(message, 3, 12_000)).toThrow('it ends with part 2');
});

test.each(['x', '\n', 'eleven long\n', '🚀'])(
  "Gemini's parts of %j fit one read of a terminal, framing and all",
  (unit) => {
    const message = { id: 'm0123456789', sender: 's'.repeat(64), text: unit.repeat(100_000) };
    const written = `${messagePart(message, 10, gemini.input.partBytes)}\n`.replaceAll('\n', '\r\n');
    expect(Buffer.byteLength(written)).toBeLessThanOrEqual(4095);
  },
);

test("a part is 12 KB, unless the agent's program passes on less", async () => {
  const lab = await openLab();
  for (const provider of ['scripted', 'gemini']) await seedAgent(lab.db, provider, { provider });
  const ctx = await openContext(lab.env);
  onTestFinished(() => ctx.close());
  expect(await partBytesFor(ctx, 'scripted')).toBe(12_000);
  expect(await partBytesFor(ctx, 'gemini')).toBe(gemini.input.partBytes);
});
