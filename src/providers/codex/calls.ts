import { basename } from 'node:path';
import { type Call, callOf } from '../calls.ts';
import { parseJson, textAt } from '../shared/json.ts';

/** A JavaScript string with nothing computed in it. */
const LITERAL = /"(?:[^"\\\n]|\\[\s\S])*"|'(?:[^'\\\n]|\\[\s\S])*'|`(?:[^`\\$]|\\[\s\S]|\$(?!\{))*`/.source;
const COMMAND = new RegExp(`(?<=\\bcmd["']?\\s*:\\s*)(?:${LITERAL})(?=\\s*[,}])`, 'g');
const ESCAPE = /\\(?:u\{(\w+)\}|u(\w{4})|x(\w\w)|([\s\S]))/g;
const ESCAPES: Record<string, string> = { n: '\n', t: '\t', r: '\r', b: '\b', f: '\f', v: '\v', 0: '\0', '\n': '' };

/**
 * The calls in one of a rollout's items. Newer models write a script that calls the tools. A command in it is known
 * only where it is one string, and the script is shown with it, since a script could compute another that starts alike.
 */
export function callsIn(item: unknown): Call[] {
  const [id = '', tool = '', code] = ['call_id', 'name', 'input'].map((key) => textAt(item, key));
  if (code === undefined) return [callOf(id, tool, parseJson(textAt(item, 'arguments') ?? ''))];
  const commands = [...code.matchAll(COMMAND)].map(({ 0: literal, index }) => ({
    id,
    command: unquoted(literal),
    body: code.split('exec_command').length === 2 ? undefined : code,
    details: `From this script:\n${code.slice(0, index)}<the command above>${code.slice(index + literal.length)}`,
  }));
  const file = /\*\*\* (?:Add|Update|Delete) File: ([^\n\\]+)/.exec(code)?.[1];
  const readable = code.replace(new RegExp(LITERAL, 'g'), (each) =>
    each.includes('*** Begin Patch') ? `\n${unquoted(each)}\n` : each,
  );
  return [...commands, { id, subject: file && basename(file), body: code, details: `${tool}\n${readable}` }];
}

function unquoted(literal: string): string {
  return literal.slice(1, -1).replace(ESCAPE, (whole, ...[long, unit, byte, other]: (string | undefined)[]) => {
    if (other !== undefined) return ESCAPES[other] ?? other;
    const point = Number.parseInt(long ?? unit ?? byte ?? '', 16);
    return point <= 0x10ffff ? String.fromCodePoint(point) : whole;
  });
}
