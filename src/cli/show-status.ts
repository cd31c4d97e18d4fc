import { readHerd, readHerdWithUnfinished } from '../reports/herd.ts';
import type { OpenDialog } from '../reports/live.ts';
import { type AgentStatus, type Reader, readStatus } from '../reports/status.ts';
import { herdLine, herdTable } from '../reports/tables.ts';
import { closeStore, commandReader } from './context.ts';
import { type JsonOption, print, printStyled, report } from './output.ts';

export interface StatusOptions extends JsonOption {
  line?: boolean;
}

/** What `drover status` does once its arguments have been read. With `name`, it shows only that agent. */
export async function showStatus(name: string | undefined, options: StatusOptions): Promise<void> {
  await printStatus(name, options).finally(closeStore);
}

async function printStatus(name: string | undefined, options: StatusOptions): Promise<void> {
  const reader = await commandReader();
  if (options.json) {
    const status = await readStatus(reader, name);
    const dialog = name && (await dialogOf(reader, status.agents));
    return report(options, dialog ? { ...status, agents: [{ ...status.agents[0], dialog }] } : status, '');
  }
  const herd = await (name === undefined ? readHerdWithUnfinished(reader) : readHerd(reader, name));
  if (options.line) return print(herdLine(herd));
  printStyled((terminal) => herdTable(herd, terminal, Date.now()));
  const dialog = name && (await dialogOf(reader, herd.agents));
  if (dialog) print(['', `${name} asks:`, ...(await import('./dialog-text.ts')).dialogLines(dialog)].join('\n'));
}

/** The table has room for one line of a dialog. Asked about one agent, `status` shows all of it. */
async function dialogOf(reader: Reader, [agent]: readonly AgentStatus[]): Promise<OpenDialog | null> {
  if (agent?.state !== 'blocked') return null;
  const { readDialog } = await import('../reports/live.ts');
  const ctx = 'context' in reader ? await reader.context() : reader;
  // A command can hold a secret, and only a person can answer.
  return ctx.caller ? null : readDialog(ctx, agent.name);
}
