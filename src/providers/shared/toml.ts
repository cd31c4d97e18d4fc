import { parseJson } from './json.ts';

export type Toml = string | number | boolean | readonly Toml[] | { [key: string]: Toml };

/** A value in TOML's inline form. A JSON string is a TOML string, but for DEL and lone surrogates. */
export function inlineToml(value: Toml): string {
  if (Array.isArray(value)) return `[${value.map(inlineToml).join(',')}]`;
  if (typeof value === 'object') {
    const pairs = Object.entries(value).map(([key, item]) => `${inlineToml(key)}=${inlineToml(item)}`);
    return `{${pairs.join(',')}}`;
  }
  if (typeof value !== 'string') return String(value);
  return JSON.stringify(value.replace(/\p{Surrogate}/gu, '\ufffd')).replaceAll('\x7f', '\\u007f');
}

const NEXT_TABLE = /^[ \t]*(?=\[)/m;
const KEY = String.raw`("(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[\w-]+)`;

/** The tables `[parent.NAME]`, with their strings and booleans. It reads what programs write, which is not all of TOML. */
export function tablesIn(text: string, parent: string): Map<string, Record<string, string | boolean>> {
  const header = new RegExp(String.raw`^\[${parent.replaceAll('.', '\\.')}\.${KEY}\]`);
  const pair = new RegExp(String.raw`^[ \t]*(\w+)[ \t]*=[ \t]*${KEY}`, 'gm');
  const tables = text.split(NEXT_TABLE).flatMap((table) => {
    const name = header.exec(table)?.[1];
    const pairs = [...table.matchAll(pair)].map(([, key, value = '']) => [key, BOOLEANS.get(value) ?? unquoted(value)]);
    return name === undefined ? [] : [[unquoted(name), Object.fromEntries(pairs)] as const];
  });
  return new Map(tables);
}

const BOOLEANS = new Map([
  ['true', true],
  ['false', false],
]);

/** The text that defines each of `mcp_servers`, whether in tables, dotted keys or the keys of that table. */
export function mcpServersIn(text: string): Map<string, string> {
  const servers = new Map<string, string>();
  for (const table of text.split(NEXT_TABLE)) {
    const pattern = table.startsWith('[mcp_servers]')
      ? String.raw`^${KEY}[ \t]*[.=].*`
      : String.raw`^\[?mcp_servers\.${KEY}${table.startsWith('[') ? '[^]*' : '.*'}`;
    for (const [definition, key = ''] of table.matchAll(new RegExp(pattern, 'gm')))
      servers.set(unquoted(key), `${servers.get(unquoted(key)) ?? ''}${definition}\n`);
  }
  return servers;
}

function unquoted(word: string): string {
  return word.startsWith('"') ? String(parseJson(word) ?? word) : word.replace(/^'|'$/g, '');
}
