import { mkdirSync, readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { findProgram } from '../../src/system/environment.ts';
import type { Lab } from './lab.ts';

/** The calls by which drover changes something outside its store, as patterns of a shell's `case`. */
const WRITES = {
  git: {
    attempt: '*update-ref*/attempt-*',
    redo: '*update-ref*/redo/*',
    foreign: '*update-ref*/foreign/*',
    rebased: '*update-ref*/rebased/*',
    save: '*update-ref*-unfinished-*',
    push: '*\\ push\\ *',
    advance: '*update-ref*Fast-forward*',
    'delete-branch': '*update-ref\\ -d\\ refs/heads/*',
  },
  gh: { open: 'pr\\ create*', edit: 'pr\\ edit*' },
  tmux: { launch: '*new-session*|*respawn-pane*', close: '*kill-session*|*kill-pane*' },
};

/**
 * Puts git, gh and tmux behind scripts that kill the drover that calls them, be it the watchdog or anyone's command.
 * In each step, that happens once just before and once just after each kind of write. Call it before anything starts.
 */
export function trapWrites(lab: Lab) {
  const [bin, dir] = [join(lab.dir, 'traps/bin'), join(lab.dir, 'traps')];
  for (const [name, writes] of Object.entries(WRITES)) {
    const real = findProgram(name, lab.env.PATH, '/');
    const cases = Object.entries(writes).map(([kind, pattern]) => `${pattern}) kind=${kind} ;;`);
    const script = `#!/bin/sh
case "$*" in ${cases.join(' ')} *) exec '${real}' "$@" ;; esac
[ $PPID != ${process.pid} ] || exec '${real}' "$@"
spring() { mkdir "${dir}/$(cat '${dir}/step')/$1-$kind" 2>/dev/null && kill -9 $PPID; }
spring before && exit
'${real}' "$@"; status=$?
spring after
exit $status
`;
    lab.write(join(bin, name), script, 0o755);
  }
  lab.write(join(dir, 'step'), 'none');
  lab.env.PATH = bin + delimiter + lab.env.PATH;
  return {
    arm(step: string): void {
      mkdirSync(join(dir, step));
      lab.write(join(dir, 'step'), step);
    },
    /** Where drover was killed in that step, such as `after-push`. */
    sprung: (step: string) => readdirSync(join(dir, step)),
  };
}
