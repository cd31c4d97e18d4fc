type Toml = string | number | boolean | readonly Toml[] | { [key: string]: Toml };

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
