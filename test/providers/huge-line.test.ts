import { appendFileSync } from 'node:fs';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, test } from 'vitest';
import { RECORDED, recordedRows, setting } from './setting.ts';

const MB = 2 ** 20;

test("a line of Gemini's over 32 MB is passed over when its conversation is resumed", async () => {
  const { save, launch } = setting('gemini');
  const removeIds = recordedRows('gemini').map((row) => JSON.parse(row).id);
  const resumesAfter = async (padding: string) => {
    appendFileSync(save(), `${JSON.stringify({ $patch: { removeIds } })}${padding}\n`);
    return (await launch({ conversation: RECORDED.gemini })).resumed;
  };
  expect([await resumesAfter(''), await resumesAfter(' '.repeat(33 * MB))]).toEqual([false, true]);
});

test("a row of OpenCode's over 32 MB is passed over", async () => {
  const { provider, save, source } = setting('opencode');
  const db = new DatabaseSync(save());
  db.exec(`insert into part select 'zzz', message_id, time_updated, json_set(data, '$.text', hex(zeroblob(${17 * MB})))
    from part where data ->> 'text' = 'The command finished.'`);
  expect(db.prepare("select 1 from part where id = 'zzz'").all()).toHaveLength(1);
  db.close();
  const { lastMessage } = await provider.readRecords(source({ conversation: RECORDED.opencode }));
  expect(lastMessage.slice(0, 100)).toBe('The command finished.');
});
