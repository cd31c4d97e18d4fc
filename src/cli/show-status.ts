import { readHerd } from '../reports/herd.ts';
import { readStatus } from '../reports/status.ts';
import { herdLine, herdTable } from '../reports/tables.ts';
import { type JsonOption, print, report } from './output.ts';
import { withReader } from './reader.ts';
import { printStyled } from './styled.ts';

export interface StatusOptions extends JsonOption {
  line?: boolean;
}

/** It prints last, so a failure has printed nothing. */
export async function showStatus(name: string | undefined, options: StatusOptions): Promise<void> {
  if (options.json) return report(options, await withReader((reader) => readStatus(reader, name)), '');
  const herd = await withReader((reader) => readHerd(reader, name));
  if (options.line) print(herdLine(herd));
  else printStyled((terminal) => herdTable(herd, terminal, Date.now()));
}
