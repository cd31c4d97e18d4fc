import { setImmediate } from 'node:timers';

let holders = 0;
let isAsked = false;

/**
 * Puts off Ctrl-Z until the returned function is called. It is for the moments in which this process holds a lock that
 * others wait for. SIGSTOP cannot be put off.
 */
export function deferSuspension(): () => void {
  holders++;
  if (!process.listeners('SIGTSTP').includes(ask)) process.on('SIGTSTP', ask);
  return () => {
    holders--;
    if (isAsked) settle();
    // A signal reaches its listener only when the event loop next polls, which the second immediate waits for.
    else setImmediate(() => setImmediate(settle));
  };
}

function ask(): void {
  isAsked = true;
  settle();
}

/** Once nothing is held, Ctrl-Z acts as it does in any program, and one that came meanwhile takes effect. */
function settle(): void {
  if (holders > 0) return;
  process.off('SIGTSTP', ask);
  if (isAsked) process.kill(process.pid, 'SIGTSTP');
  isAsked = false;
}
