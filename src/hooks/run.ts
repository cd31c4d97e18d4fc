import { text } from 'node:stream/consumers';
import { readCaller } from '../agents/caller.ts';
import { openStore } from '../store/open.ts';
import { messageOf } from '../system/errors.ts';
import { openHome } from '../system/home.ts';
import { plainText } from '../system/text.ts';
import { takeHook } from './hook.ts';

/** `drover hook`. Programs read a hook's failure as a refusal, so it never throws, and prints no reply after an error. */
export async function runHook(provider: string, event: string): Promise<void> {
  try {
    const payload: unknown = JSON.parse(process.stdin.isTTY ? '{}' : await text(process.stdin));
    const home = openHome();
    const db = await openStore(home);
    try {
      process.stdout.write(await takeHook({ home, db, caller: readCaller(process.env) }, provider, event, payload));
    } finally {
      await db.destroy();
    }
  } catch (error) {
    process.stderr.write(`drover: the hook was ignored: ${plainText(messageOf(error))}\n`);
  }
}
