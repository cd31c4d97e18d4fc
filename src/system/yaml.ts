import { isNode, LineCounter, parseDocument } from 'yaml';
import type { z } from 'zod';
import { DroverError, messageOf } from './errors.ts';
import { readUserFile } from './files.ts';

/** Reads a YAML file that a person wrote. An error names the line and the key. */
export function readYaml<Schema extends z.ZodType>(path: string, what: string, schema: Schema): z.output<Schema> {
  const lines = new LineCounter();
  const document = parseDocument(readUserFile(path, what), { lineCounter: lines, prettyErrors: false, merge: true });
  const refuse = (offset: number | undefined, why: string): DroverError => {
    const line = offset === undefined ? '' : `, line ${lines.linePos(offset).line}`;
    return new DroverError('usage', `${path}${line}: ${why}`);
  };
  const [fault] = document.errors;
  if (fault) throw refuse(fault.pos[0], fault.message);

  let value: unknown;
  try {
    value = document.toJS();
  } catch (error) {
    throw refuse(undefined, messageOf(error));
  }
  const result = schema.safeParse(value ?? {});
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const keys = [...(issue?.path ?? []), ...(issue?.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [])];
  const node = document.getIn(keys, true);
  const why = issue?.code === 'unrecognized_keys' ? 'there is no such setting' : issue?.message;
  throw refuse(isNode(node) ? node.range?.[0] : undefined, `${keys.join('.') || `the ${what}`}: ${why}`);
}
