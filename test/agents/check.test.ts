import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readIfExists } from '../../src/system/files.ts';
import { openCell } from '../support/cell.ts';
import { eventually } from '../support/lab.ts';

test('Claude Code that drover did not start is woken, then resumed on another model with its default unchanged', async () => {
  const cell = await openCell({ providers: ['claude'] });
  const settings = () => readIfExists(join(cell.env.HOME ?? '', '.claude/settings.json'));
  const pane = await cell.open('lab', 'claude', 'SAY:hello there');
  const shows = (text: string) => eventually(() => expect(cell.tmux('capture-pane', '-p', '-t', pane)).toMatch(text));
  /** A check leaves it alone until its turn has ended. */
  const takes = (status: number) =>
    eventually(async () => expect(await cell.checkApart(['--model-rung'])).toMatchObject({ status }));
  await eventually(() => expect(cell.timesHeard('hello there')).toBe(1));
  const before = settings();

  await takes(1);
  await shows('Noted.');
  await takes(5);
  await cell.reaches('lab', 'idle');
  await cell.apart.ok('send', 'lab', 'SAY:again', '--wait', '60s');
  const request = await eventually(() => {
    const found = cell.model.requests.findLast(({ input }) => input.includes('SAY:again'));
    if (!found) throw new Error('not asked yet');
    return found;
  });
  expect(request.model).toBe('claude-opus-4-8');
  expect(request.history.filter(({ text }) => text.includes('watchdog wake'))).toHaveLength(1);
  expect(settings()).toBe(before);
});
