// Programs change their formats between versions, so their JSON is read field by field and any field may be missing.

export type JsonObject = Record<string, unknown>;

/** Undefined when the text is not JSON, as a half-written file is not. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function formatJson(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The value at a dotted path, such as `message.content`. */
export function valueAt(value: unknown, path: string): unknown {
  return path.split('.').reduce((parent, key) => (isObject(parent) ? parent[key] : undefined), value);
}

export function textAt(value: unknown, path: string): string | undefined {
  const found = valueAt(value, path);
  return typeof found === 'string' ? found : undefined;
}

export function numberAt(value: unknown, path: string): number | undefined {
  const found = valueAt(value, path);
  return typeof found === 'number' ? found : undefined;
}

/** Empty when it is missing. */
export function objectAt(value: unknown, path: string): JsonObject {
  const found = valueAt(value, path);
  return isObject(found) ? found : {};
}

/** The strings of a list. */
export function textsAt(value: unknown, path: string): string[] {
  return listAt(value, path).filter((item) => typeof item === 'string');
}

/** An ISO time, in epoch milliseconds; 0 when there is none. */
export function timeAt(value: unknown, path: string): number {
  return Date.parse(textAt(value, path) ?? '') || 0;
}

/** The words of a message, whose content is a string or a list of parts. */
export function contentAt(value: unknown, path: string): string {
  const content = valueAt(value, path);
  if (!Array.isArray(content)) return typeof content === 'string' ? content : '';
  return content.flatMap((part) => textAt(part, 'text') ?? []).join('\n');
}

/** Objects are merged and lists joined; anywhere else `over` wins. */
export function mergeJson(base: unknown, over: unknown): unknown {
  if (Array.isArray(base) && Array.isArray(over)) return [...base, ...over];
  if (!isObject(base) || !isObject(over)) return over ?? base;
  return Object.fromEntries(Object.keys({ ...base, ...over }).map((key) => [key, mergeJson(base[key], over[key])]));
}

/** JSON in which comments and trailing commas are allowed, as in the settings of most programs. */
export function parseLooseJson(text: string): unknown {
  const without = (pattern: RegExp, from: string): string => from.replace(pattern, (_, quoted = '') => quoted);
  const bare = without(/("(?:[^"\\\n]|\\.)*"?)|\/\/.*|\/\*[\s\S]*?(?:\*\/|$)|^\ufeff/g, text);
  return parseJson(without(/("(?:[^"\\\n]|\\.)*"?)|,(?=\s*[}\]])/g, bare));
}

/** The items of a list; none when it is missing. */
export function listAt(value: unknown, path: string): unknown[] {
  const found = valueAt(value, path);
  return Array.isArray(found) ? found : [];
}
