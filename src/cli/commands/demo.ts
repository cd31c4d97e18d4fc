import { runDemo } from '../../drill/demo/demo.ts';
import { PLAN } from '../../drill/demo/project.ts';
import { EXIT } from '../../system/errors.ts';
import type { Command } from '../define.ts';
import { interruption } from '../interruption.ts';
import { type JsonOption, notice, print, report } from '../output.ts';

type Options = JsonOption & { provider: string; web?: boolean };

export function define(command: Command): void {
  command
    .option('--provider <name>', 'run this installed program on the scripted model', 'scripted')
    .option('--web', 'go at a pace that can be watched on the dashboard, and stay until Ctrl-C')
    .jsonOption()
    .action(demo);
  command.example('drover demo', 'drover demo --web', 'drover demo --provider claude');
}

async function demo(options: Options): Promise<void> {
  const show = options.json ? notice : print;
  const signal = interruption('the demo');
  show(introduction(options.provider));
  const result = await runDemo({ provider: options.provider, web: options.web, show, signal });
  const ending = 'The repository, the tmux server and the watchdog of this demo are gone.';
  report(options, result.report, `\nWhat they built:\n\n${result.trial}\n\n${result.markdown}\n${ending}`);
  if (!result.report.ok) process.exitCode = EXIT.failed;
}

function introduction(provider: string): string {
  const agents =
    provider === 'scripted'
      ? 'The agents are a small scripted program that ships with drover, not a real model.'
      : `The agents are your own ${provider}, on a scripted model: no account is used, and no tokens.`;
  return `A leader and three workers carry out this plan, in a temporary repository and a private tmux server.
${agents} The rest is drover as it runs for real.

${PLAN.replace(/^(?=.)/gm, '    ')}`;
}
