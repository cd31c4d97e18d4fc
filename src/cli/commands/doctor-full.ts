import { runChecks, usableConfig } from '../../setup/doctor.ts';
import { describeMachine, fitToSend } from '../../setup/rehearsal/bug-report.ts';
import { programsToTry, rehearse } from '../../setup/rehearsal/rehearse.ts';
import type { Step } from '../../setup/rehearsal/step.ts';
import { EXIT } from '../../system/errors.ts';
import { interruption } from '../interruption.ts';
import { type JsonOption, print, report } from '../output.ts';
import { withProgress } from '../progress.ts';
import { checkTable, conclusion, machineLine, stepRows } from './doctor-text.ts';

/** The ordinary checks, and then the rehearsal, as one report that can be sent as it is. */
export async function fullDoctor(options: JsonOption & { notify?: boolean; provider?: string[] }): Promise<void> {
  const began = performance.now();
  const show = options.json ? (): void => {} : print;
  const config = usableConfig();
  const programs = programsToTry(config, options.provider);
  const machine = describeMachine();
  show(`${machineLine(machine)}\n`);
  const checks = (await runChecks(options)).map(fitToSend);
  show(`${checkTable(checks)}\n\nRehearsing a night in a throwaway home, on a scripted model. No tokens are spent.\n`);

  const steps: Step[] = [];
  const running = new Map<string, string>();
  const rehearsing = rehearse({
    ...{ config, programs, checks, signal: interruption('the rehearsal') },
    onSteps(found) {
      const fit = found.map(fitToSend);
      steps.push(...fit);
      show(stepRows(fit));
    },
    onProgress(part, doing) {
      if (doing === null) running.delete(part);
      else running.set(part, doing && ` (${doing})`);
    },
  });
  await withProgress(async () => [...running].map((pair) => pair.join('')).join(', '), rehearsing);

  const ok = [...checks, ...steps].every(({ status }) => status !== 'fail');
  const complete = steps.every(({ status }) => status !== 'skip');
  const seconds = Math.round((performance.now() - began) / 1000);
  report(options, { ok, complete, seconds, machine, checks, steps }, conclusion(checks, steps, seconds));
  if (!ok) process.exitCode = EXIT.failed;
}
