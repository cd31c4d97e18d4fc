import { isCancel, select, text } from '@clack/prompts';
import type { Context } from '../../../agents/context.ts';
import { NoSandbox, probeSandbox } from '../../../agents/sandbox/probe.ts';
import type { TeamSettings } from '../../../store/schema.ts';
import { findProgram } from '../../../system/environment.ts';
import { DroverError } from '../../../system/errors.ts';

// What `swarm create` asks a person at a terminal.

/** Offers the programs that are installed. */
export async function askProvider(ctx: Context): Promise<string> {
  const options = [...ctx.providers.values()]
    .filter(({ program }) => program !== null && findProgram(program) !== null)
    .map(({ name, title }) => ({ value: name, label: title, hint: `--provider ${name}` }));
  if (options.length === 0) {
    throw new DroverError('notFound', 'no agent program is on PATH.', 'See what drover looks for: drover doctor');
  }
  return answered(await select({ message: 'Which agent program should the team use?', options }));
}

export async function askIsolation(): Promise<TeamSettings['isolation']> {
  const options = [
    { value: 'worktree' as const, label: 'A clone each', hint: 'your checkout is left alone until you merge' },
    { value: 'shared' as const, label: 'This checkout', hint: 'all commit to the current branch' },
  ];
  return answered(await select({ message: 'Where should the workers work?', options }));
}

/** Where the sandbox does not work, only the person may choose to go without it. */
export async function confirmSandbox(ctx: Context): Promise<'sandbox' | 'edits'> {
  try {
    await probeSandbox(ctx.home);
    return 'sandbox';
  } catch (error) {
    if (!(error instanceof NoSandbox)) throw error;
    const options = [
      { value: false, label: 'Stop, and make nothing' },
      {
        value: true,
        label: 'Go on with --permissions edits',
        hint: "workers' code runs as you, with your credentials",
      },
    ];
    if (answered(await select({ message: `${error.message.replace(/^t/, 'T')}\n${error.remedy}`, options })))
      return 'edits';
    throw error;
  }
}

export async function confirmVerify(detected: string | null): Promise<string> {
  const message = detected
    ? 'Verify the work with this command? Edit it, or clear it for none.'
    : 'No test command was found. Type one to verify the work with, or leave it empty.';
  return answered(await text({ message, initialValue: detected ?? '' })) ?? '';
}

function answered<T>(answer: T): Exclude<T, symbol> {
  if (isCancel(answer)) throw new DroverError('failed', 'cancelled; nothing was made.');
  return answer as Exclude<T, symbol>;
}
