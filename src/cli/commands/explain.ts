import { findProvider, loadProviders } from '../../providers/registry.ts';
import { type Explanation, explainAgent, explainScreen } from '../../reports/explain.ts';
import { loadConfig } from '../../system/config.ts';
import { DroverError } from '../../system/errors.ts';
import { oneLine } from '../../system/text.ts';
import { withContext } from '../context.ts';
import type { Command } from '../define.ts';
import { columns, type JsonOption, report } from '../output.ts';

interface Options extends JsonOption {
  screen?: string;
  provider?: string;
  title?: string;
  at?: string;
}

export function define(command: Command): void {
  command
    .argument('[name]', 'the agent')
    .option('--screen <file>', 'read a saved `tmux capture-pane -p -e` instead')
    .option('--provider <name>', 'the program that drew that screen')
    .option('--title <text>', "that pane's title")
    .option('--at <time>', 'when that screen was seen, in ISO 8601 (default: now)')
    .jsonOption()
    .action(async (name: string | undefined, options: Options) => {
      const explanation = await explain(name, options);
      report(options, explanation, render(explanation));
    });
  command.example('drover explain api', 'drover explain --screen saved.ansi --provider codex');
}

async function explain(name: string | undefined, { screen, provider, title, at }: Options): Promise<Explanation> {
  if (name !== undefined && (screen ?? provider ?? title ?? at) === undefined)
    return withContext((ctx) => explainAgent(ctx, name));
  if (name === undefined && screen !== undefined && provider !== undefined)
    return explainScreen(findProvider(loadProviders(loadConfig().providers), provider), screen, title, at);
  throw new DroverError(
    'usage',
    "give an agent's name, or else --screen and --provider.",
    'See: drover explain --help',
  );
}

function render({ state, rule, reason, resetsAt, errorKind, background, screen, records, next }: Explanation): string {
  const { dialog, composer } = screen ?? {};
  const recorded = Object.entries(records).flatMap(([key, value]) => (value ? `${key} ${value}` : []));
  const facts = {
    state,
    rule,
    reason: reason !== dialog?.text && reason !== screen?.evidence && reason,
    resets: resetsAt,
    error: errorKind,
    background: background && 'a shell or subagent is running',
    screen: screen && screen.rule !== rule && `${screen.state}, by the rule ${screen.rule}`,
    evidence: screen?.evidence,
    composer: screen && (composer === null ? 'none that takes keys' : composer || 'empty'),
    dialog: dialog && `(${dialog.kind}) ${dialog.text}`,
    choices: dialog?.choices.map(({ label, selected }) => (selected ? `[${label}]` : label)).join(' | '),
    records: recorded.join(', '),
    next:
      next === null
        ? 'nothing'
        : next && `${next.at ? `if nothing changes, at ${next.at}` : 'now'}, ${next.steps.join('; ')}`,
  };
  return columns(Object.entries(facts).flatMap(([key, value]) => (value ? [[`${key}:`, oneLine(value, 400)]] : [])));
}
