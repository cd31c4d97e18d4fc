import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { readScreen } from '../../../src/providers/screens/rules.ts';
import { FIXTURES, NOW } from './fixtures.ts';

beforeAll(() => void vi.stubEnv('TZ', 'UTC'));
afterAll(() => void vi.unstubAllEnvs());

test.each(FIXTURES.map((each) => [each.name, each] as const))('%s', (_, { reader, capture, accept, expected }) => {
  for (const frame of [capture, { ansi: capture.ansi }]) {
    const reading = readScreen(reader, frame, NOW);
    expect(accept, `rule ${reading.rule} matched "${reading.evidence}"`).toContain(reading.state);
    expect(reading.rule).not.toBe('reader-failed');
    const resetsAt = reading.resetsAt && new Date(reading.resetsAt).toISOString();
    expect({ ...reading, resetsAt }).toMatchObject(expected);
  }
});
