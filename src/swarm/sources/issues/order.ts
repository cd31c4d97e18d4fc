import { markdownNodes, spanOf, without } from '../../../system/visible-text.ts';

/** An issue that a text names. Left out, the host and the repository are the text's own. */
export interface Mention {
  host?: string | undefined;
  repository?: string | undefined;
  number: number;
  /** It is in a task list, which is how sub-issues were written before GitHub had them. */
  isPart: boolean;
}

/** The open issues that one waits for, each as `#12` or `owner/name#12`. */
export interface Links {
  blockers: string[];
  parts: string[];
}

const REFERENCE =
  /https?:\/\/([\w.-]+)\/([\w-]+\/[\w.-]+)\/(?:issues|pull)\/(\d+)(?:#[\w-]+)?|([\w-]+\/[\w.-]+)?#(\d+)\b|\bGH-(\d+)\b/gi;
const ONE = `(?:(?:the )?(?:issues?|PRs?|pull requests?) )?(?:${REFERENCE.source})`;
const WAITS =
  /(?<!(?:\bnot|n['’]t|\bno longer|\bnever|\bnothing|\bwas)(?: \w+)? )\b(?:blocked[ -](?:by|on)|depend(?:s|ing|ent)?[ -](?:up)?on)\b/;
const HEADING = /(?:blockers?|dependenc(?:y|ies)|prerequisites?|requires)(?=:| *$)/;
/** The words, then the rest of their line with any lines of references alone, and then the list below. */
const STATED = new RegExp(
  `(?:(?<opening>^[-+#| ]*(?:${WAITS.source}|${HEADING.source}))|${WAITS.source})` +
    `(?=(?<line>.*(?:\\n+${ONE}(?:[ ,]+${ONE})*[ .,]*$)*)(?<list>(?:\\n+ *(?:[-+]|\\d+[.)]) .*)*))`,
  'gim',
);
const NAMES_ONE = new RegExp(`^[\\s:(]*${ONE}`, 'i');
/** What follows one of these is no longer about what must come first. */
const ASIDE =
  /[.!?]\s|\b(?:but|see|not|none|nothing|(?:un)?like|block(?:s|ing)|unblock\w*|needed by|required by|relate[ds]|part of|parent|close[sd]|fix(?:es|ed))\b/i;
const TASK_ITEM = new RegExp(`^ *[-+] \\[ \\] ${ONE}`, 'gim');

/** The issues that a text says must come first. Pure. */
export function mentionsIn(markdown: string): Mention[] {
  const text = proseOf(markdown);
  const stated = [...text.matchAll(STATED)].flatMap(({ groups: { opening, line = '', list = '' } = {} }) => {
    if (/^[ :]*$|: *$/.test(line) && list) return [line, ...list.replace(/^ *\d+\./gm, '').split('\n')];
    // In mid-sentence, as in "the colour depends on the theme of #4", the words must be followed by an issue.
    return opening || NAMES_ONE.test(line) ? line : [];
  });
  const clauses = stated.map((each) => each.replace(/(?<=\d) \([^()]*\)/g, '').split(ASIDE)[0]);
  const blockers = referencesIn(clauses.join('\n'), false);
  const parts = referencesIn(text.match(TASK_ITEM)?.join('\n') ?? '', true);
  return [...new Map([...parts, ...blockers].map((each) => [`${each.repository}#${each.number}`, each])).values()];
}

/** Without emphasis, and without code, quotations and what is struck out. A link to an issue becomes its address. */
function proseOf(markdown: string): string {
  const cuts = markdownNodes(markdown).flatMap((node) => {
    if (node.type === 'link')
      return /^http.*\/(issues|pull)\/\d/.test(node.url) ? { ...spanOf(node), put: node.url } : [];
    if (node.type === 'inlineCode' && /^[\w./-]*#\d+$/.test(node.value)) return { ...spanOf(node), put: node.value };
    return ['code', 'inlineCode', 'blockquote', 'delete'].includes(node.type) ? { ...spanOf(node), put: ' ' } : [];
  });
  return without(markdown, cuts)
    .replace(/^( *)\* /gm, '$1- ')
    .replace(/\*|(?<![\w/])_+|_+(?![\w/#])/g, '')
    .replace(/[^\S\n]+/g, ' ');
}

function referencesIn(text: string, isPart: boolean): Mention[] {
  return [...text.matchAll(REFERENCE)].map(([, host, inUrl, ofUrl, repository, number, ofGh]) => ({
    host,
    repository: inUrl ?? repository,
    number: Number(ofUrl ?? number ?? ofGh),
    isPart,
  }));
}

/**
 * `after` has the issues that can be done, each with its prerequisites. `waiting` has those that cannot, each with the
 * prerequisites that are not among the issues, or are waiting themselves. Pure.
 */
export function arrange(issues: ReadonlyMap<string, Links>): Record<'after' | 'waiting', Map<string, string[]>> {
  const after = new Map([...prerequisites(issues)].map(([id, earlier]) => [id, [...earlier]]));
  const waiting = new Map<string, string[]>();
  for (let known = -1; known < waiting.size; ) {
    known = waiting.size;
    for (const [id, earlier] of after) {
      const lacks = earlier.filter((each) => !after.has(each));
      if (lacks.length === 0) continue;
      waiting.set(id, lacks);
      after.delete(id);
    }
  }
  return { after, waiting };
}

/** What each issue comes after: its blockers, its sub-issues, and what blocks its parents. */
function prerequisites(issues: ReadonlyMap<string, Links>): Map<string, Set<string>> {
  const after = new Map([...issues].map(([id, { blockers, parts }]) => [id, new Set([...blockers, ...parts])]));
  const reached = (start: string, next: (id: string) => Iterable<string> | undefined): Set<string> => {
    const found = new Set([start]);
    for (const id of found) for (const each of next(id) ?? []) found.add(each);
    return found;
  };
  for (const [id, { blockers }] of issues) {
    const family = reached(id, (each) => issues.get(each)?.parts);
    for (const blocker of blockers.filter((each) => !family.has(each))) {
      // A blocker may itself wait for one of the sub-issues.
      const earlier = reached(blocker, (each) => after.get(each));
      for (const part of family) if (!earlier.has(part)) after.get(part)?.add(blocker);
    }
  }
  for (const [id, earlier] of after) earlier.delete(id);
  return after;
}
