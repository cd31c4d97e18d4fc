import type { Mount } from './rules.ts';

/** What is refused whatever the mounts say. In a profile, the last rule that matches holds. */
const START = [
  '(version 1)',
  '(allow default)',
  '(deny file-write*)',
  '(allow file-write* (regex #"^/dev/(null|zero|tty|ptmx|dtracehelper|ttys[0-9]+|fd/[0-9]+)$"))',
  '(deny signal process-info* mach-priv-task-port)',
  '(allow signal process-info* mach-priv-task-port (target same-sandbox))',
  // Each of these would have another process start a program outside the sandbox.
  '(deny appleevent-send lsopen job-creation)',
  '(deny network-outbound (remote unix-socket (path-regex #"^/")))',
  '(allow network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))',
];

/** A Seatbelt profile for these mounts. Of all Unix sockets, only those at or below `sockets` can be reached. */
export function seatbeltProfile(mounts: readonly Mount[], sockets: readonly string[]): string {
  const quote = (path: string): string => `"${path.replace(/["\\]/g, '\\$&')}"`;
  const rules = mounts.flatMap(({ access, path, from, lockable }) => {
    const below = `(subpath ${quote(path)})`;
    if (lockable) return `(allow file-write* ${below} (literal ${quote(`${path}.lock`)}))`;
    if (access === 'link') return `(allow file-read* (literal ${quote(path)}))`;
    // Programs look at each folder on the way to a path that is shown inside a hidden one.
    if (access === 'hide') return [`(deny file-read* file-write* ${below})`, `(allow file-read-metadata ${below})`];
    const writable = access === 'write' && from === undefined;
    return [`(allow file-read* ${below})`, `(${writable ? 'allow' : 'deny'} file-write* ${below})`];
  });
  const reachable = sockets.map((path) => `(allow network-outbound (remote unix-socket (subpath ${quote(path)})))`);
  return [...START, ...rules, ...reachable].join('\n');
}
