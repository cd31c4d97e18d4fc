import type { Usage } from '../provider.ts';
import { fileAt } from './files.ts';
import { numberAt, parseJson } from './json.ts';
import { linesFromEnd } from './lines.ts';

/** A reply can be written several times. Of the rows with one `id`, only the last counts. */
type ReadRow = (row: unknown) => (Usage & { id: string | undefined }) | null;

/** The usage in transcripts of JSON lines. `read` is given only the rows that mention tokens. */
export async function usageIn(paths: readonly (string | null)[], read: ReadRow): Promise<Usage[]> {
  const usage: Usage[][] = [];
  for (const path of paths) {
    const file = path && fileAt(path);
    if (!path || !file) continue;
    const found = new Map<string | number, Usage>();
    for await (const { bytes, offset } of linesFromEnd(path, 0, file.size)) {
      const row = bytes.includes('okens"') ? read(parseJson(bytes.toString())) : null;
      if (!row) continue;
      const { id = offset, ...tokens } = row;
      if (!found.has(id)) found.set(id, tokens);
    }
    usage.push([...found.values()].reverse());
  }
  return usage.flat();
}

/** The sum of the numbers at these paths; one that is missing counts as 0. */
export function sumAt(value: unknown, ...paths: string[]): number {
  return paths.reduce((sum, path) => sum + (numberAt(value, path) ?? 0), 0);
}
