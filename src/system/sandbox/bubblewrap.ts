import { readdirSync, readlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isDirectory, readIfExists } from '../files.ts';
import type { Mount } from './rules.ts';

/** Each entry of a listed folder is a mount, and mounts are slow by the thousand. Folders and dotfiles are all shown. */
const MAX_LOOSE_FILES = 300;

/** bubblewrap's options for these mounts, with processes of its own, no privileges, and the machine's network. */
export function bubblewrapOptions(mounts: readonly Mount[]): string[] {
  const hidden = new Set(mounts.filter(({ access }) => access === 'hide').map(({ path }) => path));
  const options = ['--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc'];
  const empty = new Set<string>();
  for (const { access, path, from = path } of mounts) {
    empty.delete(path);
    if (access === 'link') options.push('--symlink', from, path);
    else if (access === 'write' && path.startsWith('/dev/')) options.push('--dev-bind', from, path);
    else if (access === 'read' || access === 'write')
      options.push(access === 'read' ? '--ro-bind' : '--bind', from, path);
    else if (access === 'list' || isDirectory(path)) {
      options.push('--tmpfs', path, ...(access === 'list' ? listEntries(path, hidden) : []));
      empty.add(path);
    } else if (!isLeftOut(path, mounts)) options.push('--ro-bind', '/dev/null', path);
  }
  // Last, since the mounts inside them need a place to be made first.
  for (const path of empty) options.push('--remount-ro', path);
  return [...options, '--unshare-user', '--unshare-pid', '--unshare-ipc', '--cap-drop', 'ALL'];
}

/** Whether the path is an entry of a listed folder, so that no change to the real folder reaches it. */
function isLeftOut(path: string, mounts: readonly Mount[]): boolean {
  return mounts.findLast((mount) => mount.path === dirname(path))?.access === 'list';
}

function listEntries(folder: string, hidden: ReadonlySet<string>): string[] {
  let loose = 0;
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isSymbolicLink()) return ['--symlink', readlinkSync(path), path];
    if (hidden.has(path) || !(entry.isDirectory() || entry.isFile())) return [];
    if (entry.isFile() && !entry.name.startsWith('.') && ++loose > MAX_LOOSE_FILES) return [];
    return ['--ro-bind-try', path, path];
  });
}

/** The paths of the machine's Unix sockets. A read-only mount does not keep anyone from connecting to one. */
export function listSockets(): string[] {
  const rows = (readIfExists('/proc/net/unix') ?? '').matchAll(/^(?:\S+ +){7}(\/.*)$/gm);
  return [...new Set([...rows].flatMap(([, path]) => path ?? []))];
}

/** By processor: the kernel's id for it, and its number for `ioctl`. */
const IOCTL: Partial<Record<NodeJS.Architecture, [number, number][]>> = {
  x64: [
    [0xc000003e, 16],
    [0xc000003e, 0x40000000 + 514],
    [0x40000003, 54],
  ],
  arm64: [
    [0xc00000b7, 29],
    [0x40000028, 54],
  ],
};
const [TIOCSTI, TIOCLINUX] = [0x5412, 0x541c];

/**
 * A seccomp filter that refuses to push keys into a terminal, where a person's shell could read them later. The usual
 * cure, a new session, would keep resizing and Ctrl-C from the program.
 */
export function terminalFilter(): Buffer {
  const [load, ifEqual, answer] = [0x20, 0x15, 0x06];
  const [callAt, processorAt, requestAt] = [0, 4, 24];
  const [allow, refuse] = [0x7fff0000, 0x00050001];
  // An instruction is its code, how many to skip if true and if false, and a value.
  const program = (IOCTL[process.arch] ?? []).flatMap(([processor, ioctl]) => [
    [load, 0, 0, processorAt],
    [ifEqual, 0, 6, processor],
    [load, 0, 0, callAt],
    [ifEqual, 0, 4, ioctl],
    [load, 0, 0, requestAt],
    [ifEqual, 1, 0, TIOCSTI],
    [ifEqual, 0, 1, TIOCLINUX],
    [answer, 0, 0, refuse],
  ]);
  return Buffer.concat(
    [...program, [answer, 0, 0, allow]].map(([code = 0, yes = 0, no = 0, value = 0]) => {
      const instruction = Buffer.from([code, 0, yes, no, 0, 0, 0, 0]);
      instruction.writeUInt32LE(value, 4);
      return instruction;
    }),
  );
}
