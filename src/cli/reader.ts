import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { Context } from '../agents/context.ts';
import type { Reader } from '../reports/status.ts';
import { openStore } from '../store/open.ts';
import { readIfExists, writeWhole } from '../system/files.ts';
import { configPath, openHome } from '../system/home.ts';

/**
 * For commands that a status bar or a Tab key runs: it opens only the store, and loads the config and the providers
 * when they are asked for. A config file that has changed is still checked, once.
 */
export async function withReader<T>(work: (reader: Reader) => Promise<T>): Promise<T> {
  const home = openHome();
  const db = await openStore(home);
  let opening: Promise<Context> | undefined;
  const context = (): Promise<Context> =>
    (opening ??= import('../agents/context.ts').then(({ openContext }) => openContext()));
  try {
    const file = statSync(configPath(), { throwIfNoEntry: false });
    const stamp = file && `${file.ino} ${file.size} ${file.ctimeMs}`;
    const checked = join(home.dir, 'config.checked');
    if (stamp && stamp !== readIfExists(checked)) {
      await context();
      writeWhole(checked, stamp);
    }
    return await work({ home, db, context });
  } finally {
    await opening?.then(
      (ctx) => ctx.close(),
      () => {},
    );
    await db.destroy();
  }
}
