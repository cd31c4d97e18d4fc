import { expect, test } from 'vitest';
import { takeHook } from '../../src/hooks/hook.ts';
import { readHandback } from '../../src/subagents/handback.ts';
import { openParent } from './parent.ts';

test.each([
  "The tests are still running. I'll report back when they finish.",
  'I pushed the fix. Once CI passes, I will merge it.',
  'The build is running in the background.\n\nSTATUS: COMPLETE',
  'I’ll continue as soon as the migration has been applied.',
  'Tests still running; will report back.',
  'I kicked off the suite. Waiting for the results.',
  'The refactoring is in progress.',
  'I have read the parser. Now let me fix the bug.',
  "I'll wait for the monitor to notify me.",
  "The tests are still running, and I'll report back if they fail.",
  "I'll check whether it passes once the build finishes.",
  'CI is still running while I wait.',
])('%j promises more work', (message) => {
  expect(readHandback(message).verdict).toBe('pending');
});

test.each([
  'Fixed the parser; all 41 tests pass.',
  '',
  'The bug was that the worker kept waiting for a lock. It is fixed.',
  'The PR is waiting on review.\n**STATUS: COMPLETE**',
  'I am waiting for nothing.\nstatus: complete',
  'The log said "the job is still running", which was stale. Fixed.',
  'Output:\n```\nSTATUS: INCOMPLETE\nthe build is still running\n```\nAll done.',
  'Nothing is still running. Let me know if you need more.',
  'The loop now checks whether the child is still running.',
  "Done. If you want, I'll run the slow suite after this.",
  'Done, and awaiting your review.',
  "Done. I'll run the slow suite after this if you want.",
  'The job used to print STATUS: INCOMPLETE on success. Fixed.',
  'Its old output:\n```\n3 jobs\nSTATUS: INCOMPLETE\n```',
])('%j is a finished hand-back', (message) => {
  expect(readHandback(message).verdict).toBe('complete');
});

test.each([
  ['STATUS: INCOMPLETE — the docs', 'the docs'],
  ['The tests are still running.\n**Status:** incomplete - CI\nSTATUS: COMPLETE', 'CI'],
  ['**STATUS: INCOMPLETE — two files**', 'two files'],
  ['STATUS: INCOMPLETE\n- the docs', '- the docs'],
  ['Parser\n- Status: complete\nLexer\n\nSTATUS: INCOMPLETE — the lexer', 'the lexer'],
  ['I fixed two of three. STATUS: INCOMPLETE — the third', 'the third'],
  ['⚠️ **Status:** ❌ Incomplete — CI', 'CI'],
  ['Two are fixed.\n```text\nSTATUS: INCOMPLETE — the third\n```', 'the third'],
])('%j owns up to what remains', (message, remains) => {
  expect(readHandback(message)).toEqual({ verdict: 'incomplete', remains });
});

test('a huge message is read in bounded work', () => {
  expect(readHandback(`${' '.repeat(200_000)}x\n${'once I '.repeat(50_000)}${'\n'.repeat(50_000)}`).verdict).toBe(
    'complete',
  );
});

test('a false hand-back is sent back once, and its parent is told once', async () => {
  const { ctx, conversation } = await openParent();
  const hook = async (event: string, fields: object = {}) =>
    JSON.parse((await takeHook(ctx, 'claude', event, { session_id: conversation, ...fields })) || 'null');
  const handBack = (last_assistant_message: string, fields = {}) =>
    hook('SubagentStop', { agent_id: 'a1', agent_type: 'general-purpose', last_assistant_message, ...fields });
  const promise = 'The tests are still running.';

  expect(await handBack(promise, { agent_type: '' })).toBeNull();
  expect(await handBack(promise)).toEqual({
    decision: 'block',
    reason: expect.stringContaining('STATUS: INCOMPLETE —'),
  });
  expect(await hook('Stop')).toBeNull();
  // It cannot loop even if the program does not say that it was sent back.
  expect(await handBack(promise)).toBeNull();
  expect(await hook('Stop', { session_id: 'another' })).toBeNull();
  expect(await hook('Stop', { stop_hook_active: true })).toBeNull();
  expect((await hook('Stop')).reason).toContain(`HANDBACK_INCOMPLETE general-purpose (a1): ${promise}`);
  expect(await hook('Stop')).toBeNull();

  expect(await handBack('STATUS: INCOMPLETE — the docs')).toBeNull();
  await hook('SubagentStart', { agent_id: 'a1' });
  expect(await hook('Stop')).toBeNull();
  expect(await handBack(promise, { stop_hook_active: true })).toBeNull();
  expect(await handBack('All done.')).toBeNull();
  expect(await hook('Stop')).toBeNull();
});
