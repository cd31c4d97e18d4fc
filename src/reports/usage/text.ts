import { costCell, countCell, describeGaps, type ShownSpend } from '../../agents/usage/shown.ts';
import type { SpendKey } from '../../store/usage.ts';
import { formatAmount } from '../../system/amounts.ts';
import { listSome, oneLine, present } from '../../system/text.ts';
import { clockTime } from '../activity.ts';
import { quotaLines } from '../tables.ts';
import { clipName, columnWidths, padTo, type Terminal, wrap } from '../terminal.ts';
import type { BudgetLine, UsageLine, UsageReport } from './read.ts';

const DETAILS = ['requests', 'input', 'cached', 'output'] as const;

/** Where the details would leave a name less room than this, they are left out. */
const NAME_WIDTH = 24;

export function usageAsText(report: UsageReport, terminal: Terminal, now: number): string {
  const { agent, team, since, total } = report;
  const { paint, width } = terminal;
  const scope = present([agent && `of ${agent}`, team && `of team ${team}`, since && `since ${clockTime(since, now)}`]);
  const prose = (text: string): string[] => wrap(oneLine(text), width);
  const blocks = total
    ? [
        [...(scope.length > 0 ? prose(`Usage ${scope.join(' ')}`) : []), ...table(report, total, terminal)],
        notes(report, total)
          .flatMap(prose)
          .map((line) => paint('dim', line)),
      ]
    : [prose(`${['No usage', ...scope].join(' ')} is recorded.`)];
  blocks.push(report.budgets.map(describeBudget).flatMap(prose), quotaLines(report.quotas, terminal, now));
  return blocks.flatMap((lines) => lines.join('\n') || []).join('\n\n');
}

function describeBudget({ agent, team, allowed, used, partial }: BudgetLine): string {
  const spent = used ? `${partial ? 'at least ' : ''}${formatAmount(used).replace(' tokens', '')}` : 'an unknown part';
  return `Budget of ${agent ?? `team ${team}`}: ${spent} of ${formatAmount(allowed)} spent`;
}

function table(report: UsageReport, total: ShownSpend, { paint, width }: Terminal): string[] {
  const named = report.rows.map((row): [string, ShownSpend] => [oneLine(nameOf(row, report)), row]);
  if (named.length > 1) named.push(['Total', total]);
  const layOut = (details: readonly (typeof DETAILS)[number][]): string[][] => [
    [report.by, ...details, 'tokens', 'cost'].map((title) => title.toUpperCase()),
    ...named.map(([name, spend]) => [
      name,
      ...details.map((count) => countCell(spend, count)),
      countCell(spend),
      costCell(spend),
    ]),
  ];
  const longest = named.reduce((most, [name]) => Math.max(most, name.length), 0);
  const [room = 0] = columnWidths(layOut(DETAILS), width);
  const rows = layOut(room >= Math.min(longest, NAME_WIDTH) && width >= 60 ? DETAILS : []);
  const [first = 0, ...widths] = columnWidths(rows, width);
  return rows.map(([name = '', ...cells], index) => {
    const figures = cells.map((cell, column) => padTo(cell, widths[column] ?? 0, 'right'));
    const line = [padTo(clipName(name, first), first), ...figures].join('  ');
    return index === 0 ? paint('dim', line) : index > report.rows.length ? paint('bold', line) : line;
  });
}

const NONE: Partial<Record<SpendKey, string>> = { team: '(no team)', task: '(no task)', model: '(unknown)' };

function nameOf({ key, team, earlier }: UsageLine, report: UsageReport): string {
  if (key === null) return NONE[report.by] ?? '';
  if (earlier) return `${key} (earlier)`;
  return team !== null && report.team === null ? `${team} · ${key}` : key;
}

function notes({ unpricedModels }: UsageReport, total: ShownSpend): string[] {
  const gaps = describeGaps(total);
  const models = listSome(
    unpricedModels.map((model) => model ?? 'a model that was not named'),
    5,
  );
  const remedy = unpricedModels.some((model) => model !== null) ? ' Give one under "prices" in the config.' : '';
  return present([
    gaps && `${total.partial ? '+ marks a partial figure' : 'Unknown'}: ${gaps}.`,
    models && `No price is known for ${models}.${remedy}`,
    total.cost !== null && 'Costs are estimates at prices per token. A subscription is not billed so.',
  ]);
}
