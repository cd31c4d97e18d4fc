import { join, resolve } from 'node:path';
import { type DrillReport, runDrill, type StepResult, settingsOf } from '../../drill/drill.ts';
import { stageParent } from '../../drill/stage.ts';
import { loadConfig } from '../../system/config.ts';
import { EXIT } from '../../system/errors.ts';
import { homeDir } from '../../system/home.ts';
import { shellQuote } from '../../system/shell.ts';
import type { Command } from '../define.ts';
import { interruption } from '../interruption.ts';
import { durationOption } from '../options.ts';
import { type JsonOption, notice, print, report } from '../output.ts';

type Options = JsonOption & { save?: string; patience?: number };

export function define(command: Command): void {
  command
    .argument('<provider>', 'claude, codex, copilot, grok, gemini or opencode')
    .option('--save <folder>', "where misread screens go (default: drill/ in drover's home)")
    .addOption(durationOption('--patience', 'how long a screen may take to be read rightly (default: 20s)'))
    .jsonOption()
    .action(drill);
  command.example('drover drill codex');
}

async function drill(provider: string, options: Options): Promise<void> {
  const result = await runDrill({
    provider,
    scenery: { config: settingsOf(loadConfig(), provider), parent: stageParent() },
    saveIn: resolve(options.save ?? join(homeDir(), 'drill')),
    patienceMs: options.patience,
    signal: interruption('the drill'),
    onStart() {
      notice(`Running ${provider} on a scripted model in a throwaway home. No account is used.`);
      if (!options.json) print(row('STEP', 'RESULT', 'READ AS', 'RULE', 'NOTE'));
    },
    onStep({ step, result, state, rule, note }: StepResult) {
      if (!options.json) print(row(step, result, state ?? '-', rule ?? '-', note.replaceAll('\n', '\n  ')));
    },
  });
  report(options, result, summary(result));
  if (!result.passed) process.exitCode = EXIT.failed;
}

/** Rows are printed as they come, so the widths are fixed. */
function row(...cells: string[]): string {
  return cells.map((cell, at) => cell.padEnd([7, 7, 8, 18][at] ?? 0)).join('  ');
}

function summary({ provider, version, testedVersion, steps }: DrillReport): string {
  const right = steps.filter(({ result }) => result === 'right').length;
  const tested = testedVersion && testedVersion !== version ? ` (drover was tested with ${testedVersion})` : '';
  const screens = steps.flatMap(({ screen }) => screen ?? []);
  return [
    `\n${right} of ${steps.length} steps were right on ${[provider, version].filter(Boolean).join(' ')}${tested}.`,
    ...(screens.length > 0 ? ['The screens were saved. See how each is read, or send it with a bug report:'] : []),
    ...screens.map((screen) => `  drover explain --provider ${provider} --screen ${shellQuote(screen)}`),
  ].join('\n');
}
