import { findNodeAtLocation, type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import { DroverError, orNull } from './errors.ts';

export type JsonPath = (string | number)[];

export interface UserJson {
  value: unknown;
  /** The line on which the value at that path starts. */
  lineOf(path: JsonPath): number;
}

/** Parses JSON that a person or a tool wrote. An error names the line, as `JSON.parse` does not. */
export function parseUserJson(text: string, name: string): UserJson {
  const starts = [0, ...[...text.matchAll(/\n/g)].map(({ index }) => index + 1)];
  const lineAt = (offset: number): number => starts.findLastIndex((start) => start <= offset) + 1;
  const refuse = (offset: number, why: string): DroverError =>
    new DroverError('usage', `${name}, line ${lineAt(offset)}: ${why}`);
  const errors: ParseError[] = [];
  const tree = orNull(() => parseTree(text, errors, { disallowComments: true }));
  const [fault] = errors;
  if (fault) throw refuse(fault.offset, `this is not valid JSON: ${causeOf(text, fault)}.`);
  if (!tree) throw refuse(0, 'this JSON is nested too deeply.');
  const lost = overwritten(tree);
  if (lost) throw refuse(lost.offset, `the key "${lost.value}" comes again further down, which would hide this one.`);
  return { value: JSON.parse(text), lineOf: (path) => lineAt(findNodeAtLocation(tree, path)?.offset ?? 0) };
}

function causeOf(text: string, { offset, error }: ParseError): string {
  const rest = text.slice(offset);
  if (rest.trim() === '') return 'it ends too soon';
  if (/^[\]}]/.test(rest) && text.slice(0, offset).trimEnd().endsWith(',')) return 'a comma comes before this bracket';
  if (/^(<{7}|={7}|>{7})/.test(rest)) return "here are git's conflict markers";
  if (rest.startsWith('```')) return 'here is a Markdown fence. Delete its lines';
  if (/^\/[/*]/.test(rest)) return 'it has a comment';
  const words = printParseErrorCode(error).replace(/\B[A-Z]/g, ' $&');
  return `${words.toLowerCase()}, at ${JSON.stringify(rest.split('\n', 1)[0]?.slice(0, 30))}`;
}

/** The first key whose list or object a later key of the same name replaces. */
function overwritten(tree: Node): Node | undefined {
  const nodes = [tree];
  for (const { type, children = [] } of nodes) {
    const keys = new Map<string, Node>();
    for (const child of children) {
      nodes.push(child);
      const [key, value] = type === 'object' ? (child.children ?? []) : [];
      if (keys.has(key?.value)) return keys.get(key?.value);
      if (key && value?.children?.length) keys.set(key.value, key);
    }
  }
  return undefined;
}
