import { oneLine } from '../../../../system/text.ts';
import { section } from './items.ts';

// Reads the objects of a JSON plan, whose keys are spelled in many ways and which may hold anything.

export type Fields = Record<string, unknown>;

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** `acceptance_criteria` and `acceptanceCriteria` are both "acceptance criteria". */
export function wordsOf(key: string): string {
  return key
    .replace(/(?<=[a-z])(?=[A-Z])|[_-]+/g, ' ')
    .trim()
    .toLowerCase();
}

/** The values, other than null, of the keys whose words match. */
export function valuesOf(fields: Fields, keys: RegExp): unknown[] {
  return Object.entries(fields).flatMap(([key, value]) => (value !== null && keys.test(wordsOf(key)) ? [value] : []));
}

/** Any value as text for a worker: lists as bullets, and objects as "key: value". */
export function textOf(value: unknown): string {
  const indented = (text: string): string => text.replaceAll('\n', '\n  ');
  if (Array.isArray(value))
    return value
      .flatMap((each) => textOf(each) || [])
      .map((text) => `- ${indented(text)}`)
      .join('\n');
  if (!isFields(value)) return String(value ?? '').trim();
  const lines = inOrder(value).flatMap(([key, each]) => {
    const text = textOf(each);
    return text ? indented(`${key}:${typeof each === 'object' ? '\n' : ' '}${text}`) : [];
  });
  return lines.join('\n');
}

/** All the fields but those that match `except`, each under its name, so that nothing the author wrote is lost. */
export function sectionsOf(fields: Fields, except: readonly RegExp[]): (string | false)[] {
  return inOrder(fields).map(([key, value]) => {
    const [words, text] = [wordsOf(key), textOf(value)];
    const title = words.replace(/^./, (letter) => letter.toUpperCase());
    if (except.some((keys) => keys.test(words)) || text === '') return false;
    return typeof value === 'object' || text.includes('\n') ? section(title, text) : `${title}: ${text}`;
  });
}

/** By key, since the order of keys means nothing in JSON. */
export function inOrder(fields: Fields): [string, unknown][] {
  return Object.entries(fields).sort(([a], [b]) => a.localeCompare(b, 'en', { numeric: true }));
}

/** One word, as the commands take it. */
export function idOf(value: unknown): string {
  return oneLine(textOf(isFields(value) ? (value.id ?? value) : value))
    .replace(/^#/, '')
    .replace(/[\s,]+/g, '-');
}

/** The ids in a list, or in a text that separates them with commas. */
export function idsOf(value: unknown): string[] {
  const list = Array.isArray(value) ? value : typeof value === 'string' ? value.split(/[,;]/) : [value];
  return list.map(idOf).filter((id) => !/^(|none|n\/a|-|false)$/i.test(id));
}
