import { appendFileSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { STATE_FOLDER } from './paths.ts';

export interface Row {
  /** A `call` is a shell command from the model. A `note` is for the screen only, as are `error` and `cap`. */
  type: 'user' | 'assistant' | 'call' | 'result' | 'note' | 'error' | 'cap';
  text: string;
}

/** What the request that gave a row took, as the model reported it. */
export interface Used {
  model: string;
  input: number;
  cached: number;
  cacheWrites: number;
  output: number;
}

/** One conversation. Its file appears with the first row, so an unused id cannot be resumed. */
export class Transcript {
  readonly rows: Row[] = [];
  private readonly file: string;

  constructor(conversation: string, resume: boolean) {
    this.file = join(homedir(), STATE_FOLDER, `${conversation}.jsonl`);
    if (existsSync(this.file) !== resume) {
      throw new Error(resume ? `no conversation ${conversation}` : `conversation ${conversation} is already in use`);
    }
    mkdirSync(dirname(this.file), { recursive: true });
    if (!resume) return;
    for (const line of readFileSync(this.file, 'utf8').split('\n')) if (line) this.rows.push(JSON.parse(line));
    const last = this.rows.findLast((row) => row.type !== 'note');
    if (last?.type === 'call') this.add('result', 'The command was interrupted: the agent stopped.');
  }

  add(type: Row['type'], text: string, used?: Used): void {
    appendFileSync(this.file, `${JSON.stringify({ at: new Date().toISOString(), used, type, text })}\n`);
    this.rows.push({ type, text });
  }
}
