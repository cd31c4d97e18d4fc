import { execFileSync } from 'node:child_process';
import { parse, stringify } from 'yaml';
import { openStore } from '../src/store/open.ts';
import type { Db } from '../src/store/schema.ts';
import { readIfExists, writeWhole } from '../src/system/files.ts';
import { type Home, openHome } from '../src/system/home.ts';
import { keywordScript } from '../src/testkit/model/keywords.ts';
import type { Script } from '../src/testkit/model/script.ts';
import { openSandbox, type Sandbox } from '../src/testkit/sandbox.ts';

export interface Rig extends Sandbox {
  home: Home;
  db: Db;
  /** Runs drover, and throws unless it exits 0. */
  ok(...args: string[]): Promise<string>;
  tmux(...args: string[]): string;
  /** Replaces sections of the config file. */
  configure(sections: object): void;
}

/** Gives one benchmark a sandbox, with the default timings. */
export async function withRig<T>(work: (rig: Rig) => Promise<T>, script: Script = keywordScript): Promise<T> {
  const sandbox = await openSandbox({ providers: ['scripted'], script });
  const { env } = sandbox;
  const home = openHome(env);
  const db = await openStore(home, env);
  const config = env.DROVER_CONFIG ?? '';
  const rig: Rig = {
    ...sandbox,
    home,
    db,
    async ok(...args) {
      const { status, stdout, stderr } = await sandbox.drover(args);
      if (status !== 0) throw new Error(`drover ${args.join(' ')} exited with ${status}: ${stderr}${stdout}`);
      return stdout;
    },
    tmux: (...args) =>
      execFileSync('tmux', ['-S', env.DROVER_TMUX_SOCKET ?? '', ...args], { env, encoding: 'utf8' }).trim(),
    configure: (sections) => writeWhole(config, stringify({ ...parse(readIfExists(config) ?? ''), ...sections })),
  };
  try {
    return await work(rig);
  } finally {
    await db.destroy();
    await sandbox.close();
  }
}
