import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import { NoSandbox } from '../../agents/sandbox/probe.ts';
import { runDrill, settingsOf } from '../../drill/drill.ts';
import { gatherEvidence, onStage, type Scenery, type Stage, stageParent } from '../../drill/stage.ts';
import { findProvider, loadProviders } from '../../providers/registry.ts';
import type { Config } from '../../system/config.ts';
import { findProgram } from '../../system/environment.ts';
import { DroverError, messageOf } from '../../system/errors.ts';
import { canRunScripted } from '../../testkit/homes/programs.ts';
import { keywordScript } from '../../testkit/model/keywords.ts';
import { type Check, chosenProviders } from '../doctor-programs.ts';
import { tryOrphans } from './orphans.ts';
import { trySandbox } from './sandbox.ts';
import { grantsOf, readTmuxOptions } from './settings.ts';
import { failed, notRun, passed, type Step, stopwatch } from './step.ts';
import { trySwarm } from './swarm.ts';

export interface Rehearsal {
  config: Config;
  /** The programs to try. The swarm runs the first that can be drilled. */
  programs: readonly string[];
  /** What the ordinary checks found. */
  checks: readonly Check[];
  /** Is given each part's steps as that part ends. */
  onSteps(steps: Step[]): void;
  /** Is told what a part is doing, and null when it has ended. */
  onProgress(part: string, doing: string | null): void;
  /** Aborting clears everything away, and the rehearsal throws. */
  signal: AbortSignal;
}

/** What the first part finds out for the others. */
interface Ground {
  sceneryFor(provider: string): Scenery;
  sandboxed: boolean;
}

/** The programs that were asked for. By default it is all that are installed, with those that the config chooses first. */
export function programsToTry(config: Config, asked: readonly string[] = []): string[] {
  const providers = loadProviders(config.providers);
  const isInstalled = (name: string): boolean => findProgram(providers.get(name)?.program ?? '') !== null;
  if (asked.length === 0) return [...new Set([...chosenProviders(config), ...providers.keys()])].filter(isInstalled);
  for (const name of asked) {
    const { title, program } = findProvider(providers, name);
    if (program === null) throw new DroverError('usage', `"${name}" has no program of its own to rehearse.`);
    if (!isInstalled(name)) throw new DroverError('notFound', `cannot run ${title}: "${program}" was not found.`);
  }
  return [...new Set(asked)];
}

/** Rehearses a night on stages of its own: the sandbox, the drill of each program, and a short swarm. */
export async function rehearse(rehearsal: Rehearsal): Promise<void> {
  const { programs, checks, onSteps } = rehearsal;
  const missing = checks.find(({ name, status }) => (name === 'tmux' || name === 'git') && status === 'fail');
  if (missing) return onSteps([notRun('rehearsal', `it needs ${missing.name}`)]);
  const ground = await tryMachine(rehearsal);
  if (!ground) return onSteps([notRun('rehearsal', 'it has nowhere to run')]);

  const [lead, ...others] = programs.filter(canRunScripted);
  const unscripted = programs.filter((name) => !canRunScripted(name));
  onSteps(unscripted.map((name) => notRun(`${name} drill`, 'it cannot be pointed at the scripted model')));
  if (programs.length === 0) onSteps([notRun('drill', 'no agent program is installed')]);
  // The swarm waits for its program's drill. On a program that is misread it would only stall, and show nothing of the gates.
  const leadThenSwarm = async (): Promise<void> => {
    const isSound = lead !== undefined && (await drill(rehearsal, ground, lead));
    if (lead && !isSound) onSteps([notRun(`${lead} swarm`, "it failed its drill, so drover's stand-in agent is used")]);
    await swarm(rehearsal, ground, isSound ? lead : 'scripted');
  };
  const jobs = [leadThenSwarm, ...others.map((name) => () => drill(rehearsal, ground, name))];
  const limit = pLimit(Math.max(2, Math.floor(availableParallelism() / 2)));
  const running = jobs.map((job) => limit(async () => job()));
  // An error waits until each has cleared its stage away.
  await Promise.allSettled(running);
  await Promise.all(running);
}

/** Runs one part, and hands on its steps. One that throws has failed, and the others go on. */
async function part(rehearsal: Rehearsal, name: string, work: () => Promise<Step[]>): Promise<Step[]> {
  const { signal, onSteps, onProgress } = rehearsal;
  const lap = stopwatch();
  signal.throwIfAborted();
  onProgress(name, '');
  const steps = await work().catch((error: unknown) => {
    const remedy = error instanceof NoSandbox ? error.remedy : error instanceof DroverError && error.hints.join(' ');
    return [failed(name, messageOf(error), lap(), { remedy: remedy || null })];
  });
  signal.throwIfAborted();
  onProgress(name, null);
  onSteps(steps);
  return steps;
}

/** Tries what needs no agent program. Null if no stage can be made. */
async function tryMachine(rehearsal: Rehearsal): Promise<Ground | null> {
  const { config } = rehearsal;
  const parent = stageParent();
  const onBareStage = <T>(use: (stage: Stage) => Promise<T>): Promise<T> =>
    onStage({ providers: [], script: keywordScript, parent }, use);

  let tmuxOptions: string[] = [];
  const [first] = await part(rehearsal, 'stage', () =>
    onBareStage(async (stage) => {
      const lap = stopwatch();
      tmuxOptions = await readTmuxOptions(stage);
      const taken = tmuxOptions.length > 0 ? `with ${tmuxOptions.length} of your options` : 'with its defaults';
      return [passed('stage', `a home in ${parent}, and a tmux server ${taken}`, lap())];
    }),
  );
  if (first?.status !== 'ok') return null;
  await part(rehearsal, 'orphans', () => onBareStage(async (stage) => [await tryOrphans(stage)]));

  const isWanted = (config.swarm.permissions ?? 'sandbox') === 'sandbox' || config.spawn.permissions === 'sandbox';
  const steps = await part(rehearsal, 'sandbox', async () =>
    isWanted
      ? onBareStage((stage) => trySandbox(stage, grantsOf(config, parent)))
      : [notRun('sandbox', `the config file gives teams --permissions ${config.swarm.permissions}`)],
  );
  const sandboxed = steps.every(({ status }) => status === 'ok');
  const sandbox = sandboxed ? grantsOf(config, parent) : {};
  const tmuxConfig = tmuxOptions.map((line) => `${line}\n`).join('');
  return {
    sandboxed,
    sceneryFor: (provider) => ({ config: { ...settingsOf(config, provider), sandbox }, parent, tmuxConfig }),
  };
}

/** Whether the program passed. */
async function drill(rehearsal: Rehearsal, { sceneryFor, sandboxed }: Ground, provider: string): Promise<boolean> {
  const steps = await part(rehearsal, `${provider} drill`, async () => {
    const lap = stopwatch();
    const taken: Step[] = [];
    await runDrill({
      provider,
      scenery: sceneryFor(provider),
      sandbox: sandboxed,
      skipVersion: true,
      signal: rehearsal.signal,
      async onStep({ step, result, note, rule }, stage) {
        const name = `${provider} ${step}`;
        rehearsal.onProgress(`${provider} drill`, `step ${taken.length + 2}`);
        if (result === 'right') taken.push(passed(name, note, lap()));
        else if (result === 'skipped') taken.push(notRun(name, note));
        else {
          const remedy = remedyFor(provider, step, rule !== null);
          taken.push(failed(name, note, lap(), { remedy, evidence: await gatherEvidence(stage) }));
        }
      },
    });
    return sandboxed ? taken : [...taken, notRun(`${provider} sandbox`, 'it needs a sandbox that has passed')];
  });
  return steps.every(({ status }) => status !== 'fail');
}

function remedyFor(provider: string, step: string, isMisread: boolean): string | null {
  if (step === 'sandbox') return 'Until that is mended, give it --permissions edits.';
  if (isMisread) return `To save its screen and try a new rule: drover drill ${provider}`;
  if (step !== 'ready') return null;
  return `If a version manager starts it, name the executable itself in the config file, as providers.${provider}.program.`;
}

async function swarm(rehearsal: Rehearsal, { sceneryFor, sandboxed }: Ground, provider: string): Promise<void> {
  const { signal, onProgress } = rehearsal;
  const show = (line: string): void => onProgress('swarm', line);
  await part(rehearsal, 'swarm', () => trySwarm({ provider, scenery: sceneryFor(provider), show, signal }, sandboxed));
}
