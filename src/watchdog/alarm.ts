import { type FSWatcher, watch } from 'node:fs';
import { WAKE_FILE } from '../system/daemon.ts';
import { orNull } from '../system/errors.ts';

/** What the loop sleeps on. A ring that comes while the loop is awake is kept for its next sleep. */
export class Alarm {
  #rung = false;
  #wake: (() => void) | null = null;

  ring(): void {
    this.#rung = true;
    this.#wake?.();
  }

  async sleep(ms: number): Promise<void> {
    await new Promise<void>((resolve) => {
      // Even when rung it yields, so that timers and I/O get their turn.
      const timer = setTimeout(resolve, this.#rung ? 0 : ms);
      this.#wake = (): void => {
        clearTimeout(timer);
        setImmediate(resolve);
      };
    });
    this.#rung = false;
    this.#wake = null;
  }
}

/** Calls back when a command touches the wake file. Null where the system has no watch left to give. */
export function onWakeFile(homeDir: string, woken: () => void): FSWatcher | null {
  return orNull(() => watch(homeDir, (_, name) => name === WAKE_FILE && woken()).on('error', () => {}));
}
