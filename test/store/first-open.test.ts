import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { getHost, updateHost } from '../../src/store/hosts.ts';
import { openStore } from '../../src/store/open.ts';

test('a new store is migrated, and keeps what is written to it', async () => {
  const dir = mkdtempSync(join(tmpdir(), 'drover-store-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const first = await openStore(dir);
  await updateHost(first, 'laptop', { held: true });
  await first.destroy();

  const second = await openStore(dir);
  expect(await getHost(second, 'laptop')).toMatchObject({ held: true });
  await second.destroy();
});
