import { setTimeout as sleep } from 'node:timers/promises';
import type { ModelRequest, Reply } from '../../src/testkit/model/script.ts';
import { shellCall } from '../../src/testkit/model/tools.ts';

/** A check that fails the same way each time, with a new time, process id and temporary path. */
export const FAILING_CHECK = `echo "$(date +%FT%T.%N) check failed in 0.$$s (pid $$): no module leftpad, see $(mktemp -u)"; exit 1\n`;

/** Quicker than a real model. With no delay at all, the count of runs would measure the speed of the machine. */
const ANSWER_MS = 100;

/** A model that runs `command` for ever, and describes it differently each time. It counts the runs after each message. */
export function loopingModel(command: string) {
  const stretches: { told: string; isNew: boolean; runs: number }[] = [];
  const script = async ({ input, history, tools }: ModelRequest): Promise<Reply> => {
    await sleep(ANSWER_MS);
    if (/no longer yours/.test(input)) return { kind: 'say', text: 'Stopped.' };
    if (input) stretches.push({ told: input, isNew: history.every(({ role }) => role === 'user'), runs: 0 });
    const stretch = stretches.at(-1) ?? { runs: 0 };
    const call = shellCall({ kind: 'run', command }, tools);
    const description = `Try it, take ${++stretch.runs}`;
    return typeof call.input === 'object' && 'description' in call.input
      ? { ...call, input: { ...call.input, description } }
      : call;
  };
  return { script, stretches };
}
