import { expect, test } from 'vitest';
import { readScreen } from '../../src/providers/screens/rules.ts';
import { FIXTURES, NOW } from '../providers/screens/fixtures.ts';
import { agentRow, MINUTE, policy, queued, sight, watch } from './situations.ts';

const OVERLAYS = FIXTURES.filter(({ name }) => name.includes('/unknown--'));
const LOOKS = [0, 1, 10, 30, 120, 600].map((minutes) => minutes * MINUTE);

test('a worker that is left under an overlay all night gets one alert, and no key or restart', () => {
  expect(OVERLAYS.length).toBeGreaterThan(100);
  const duty = { kind: 'task', key: '1', task: 'x' } as const;
  const situation = { duty, mail: [queued('message')], policy: policy({ unanswered: 'refuse' }) };
  for (const { name, reader, capture } of OVERLAYS) {
    const row = agentRow('a', { team: 't', slot: 1, state: 'working' });
    const { look } = watch({ ...row, spec: { ...row.spec, onStall: 'recover' } });
    const evidence = sight(readScreen(reader, capture, NOW));
    const done = LOOKS.flatMap((after) => look(0, after, evidence, situation));
    expect(done.join(), name).toMatch(/^(?:blocked|unknown)!$/);
  }
});
