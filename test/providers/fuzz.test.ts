import { writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { HOOKS } from '../../src/providers/hooks.ts';
import { genericScreen } from '../../src/providers/screens/generic.ts';
import { resetTime } from '../../src/providers/screens/reset-time.ts';
import { damaged, fuzz, pumped, reshaped, runs } from '../support/fuzz.ts';
import { FIXTURES, NOW, read } from './screens/fixtures.ts';
import { LIMIT_MESSAGES } from './screens/limit-messages.ts';
import { PROGRAMS, RECORDED, recordedRows, recording, setting } from './setting.ts';

/** A time that a Date can hold, so that it can be stored and printed. */
const isTime = (ms: unknown) => typeof ms === 'number' && !Number.isNaN(new Date(ms).getTime());

test('any message gives a real reset time or none', () => {
  const messages = LIMIT_MESSAGES.map(({ message }) => message);
  fuzz(fc.oneof(damaged(messages), pumped(messages, 2000)), 400, (message) => {
    expect(resetTime(message, NOW, 'Europe/Berlin') ?? NOW).toSatisfy(isTime);
  });
});

test('no row of a very wide pane stops a reader', () => {
  const wide = fc.constantFrom(...FIXTURES).chain(({ reader, capture }) => {
    const rows = capture.ansi.trimEnd().split('\n');
    const top = rows.slice(0, -14);
    return pumped(
      [
        rows
          .slice(-14)
          .join('\n')
          .replace(/([ ─▄▀])\1{20,}/g, '$1'.repeat(20)) || ' ',
      ],
      1000,
    ).map((end) => ({ reader, rows: [...top, end] }));
  });
  fuzz(wide, 300, ({ reader, rows }) => {
    for (const each of [reader, genericScreen]) expect(read(each, ...rows).rule).not.toBe('reader-failed');
  });
});

test.each(PROGRAMS.filter((name) => name !== 'opencode'))(
  "%s's transcript may hold rows of any shape",
  async (name) => {
    const { provider, save, source } = setting(name);
    const path = save();
    const from = source({ conversation: RECORDED[name] });
    const [first, ...rows] = recordedRows(name);
    const row = (text: string) =>
      fc.oneof(
        reshaped(JSON.parse(text)).map((each) => JSON.stringify(each)),
        damaged([text]),
      );
    const lastRows = fc.tuple(fc.tuple(...rows.map(row)), fc.nat(rows.length));
    const property = fc.asyncProperty(lastRows, async ([changed, count]) => {
      writeFileSync(path, `${[first, ...changed.slice(0, count)].join('\n')}\n`);
      const { turn, lastMessage = '' } = (await provider.readRecords?.(from)) ?? {};
      expect(lastMessage).toBeTypeOf('string');
      expect(turn?.at ?? 0).toSatisfy(isTime);
      if (turn?.outcome === 'capped') expect(turn.resetsAt ?? 0).toSatisfy(isTime);
      expect(await provider.hasReceived?.(from, 'never sent')).toBe(false);
      for (const { at } of ((await provider.readFinishedCalls?.(from)) ?? []).flat()) expect(at).not.toBeNaN();
      for await (const { usage } of provider.readUsage?.(from, {}) ?? [])
        expect(usage.flatMap(Object.values)).not.toContain(Number.NaN);
    });
    await fc.assert(property, runs(25));
  },
);

test('hook input of any shape gives text or nothing', () => {
  const launch = { tool_name: 'Agent', tool_input: { description: 'd', prompt: 'p', run_in_background: true } };
  const extras = {
    ...launch,
    toolName: 'task',
    toolArgs: '{"mode":"background"}',
    sessionId: 's',
    stop_hook_active: true,
  };
  const payloads = recording('claude-hooks.jsonl').map((line) => reshaped({ ...JSON.parse(line), ...extras }));
  const events = [
    'SessionStart',
    'UserPromptSubmit',
    'PreToolUse',
    'SubagentStop',
    'Stop',
    'preToolUse',
    'constructor',
  ];
  fuzz(fc.tuple(fc.constantFrom(...events), fc.oneof(...payloads)), 500, ([event, payload]) => {
    for (const hooks of HOOKS.values()) {
      const { freshContext, takesMail, replied, ...facts } = hooks.readHook(event, payload);
      for (const flag of [freshContext, takesMail, replied]) expect(flag ?? false).toBeTypeOf('boolean');
      const { again: __, ...step } = { again: false, ...hooks.guard?.read(event, payload) };
      for (const value of Object.values({ ...facts, ...step })) expect(value ?? '').toBeTypeOf('string');
    }
  });
});
