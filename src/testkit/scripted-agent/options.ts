import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';

export interface Options {
  modelUrl: string;
  model: string;
  conversation: string;
  resume: boolean;
  role: string;
  prompt: string | null;
  /** Ask before each shell command that holds this text; null for none. */
  askAbout: string | null;
  /** A shell command to wait for before each request. What it prints goes to the model. */
  beforeRequest: string | null;
  /** Ask before working in a folder that is not yet trusted. */
  askTrust: boolean;
  /** A fault for tests: the first Enter after each paste is lost. */
  dropEnter: boolean;
  /** A fault for tests: only SIGKILL ends the program. */
  ignoreSignals: boolean;
}

export function readOptions(): Options {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      session: { type: 'string' },
      resume: { type: 'string' },
      'role-file': { type: 'string' },
      model: { type: 'string', default: 'scripted' },
      ask: { type: 'boolean', default: false },
      'ask-about': { type: 'string' },
      'before-request': { type: 'string' },
      'ask-trust': { type: 'boolean', default: false },
      'drop-enter': { type: 'boolean', default: false },
      'ignore-signals': { type: 'boolean', default: false },
    },
  });
  const modelUrl = process.env.SCRIPTED_MODEL_URL;
  const conversation = values.resume ?? values.session ?? randomUUID();
  if (!modelUrl) throw new Error('SCRIPTED_MODEL_URL is not set');
  if (values.session && values.resume) throw new Error('give --session or --resume, not both');
  if (!/^[\w-]+$/.test(conversation)) throw new Error(`"${conversation}" is not a conversation id`);
  if (positionals.length > 1) throw new Error(`expected one prompt, got ${positionals.length} arguments`);
  return {
    modelUrl,
    model: values.model,
    conversation,
    resume: values.resume !== undefined,
    role: values['role-file'] ? readFileSync(values['role-file'], 'utf8') : '',
    prompt: positionals[0] ?? null,
    askAbout: values.ask ? '' : (values['ask-about'] ?? null),
    beforeRequest: values['before-request'] ?? null,
    askTrust: values['ask-trust'],
    dropEnter: values['drop-enter'],
    ignoreSignals: values['ignore-signals'],
  };
}
