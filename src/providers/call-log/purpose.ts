import { textAt, valueAt } from '../shared/json.ts';

/**
 * What a call is for, as far as that tells waiting from going in circles.
 * - `waits`: it sleeps, or asks how something elsewhere is getting on.
 * - `follows`: it asks the program after a job of its own, which may still be running.
 * - `starts`: it leaves a job running.
 * - `looks`: it only reads, which is waiting if a job was just started.
 */
export type Purpose = 'waits' | 'follows' | 'starts' | 'looks' | 'acts';

/** Where a command's name can stand. */
const AT_START = /(?:^|[;&|(\n'"]|\b(?:do|then|sudo|timeout \S{1,9}|(?:ba|z)?sh|node|python3?|run) ) {0,9}/.source;

const SLEEPS = new RegExp(
  `${AT_START}(?:[\\w./-]{0,80}[/_-])?(?:sleep|wait|poll|watch|inotifywait)(?![a-z]|\\w*\\.(?:test|spec))|\\b(?:sleep|setTimeout)\\(`,
);
const ASKS_STATUS = new RegExp(
  `${AT_START}(?:${[
    'gh (?:run (?:view|list|watch)|pr (?:checks|status|view)|api \\S{0,200}(?:runs|status))',
    'glab ci',
    'kubectl (?:get|wait|rollout|logs)',
    '(?:docker|podman)(?:[ -]compose)? (?:ps|logs|inspect|wait)',
    'systemctl (?:--user )?(?:status|is-active)',
    'tmux capture-pane',
    'drover (?:status|inbox|peek|wait|log|swarm (?:status|wait|inbox)|task list|subagent)',
    'ps|pgrep|jobs|kill -0|squeue|qstat|nvidia-smi|journalctl',
  ].join('|')})\\b|(?:^|[;&\\n]) {0,9}tail `,
);
/** A question that is refused will be refused the next time too. */
const REFUSED =
  /command not found|unknown (?:command|flag|option)|no such file|permission denied|auth login|unauthorized|HTTP 40\d|^usage:/im;
const UNDER_WAY =
  /\b(?:in[ _-]progress|pending|queued|running|building|compiling|deploying|processing|starting|waiting|not (?:yet )?(?:ready|done|finished|complete))\b/i;
const WENT_WRONG = /\b(?:error|fail|fatal|exception|traceback|panic|pass(?:ed|ing)\b)/i;
/** A report on a job's progress is a line or two. Longer output has such words by chance. */
const STATUS_LENGTH = 400;

const WAITING_TOOL =
  /(?:^|[_-])(?:sleep|monitor|wait_agent|status|inbox|task_list)$|^(?:TaskList|ScheduleWakeup|list_agents)$/i;
const FOLLOWING_TOOL =
  /^(?:(?:Bash|Task|Agent)Output|write_stdin|wait|read_(?:bash|agent|background_output))$|^(?:get|wait)_\w*(?:command|task)/;
const NO_SUCH_JOB =
  /\b(?:no (?:such )?(?:shell|task|session)|unknown (?:process|session)|<status>(?:completed|failed|killed))/i;
const READING_TOOL = /^(?:read|read_file|view|grep|glob|ls|list_dir(?:ectory)?|web_?fetch)$/i;
const READING_COMMAND =
  /^(?:cd|cat|head|tail|ls|stat|test|\[\[?|wc|grep|rg|du|find|curl|nc|lsof|ss|jq|echo|date|true)(?: |$)/;
const IN_BACKGROUND = /(?<![&>|])&(?![&>])[ \t]*(?:$|[\n)]|echo|disown)|\b(?:nohup|setsid) |\btmux new/;
const LEFT_RUNNING =
  /(?:Process|Script) running with|(?:running in|moved to) (?:the )?background|is still running after/i;

/** `command` is the call's shell command, if it has one. */
export function purposeOf(tool: string, input: unknown, command: string | undefined, output: string): Purpose {
  const opening = output.slice(0, STATUS_LENGTH);
  if (FOLLOWING_TOOL.test(tool) && !textAt(input, 'chars')) return NO_SUCH_JOB.test(opening) ? 'acts' : 'follows';
  if (WAITING_TOOL.test(tool) || SLEEPS.test(command ?? '')) return 'waits';
  if (ASKS_STATUS.test(command ?? '') && !REFUSED.test(opening)) return 'waits';
  const detached = ['run_in_background', 'is_background', 'background'].some((key) => valueAt(input, key) === true);
  if (detached || textAt(input, 'mode') === 'async' || IN_BACKGROUND.test(command ?? '') || LEFT_RUNNING.test(opening))
    return 'starts';
  if (output.length <= STATUS_LENGTH && UNDER_WAY.test(output) && !WENT_WRONG.test(output)) return 'waits';
  const parts = command?.replace(/'[^']*'|"[^"]*"/g, "''").split(/&&|\|\|?|[;\n]/);
  const reads = parts ? parts.every((part) => READING_COMMAND.test(part.trim())) : READING_TOOL.test(tool);
  return reads ? 'looks' : 'acts';
}
