import { z } from 'zod';
import { visibleText } from '../../../system/visible-text.ts';

/** A comment on a line, a review, or a message in the conversation. Each kind has its own numbers. */
export const remarkSchema = z.object({
  id: z.number(),
  node_id: z.string().optional(),
  /** Null for an account that was deleted. */
  user: z.object({ login: z.string(), type: z.string().optional() }).nullable(),
  body: z.string().nullish(),
  html_url: z.string().optional(),
  author_association: z.string().optional(),
  /** Of a review. */
  state: z.string().optional(),
  /** The rest are of a comment on a line. `line` is null once the code there has changed. */
  path: z.string().optional(),
  line: z.number().nullish(),
  start_line: z.number().nullish(),
  original_line: z.number().nullish(),
  diff_hunk: z.string().optional(),
  in_reply_to_id: z.number().nullish(),
  pull_request_review_id: z.number().nullish(),
});

type Remark = z.infer<typeof remarkSchema>;
type Talk = Record<'comment' | 'review' | 'message', Remark[]>;

/** A remark that may ask for work. */
export interface Request extends Remark {
  cause: string;
  login: string;
  /** What a reader of the page sees of it. */
  text: string;
}

/** Starts all that drover writes on a pull request. Its login is the owner's, whose own comments count. */
export const OWN_MARK = '<!-- drover';
/** Not yet sent, or withdrawn. */
const VOID_REVIEWS = ['PENDING', 'DISMISSED'];
const PRAISE = new Set(
  `lgtm sgtm look looks good great nice fine perfect excellent awesome cool to me thanks thank you thx ty ship it approved
  approve approving work job well done very all this ok okay now much a lot`.split(/\s+/),
);
const ASKS =
  /[?`]|\b(please|pls|but|though|nit|nits|should|could|must|needs?|consider|maybe|todo|before|once|after|one thing)\b|(^|[.!:;,-]\s*|\b(just|also) )(add|change|delete|document|drop|fix|make|move|remove|rename|replace|update|use)\b/im;

/** What people have said that is more than thanks or a command to a bot, oldest first within each kind. Pure. */
export function requestsIn(talk: Talk, read: (body: string, cause: string) => string = visibleText): Request[] {
  const isVoid = (id: Remark['pull_request_review_id']): boolean =>
    talk.review.some((review) => review.id === id && VOID_REVIEWS.includes(review.state ?? ''));
  return Object.entries(talk).flatMap(([kind, remarks]) =>
    remarks.flatMap((remark) => {
      const { id, user, body, state } = remark;
      if (!user || user.type === 'Bot' || user.login.endsWith('[bot]') || body?.startsWith(OWN_MARK)) return [];
      if (isVoid(kind === 'review' ? id : remark.pull_request_review_id)) return [];
      const cause = `${kind}-${id}`;
      const text = read(body ?? '', cause).trim();
      if (state === 'APPROVED' ? !ASKS.test(text) : saysNothing(text)) return [];
      return { ...remark, cause, login: user.login, text };
    }),
  );
}

function saysNothing(text: string): boolean {
  if (/^\/[a-z-]+( [\w-]+)?$/.test(text)) return true;
  const words = text.toLowerCase().replace(/@[\w-]+|:[\w+-]+:|\+1/g, '');
  return !text.includes('?') && (words.match(/[\p{L}\d]+/gu) ?? []).every((word) => PRAISE.has(word));
}

/** The requests by thread. Only comments on a line have replies. Pure. */
export function inThreads(requests: readonly Request[]): Request[][] {
  const threads = new Map<string, Request[]>();
  for (const request of requests) {
    const first = request.in_reply_to_id ? `comment-${request.in_reply_to_id}` : request.cause;
    threads.set(first, [...(threads.get(first) ?? []), request]);
  }
  return [...threads.values()];
}

/** The file and lines that a comment is on; empty for any other remark. */
export function placeOf({ path, line, start_line: start, original_line: original }: Remark): string {
  if (!path) return '';
  if (line) return `${path}:${start ? `${start}-` : ''}${line}`;
  return original ? `${path}:${original}, as it then was` : path;
}
