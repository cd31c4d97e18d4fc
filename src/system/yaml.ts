import { isNode, LineCounter, parseDocument } from 'yaml';
import type { z } from 'zod';
import { DroverError, messageOf } from './errors.ts';
import { readUserFile } from './files.ts';

/** What copying from a web page or a chat leaves behind. The parser's own words for these name neither. */
const PASTE_FAULTS = [
  [/^```/m, 'this Markdown fence is not YAML. Delete its lines.'],
  [/(?<=^[ \w-]*:?)\u00a0/m, 'there is a no-break space here. Type a plain one in its place.'],
] as const;

/** Reads a YAML file that a person wrote. An error names the line and the key. */
export function readYaml<Schema extends z.ZodType>(path: string, what: string, schema: Schema): z.output<Schema> {
  const lines = new LineCounter();
  const text = readUserFile(path, what);
  const document = parseDocument(text, { lineCounter: lines, prettyErrors: false, merge: true });
  const refuse = (offset: number | undefined, why: string): DroverError => {
    const line = offset === undefined ? '' : `, line ${lines.linePos(offset).line}`;
    return new DroverError('usage', `${path}${line}: ${why}`);
  };
  const [fault] = document.errors;
  if (fault) {
    const [pasted, why] = PASTE_FAULTS.find(([pattern]) => pattern.test(text)) ?? [];
    throw refuse(pasted ? text.search(pasted) : fault.pos[0], why ?? fault.message);
  }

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
  const message = issue?.message.replace(/^Invalid input: expected \w+, received null$/, 'it has no value');
  const why = issue?.code === 'unrecognized_keys' ? 'there is no such setting' : message;
  throw refuse(isNode(node) ? node.range?.[0] : undefined, `${keys.join('.') || `the ${what}`}: ${why}`);
}
