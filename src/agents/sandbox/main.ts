import { readFileSync } from 'node:fs';
import { runInSandbox } from './parent.ts';

/** The parent process of a sandbox, given the file that holds its plan. It ends as the program did. */
export async function runPlan(path: string): Promise<never> {
  const ending = await runInSandbox(JSON.parse(readFileSync(path, 'utf8')));
  if (typeof ending === 'string') process.removeAllListeners(ending).kill(process.pid, ending);
  return process.exit(typeof ending === 'number' ? ending : 1);
}
