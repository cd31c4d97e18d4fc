import type { Total, Usage } from '../../providers/usage.ts';
import type { Agent, Db } from '../../store/schema.ts';

/**
 * What a program's own total has beyond the requests that the ledger has for that time, such as compactions and titles.
 * Where the two cannot be matched it gives nothing, so that nothing counts twice.
 */
export async function remainderOf(db: Db, agent: Agent, { from, to, byModel }: Total): Promise<Usage[]> {
  // The total of an adopted agent has what it used before.
  if (from < agent.createdAt) return [];
  const known = await db
    .selectFrom('usage')
    .select(['model', 'input', 'cached', 'cacheWrites', 'output'])
    .where((row) => row.and([row('agent', '=', agent.name), row('at', '>=', from), row('at', '<=', to)]))
    .where('requests', '>', 0)
    .execute();
  const names = byModel.map(({ model }) => family(model));
  if (new Set(names).size < names.length || known.some(({ model }) => !names.includes(family(model)))) return [];
  return byModel.flatMap((total) => {
    const counted = known.filter(({ model }) => family(model) === family(total.model));
    const rest = (figure: 'input' | 'cached' | 'cacheWrites' | 'output'): number =>
      Math.max(
        0,
        counted.reduce((left, each) => left - each[figure], total[figure] ?? 0),
      );
    const [input, output] = [rest('input'), rest('output')];
    return input + output > 0
      ? { ...total, input, output, cached: rest('cached'), cacheWrites: rest('cacheWrites') }
      : [];
  });
}

/** A total has the name that was asked for, and a reply the name that the API gave. */
function family(model: string | null | undefined): string {
  return (model ?? '').replace(/-\d{8}|\[\w+\]/g, '');
}
