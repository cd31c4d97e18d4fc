import { shellQuote } from '../../system/shell.ts';
import type { ModelRequest, Reply, Script } from './script.ts';
import { writeCall } from './tools.ts';

/** A drover command, and the MCP tool that a model calls in its place when its role says to. */
interface DroverStep {
  command: string;
  tool: string;
  input: Record<string, unknown>;
}

/** A shell command, a file to write, or any other reply. A function is called when its turn comes. */
export type Step = string | { write: string; content: string } | DroverStep | Reply | (() => Reply | Promise<Reply>);

/** The id in a task's first line, or in a later message about it. */
const TASK = /(?:^(?:\[drover \S+ from watchdog\] )?Task|, but task) (\S+?)(?:: | was not accepted| is still open)/gm;

/**
 * A script that plays a swarm's worker. Each message starts the steps of its current task from the top, so they must
 * bear repeating, as after a crash. When `stepsFor` gives null, or there is no task, `otherwise` answers.
 */
export function workerScript(
  stepsFor: (task: string, request: ModelRequest) => readonly Step[] | null,
  otherwise: Script = () => ({ kind: 'say', text: 'Noted.' }),
): Script {
  return (request) => {
    const said = [...request.history.filter(({ role }) => role === 'user').map(({ text }) => text), request.input];
    const task = [...said.join('\n').matchAll(TASK)].at(-1)?.[1];
    const steps = task === undefined ? null : stepsFor(task, request);
    if (!steps) return otherwise(request);
    const turn = request.input
      ? []
      : request.history.slice(request.history.findLastIndex(({ role }) => role === 'user'));
    const step = steps[turn.filter(({ role }) => role === 'assistant').length];
    return step === undefined ? { kind: 'say', text: `I have finished with task ${task}.` } : replyFor(step, request);
  };
}

/** What a well-behaved worker does: sync, write the files, commit them and hand the task in. */
export function commitSteps(summary: string, files: Record<string, string>): Step[] {
  return [
    { command: 'drover task sync', tool: 'task_sync', input: {} },
    ...Object.entries(files).map(([write, content]) => ({ write, content })),
    `git add ${Object.keys(files).map(shellQuote).join(' ')}`,
    `git commit -m ${shellQuote(summary)}`,
    { command: `drover task done --summary ${shellQuote(summary)}`, tool: 'task_done', input: { summary } },
  ];
}

function replyFor(step: Step, { tools, system }: ModelRequest): Reply | Promise<Reply> {
  if (typeof step === 'string') return { kind: 'run', command: step };
  if (typeof step === 'function') return step();
  if ('kind' in step) return step;
  if ('write' in step) return writeCall(step.write, step.content, tools);
  const { command, tool, input } = step;
  return system.includes('Your shell may not be able to run drover')
    ? { kind: 'mcp', tool, input }
    : { kind: 'run', command };
}
