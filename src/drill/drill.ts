import { join } from 'node:path';
import type { Config } from '../system/config.ts';
import { findProgram } from '../system/environment.ts';
import { DroverError, messageOf } from '../system/errors.ts';
import { writeWhole } from '../system/files.ts';
import { requireTool } from '../system/tmux/install.ts';
import type { Frame } from '../system/tmux/panes.ts';
import { askVersion } from '../system/version.ts';
import { keywordScript } from '../testkit/model/keywords.ts';
import { STEPS, type Step } from './drill-steps.ts';
import { Misreading, SUBJECT, Subject } from './drill-subject.ts';
import { onStage, type Scenery, type Stage } from './stage.ts';

export interface DrillOptions {
  provider: string;
  scenery: Scenery;
  /** Take the `sandbox` step too. */
  sandbox?: boolean;
  /** Some programs take as long to tell their version as to start. */
  skipVersion?: boolean;
  /** Where the screens of failed steps go, if anywhere. */
  saveIn?: string;
  patienceMs?: number;
  onStart?(): void;
  /** The stage is as that step left it. */
  onStep(result: StepResult, stage: Stage): void | Promise<void>;
  /** Aborting clears everything away, and the drill throws. */
  signal: AbortSignal;
}

export interface StepResult {
  step: string;
  result: 'right' | 'wrong' | 'skipped';
  /** The state that drover read, and the rule that gave it. */
  state: string | null;
  rule: string | null;
  note: string;
  /** The saved screen of a step that went wrong. */
  screen: string | null;
}

export interface DrillReport {
  provider: string;
  version: string | null;
  testedVersion: string | null;
  passed: boolean;
  steps: StepResult[];
}

const PATIENCE_MS = 20_000;

/** What the user's config says of this provider, so that a changed rule or another executable is tried. */
export function settingsOf({ providers }: Config, name: string): { providers: object } {
  return { providers: name in providers ? { [name]: providers[name] } : {} };
}

/** Takes the installed program through every state, on the scripted model and in a throwaway home. */
export async function runDrill(options: DrillOptions): Promise<DrillReport> {
  const { provider: name, scenery, patienceMs = PATIENCE_MS, signal } = options;
  await requireTool('tmux');
  return onStage({ ...scenery, providers: [name], script: keywordScript, subscription: true }, async (stage) => {
    const { program, title, testedVersion } = stage.ctx.provider(name);
    if (!findProgram(program ?? '')) {
      throw new DroverError('notFound', `cannot run ${title}: "${program}" was not found.`, 'Install it first.');
    }
    options.onStart?.();
    const steps = await runSteps(new Subject(stage, name, patienceMs, signal), options);
    const version = testedVersion && !options.skipVersion ? (await askVersion(program ?? '', stage.env)).version : null;
    return { provider: name, version, testedVersion, passed: steps.every(({ result }) => result === 'right'), steps };
  });
}

async function runSteps(subject: Subject, options: DrillOptions): Promise<StepResult[]> {
  const results: StepResult[] = [];
  let obstacle: string | null = null;
  for (const [step, take] of Object.entries(STEPS)) {
    if (step === 'sandbox' && !options.sandbox) continue;
    const failed = results.at(-1)?.result === 'wrong' ? results.at(-1)?.step : null;
    if (failed === 'ready') obstacle = 'it never became ready';
    // A wrapper or a managed setting may have pointed it at a real model, which must get no more messages.
    else if (failed && subject.stage.model.requests.length === 0) obstacle = 'it never reached the scripted model';
    else if (failed) obstacle = await startOver(subject);
    const skipped = obstacle ?? (failed === 'kill' ? 'there was no relaunch to check' : null);
    const result: StepResult = skipped
      ? { step, result: 'skipped', state: null, rule: null, note: skipped, screen: null }
      : await runStep(subject, step, take, options);
    results.push(result);
    await options.onStep(result, subject.stage);
  }
  return results;
}

async function runStep(subject: Subject, step: string, take: Step, options: DrillOptions): Promise<StepResult> {
  try {
    const { read, note } = await take(subject);
    return { step, result: 'right', state: read.verdict.state, rule: read.verdict.rule, note, screen: null };
  } catch (error) {
    options.signal.throwIfAborted();
    const misread = error instanceof Misreading ? error : null;
    const frame = misread?.frame ?? (await subject.frame());
    const { saveIn } = options;
    const screen = frame && saveIn ? saveFixture(join(saveIn, subject.provider), step, frame, misread?.expected) : null;
    const { state = null, rule = null } = misread?.verdict ?? {};
    return { step, result: 'wrong', state, rule, note: messageOf(error), screen };
  }
}

/** A step that went wrong can leave anything on screen. Returns what stands in the way of the next, if anything. */
function startOver(subject: Subject): Promise<string | null> {
  return subject.drover('restart', SUBJECT, '--fresh').then(
    () => null,
    () => 'it could not be started again',
  );
}

/** In the form of test/fixtures/screens. `accept` is empty where the right state is not known. */
function saveFixture(folder: string, step: string, frame: Frame, expected: string | undefined): string {
  const { ansi, title, cursor, width: cols } = frame;
  const rows = ansi.replace(/\n$/, '').split('\n').length;
  const base = join(folder, `${expected ?? 'unknown'}--drill-${step}--${cols}x${rows}`);
  const seen = { cols, rows, title, cursorX: cursor.x, cursorY: cursor.y, cursorVisible: cursor.visible };
  writeWhole(`${base}.json`, `${JSON.stringify({ accept: expected ? [expected] : [], ...seen })}\n`);
  writeWhole(`${base}.ansi`, ansi);
  return `${base}.ansi`;
}
