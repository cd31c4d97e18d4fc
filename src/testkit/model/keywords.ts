import { setTimeout as sleep } from 'node:timers/promises';
import { FAILURES, type ModelRequest, type Reply } from './script.ts';

const KEYWORD = /\b(?:(SAY|RUN|BACKGROUND|ESCALATE|STREAM|CAP|FAIL):(.*)|HANG\b)/;

/**
 * A script steered by the first keyword in the newest message. An argument runs to the end of its line.
 *
 *     SAY:text    RUN:command    BACKGROUND:command    ESCALATE:command
 *     STREAM:seconds    CAP:seconds    FAIL:kind    HANG
 *
 * Any other message gets "Noted.", and a tool's result gets "The command finished."
 */
export function keywordScript({ newest, toolResult }: ModelRequest): Reply {
  const found = KEYWORD.exec(newest);
  if (!found) return { kind: 'say', text: toolResult === null ? 'Noted.' : 'The command finished.' };
  const argument = found[2]?.trim() ?? '';
  switch (found[1]) {
    case 'SAY':
      return { kind: 'say', text: argument };
    case 'RUN':
      return { kind: 'run', command: argument };
    case 'BACKGROUND':
      return { kind: 'run', command: argument, background: true };
    case 'ESCALATE':
      return { kind: 'run', command: argument, escalate: true };
    case 'STREAM':
      return { kind: 'say', text: 'A long answer follows.', until: sleep(milliseconds(argument), 0, { ref: false }) };
    case 'CAP':
      return { kind: 'cap', resetsAt: Date.now() + milliseconds(argument) };
    case 'FAIL':
      return failure(argument);
    default:
      return { kind: 'hang' };
  }
}

function milliseconds(argument: string): number {
  const seconds = Number.parseFloat(argument);
  if (Number.isNaN(seconds)) throw new Error(`expected a number of seconds, got "${argument}"`);
  return seconds * 1000;
}

function failure(argument: string): Reply {
  const error = FAILURES.find((each) => each === argument.split(' ')[0]);
  if (!error) throw new Error(`expected one of ${FAILURES.join(', ')} after FAIL:, got "${argument}"`);
  return { kind: 'fail', error };
}
