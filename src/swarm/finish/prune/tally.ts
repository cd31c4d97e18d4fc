import { sizeOnDisk } from '../../../system/disk.ts';
import { messageOf } from '../../../system/errors.ts';
import { removeFolder } from '../../../system/files.ts';
import { shellQuote } from '../../../system/shell.ts';
import { oneLine } from '../../../system/text.ts';

export interface Thing {
  /** Null for what belongs to no one team. */
  team: string | null;
  kind: 'team' | 'workspace' | 'files' | 'branch' | 'refs' | 'remote-branch' | 'remote-refs';
  what: string;
  /** 0 for refs and branches, whose room only `git gc` frees. */
  bytes: number;
}

export interface Reason {
  why: string;
  /** The command that lets it go, with whatever it holds. */
  command: string;
  /** One that takes its work instead. */
  merge?: string | undefined;
}

export interface Pruned {
  dryRun: boolean;
  freedBytes: number;
  removed: Thing[];
  /** `failed` marks what should have gone. */
  kept: (Thing & Reason & { failed?: true })[];
}

/** What goes and what stays. Every removal passes through here, so a dry run takes the same path as a real one. */
export class Tally {
  readonly result: Pruned;
  readonly team: string | null;
  /** The watchdog is pruning, with no person to ask for it or to read the result. */
  readonly unasked: boolean;

  constructor(result: Pruned, team: string | null = null, { unasked = false } = {}) {
    this.unasked = unasked;
    this.result = result;
    this.team = team;
  }

  /** Measuring a large folder would hold up the watchdog. */
  sizeOf(...paths: string[]): number {
    return this.unasked ? 0 : sizeOnDisk(...paths);
  }

  /** False if that failed, which holds up nothing else. */
  async remove(kind: Thing['kind'], what: string, action: () => Promise<unknown>, bytes = 0): Promise<boolean> {
    try {
      if (!this.result.dryRun) await action();
    } catch (error) {
      this.fail(kind, what, error, bytes);
      return false;
    }
    this.result.removed.push({ team: this.team, kind, what, bytes });
    this.result.freedBytes += bytes;
    return true;
  }

  removeFiles(path: string, action = (): Promise<void> => removeFolder(path)): Promise<boolean> {
    return this.remove('files', path, action, this.sizeOf(path));
  }

  keep(kind: Thing['kind'], what: string, reason: Reason, bytes = 0): void {
    this.result.kept.push({ team: this.team, kind, what, bytes, ...reason });
  }

  fail(kind: Thing['kind'], what: string, error: unknown, bytes = 0): void {
    const why = `it could not be removed: ${describeFailure(error)}`;
    this.result.kept.push({ team: this.team, kind, what, bytes, why, command: AGAIN, failed: true });
  }
}

export const AGAIN = 'drover prune';

/** git quotes a remote's address, which may hold a token. */
export function describeFailure(error: unknown): string {
  return oneLine(messageOf(error).replace(/\/\/[^/\s]*@/g, '//'), 300);
}

/** Also for folders that a tool has made read-only. */
export function removeCommand(path: string): string {
  return `chmod -R u+w ${shellQuote(path)} && rm -rf ${shellQuote(path)}`;
}
