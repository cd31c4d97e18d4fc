import { stripVTControlCharacters } from 'node:util';
import { DroverError, describeError, EXIT } from './errors.ts';

/** Text that is safe to print or paste: no escapes, control characters or direction overrides but newline and tab. */
export function plainText(text: string): string {
  return stripVTControlCharacters(text.replace(/\r\n?|[\u2028\u2029]/g, '\n')).replace(
    /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu,
    '',
  );
}

/** Plain text on one line, cut to `max` characters. */
export function oneLine(text: string, max = Number.POSITIVE_INFINITY): string {
  const characters = [...plainText(text).replace(/\s+/g, ' ').trim()];
  return characters.length > max ? `${characters.slice(0, max - 1).join('')}…` : characters.join('');
}

/** The text, plain and trimmed. If nothing is left, `complaint` is the usage error. */
export function requireText(text: string, complaint: string): string {
  const plain = plainText(text).trim();
  if (plain === '') throw new DroverError('usage', complaint);
  return plain;
}

export function lastLines(text: string, count: number): string {
  return plainText(text).trimEnd().split('\n').slice(-count).join('\n');
}

/** A long list of names, written with spaces between them. */
export function words(text: string): string[] {
  return text.trim().split(/\s+/);
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** The first `most` items, and how many more there are. */
export function listSome(items: readonly string[], most = 10): string {
  const more = items.length > most ? ` and ${items.length - most} more` : '';
  return `${items.slice(0, most).join(', ')}${more}`;
}

/** The texts of a list in which each is written as `condition && text`. */
export function present(texts: readonly (string | false | null | undefined)[]): string[] {
  return texts.flatMap((text) => text || []);
}

/** GitHub acts on "fixes #7" wherever it stands. A zero-width space in each reference to an issue keeps it as text. */
export function unlinked(text: string): string {
  return text.replace(/(?:(?<!&)#|\bGH-|\/(?:issues|pull|discussions)\/)(?=\d)/gi, '$&\u200b');
}

/** A pattern that matches exactly this text. */
export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}

/** Prints the error that ends a command, and returns the status to exit with. */
export function reportFailure(error: unknown): number {
  process.stderr.write(`drover: ${plainText(describeError(error))}\n`);
  if (process.env.DROVER_DEBUG) console.error(error);
  return error instanceof DroverError ? EXIT[error.kind] : EXIT.failed;
}
