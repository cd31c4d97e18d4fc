import { digestOf } from '../../../system/digest.ts';
import { oneLine } from '../../../system/text.ts';
import { OWN_MARK } from '../../sources/pull-request/comments.ts';

// drover's part of a pull request's text stands between two marks that GitHub does not show. The first holds a digest
// of that part, so an edit is told from the text alone, on any host and after a kill.

const PART = new RegExp(`${OWN_MARK} (\\w+) -->(.*?)${OWN_MARK} end -->`, 's');

/** GitHub's editor changes line ends, so white space does not count. */
export function digestOfText(text: string): string {
  return digestOf(oneLine(text)).slice(0, 12);
}

export function marked(text: string): string {
  // A diff in the text may hold such a mark.
  const part = text.trim().replaceAll(OWN_MARK, OWN_MARK.replace(' ', '\u00a0'));
  return `${OWN_MARK} ${digestOfText(part)} -->\n${part}\n\n${OWN_MARK} end -->`;
}

/** `body` with `part` for drover's own, and all else kept. Null if a person has edited drover's part, or there is none. */
export function withPart(body: string, part: string): string | null {
  const [, digest, text = ''] = PART.exec(body) ?? [];
  return digest === digestOfText(text) ? body.replace(PART, () => part) : null;
}

/** Whether `part` is what drover last put in `body`, whatever a person has made of it since. */
export function hasPart(body: string, part: string): boolean {
  return PART.exec(body)?.[1] === PART.exec(part)?.[1];
}
