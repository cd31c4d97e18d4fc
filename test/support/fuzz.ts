import { createContext, runInContext } from 'node:vm';
import fc from 'fast-check';

const SPECIAL = [...'\n\r\t\0\x1b\x9b \'"`\\$#;|%{}[]()*~!', '\x1b[', '\x1b[201~', '\x1b]8;;', '\u202e', '日本', '🙂'];

/** Short text, rich in what shells, terminals and tmux treat specially. */
export const awkwardText = fc.string({
  unit: fc.oneof(fc.constantFrom(...SPECIAL), fc.string({ maxLength: 3 }), fc.string({ unit: 'binary', maxLength: 1 })),
});

/** One of `samples`, with pieces cut out, overwritten or spliced in from another. */
export function damaged(samples: readonly string[]): fc.Arbitrary<string> {
  const sample = fc.constantFrom(...samples);
  const piece = fc.tuple(sample, fc.nat(), fc.nat(30)).map(([text, at, n]) => text.slice(at % text.length).slice(0, n));
  const added = fc.oneof(awkwardText, piece, fc.constantFrom('', '9'.repeat(20), '9'.repeat(400)));
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(8), added), { minLength: 1, maxLength: 3 });
  return fc.tuple(sample, edits).map(([start, changes]) =>
    changes.reduce((text, [position, lost, put]) => {
      const at = position % (text.length + 1);
      return text.slice(0, at) + put + text.slice(at + lost);
    }, start),
  );
}

/** One of `samples`, with a short stretch repeated to `length`: what sets a backtracking pattern running. */
export function pumped(samples: readonly string[], length: number): fc.Arbitrary<string> {
  const parts = fc.tuple(fc.constantFrom(...samples), fc.nat(), fc.integer({ min: 1, max: 6 }), fc.boolean());
  return parts.map(([text, position, width, spoil]) => {
    const at = position % text.length;
    return text.slice(0, at) + ''.padEnd(length, text.slice(at, at + width)) + (spoil ? '\u00a7' : text.slice(at));
  });
}

/** `value`, with about one field in eight, at any depth, gone or of another type. */
export function reshaped(value: unknown): fc.Arbitrary<unknown> {
  const wrong = fc.constantFrom(undefined, null, true, -1, 1e300, '', 'text', '__proto__', [], [null], {});
  const inner = Array.isArray(value)
    ? fc.tuple(...value.map(reshaped))
    : typeof value === 'object' && value !== null
      ? fc.record(Object.fromEntries(Object.entries(value).map(([key, each]) => [key, reshaped(each)])))
      : fc.constant(value);
  return fc.oneof({ arbitrary: inner, weight: 7 }, { arbitrary: wrong, weight: 1 });
}

/** FUZZ_SEED and FUZZ_EFFORT, a multiplier, are for a longer hunt. */
export function runs(count: number) {
  const { FUZZ_SEED = 1, FUZZ_EFFORT = 1 } = process.env;
  return { seed: Number(FUZZ_SEED), numRuns: count * Number(FUZZ_EFFORT), endOnFailure: true };
}

const CONTEXT = createContext();
const LIMIT = { timeout: 60_000 };

/** Checks seeded inputs. A runaway pattern would block the test's own timeout, so a limit that can interrupt it is set. */
export function fuzz<T>(inputs: fc.Arbitrary<T>, numRuns: number, check: (input: T) => void): void {
  const bounded = (input: T) => void runInContext('check(input)', Object.assign(CONTEXT, { check, input }), LIMIT);
  fc.assert(fc.property(inputs, bounded), runs(numRuns));
}
