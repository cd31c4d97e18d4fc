import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/system/config.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { scratch } from '../support/scratch.ts';

test.each([
  ['timings:\n  tick: 5\n', 'line 2: timings.tick: expected a duration such as 500ms, 30s, 5m or 1h30m'],
  ['timings:\n  tock: 5m\n', 'line 2: timings.tock: there is no such setting'],
  ['keepAwake: true\nkeepAwake: false\n', 'line 2: Map keys must be unique'],
  ['timings:\n\ttick: 5m\n', 'line 2: Tabs are not allowed'],
  ['```yaml\nkeepAwake: true\n```\n', 'line 1: this Markdown fence is not YAML'],
  ['keepAwake: *missing\n', 'Unresolved alias'],
  ['just words\n', 'the config file: Invalid input: expected object'],
  ['keepAwake: true\n\0\0\0\0', 'it is not UTF-8, nor UTF-16 with a byte order mark'],
])('%j is refused: %s', (text, why) => {
  const path = `${scratch()}/config.yaml`;
  writeFileSync(path, text);
  const load = () => loadConfig({ DROVER_CONFIG: path });
  expect(load).toThrow(why);
  expect(load).toThrow(path);
});

test('commands name the fault in a corrupt config, start nothing, and leave it as it is', async () => {
  const lab = await openQuickLab();
  const corrupt = 'keepAwake: false\ntimings: { tick: 5m';
  const path = lab.write('../config.yaml', corrupt);
  for (const args of [['status'], ['spawn', 'api', '--detach'], ['watchdog', 'start']]) {
    const { status, stderr } = await lab.run(...args);
    expect([status, stderr]).toEqual([2, expect.stringMatching(/^drover: \S+config\.yaml, line 2: [^\n]+\n$/)]);
  }
  expect([readFileSync(path, 'utf8'), await lab.journal()]).toEqual([corrupt, []]);
});
