import type { Nodes } from 'mdast';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { gfmFromMarkdown } from 'mdast-util-gfm';
import { gfm } from 'micromark-extension-gfm';
import { plainText } from './text.ts';

// An agent reads the source of an issue or a comment, and a person reads its page. They must read the same.

interface Cut {
  start: number;
  end: number;
  /** What takes its place. */
  put?: string;
}

const INVISIBLE = /\p{Default_Ignorable_Code_Point}|[\ufff9-\ufffb]/gu;
/** Emoji are drawn with these, and Arabic and Indic scripts are spelled with them. */
const JOINED =
  /([\p{Extended_Pictographic}\p{Emoji_Modifier}](?:\ufe0f\u200d?|\u200d)|\ufe0f\u20e3|(?![\p{Script=Latin}\p{Default_Ignorable_Code_Point}])[\p{L}\p{M}](?:\u200c|\u200d))/u;
const ATTRIBUTES = /(?:"[^"]*"?|'[^']*'?|[^>"'])*/.source;
/** As in a browser, whatever is left open runs to the end. */
const UNSHOWN_HTML = new RegExp(
  [
    /<!--(?:-?>|[\s\S]*?(?:-->|$))/.source,
    /<!\[CDATA\[[\s\S]*?(?:\]\]>|$)|<\?[\s\S]*?(?:\?>|$)/.source,
    /<(?<raw>iframe|script|style)(?=[\s/>])[\s\S]*?<\/\k<raw>\s*>/.source,
    // One that holds another of its kind ends at the last closing tag.
    /<(?=(?:audio|math|noscript|object|rp|svg|template|video)[\s/>]|\w+(?=\s)[^<>]*?(?:\shidden\b|display:\s*none))(?<tag>\w+)(?:(?:(?!<\k<tag>\b)[\s\S])*?<\/\k<tag>\s*>|[\s\S]*<\/\k<tag>\s*>|[\s\S]*)/
      .source,
    `<[!/a-z]${ATTRIBUTES}>?`,
  ].join('|'),
  'gi',
);
const UNSHOWN_MATH = /\\[hv]?phantom\s*\{[^$]*\}/g;
const MAX_PASSES = 10;

/**
 * The Markdown without what GitHub's page does not show. Code, where all is shown, loses only invisible characters.
 * A text can be made to keep the parser busy for minutes, so check who wrote it first.
 */
export function visibleText(markdown: string): string {
  // The parser would skip a byte order mark, and count every place one short.
  let text = markdown.replace(/^\ufeff/, '').replaceAll('\ufeff', '\u200b');
  // Taking one thing out can join its neighbours into another.
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const shown = visibleCharacters(without(text, unshownParts(text)));
    if (shown === text) return text.replace(/^\s*\n/, '').trimEnd();
    text = shown;
  }
  return '';
}

/** For text that is no Markdown, such as a title. */
export function visibleCharacters(text: string): string {
  const parts = plainText(text).split(JOINED);
  return parts.map((part, at) => (at % 2 === 1 ? part : part.replace(INVISIBLE, ''))).join('');
}

/** Every node of GitHub's Markdown, parents first. */
export function markdownNodes(text: string): Nodes[] {
  const nodes: Nodes[] = [fromMarkdown(text, { extensions: [gfm()], mdastExtensions: [gfmFromMarkdown()] })];
  for (const node of nodes) if ('children' in node) for (const child of node.children) nodes.push(child);
  return nodes;
}

export function spanOf({ position }: Nodes): Cut {
  return { start: position?.start.offset ?? 0, end: position?.end.offset ?? 0 };
}

/** A cut that starts inside an earlier one only extends it. */
export function without(text: string, cuts: readonly Cut[]): string {
  let [kept, at] = ['', 0];
  for (const { start, end, put = '' } of cuts.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
    if (start >= at) kept += text.slice(at, start) + put;
    at = Math.max(at, end);
  }
  return kept + text.slice(at);
}

function unshownParts(text: string): Cut[] {
  const nodes = markdownNodes(text);
  const urls = new Map(
    nodes.flatMap((node) => (node.type === 'definition' ? [[node.identifier, node.url] as const] : [])).reverse(),
  );
  const cited = new Set(nodes.flatMap((node) => (node.type === 'footnoteReference' ? node.identifier : [])));
  const cuts = nodes.flatMap((node): Cut[] => {
    const span = spanOf(node);
    const source = text.slice(span.start, span.end);
    const matches = (pattern: RegExp): Cut[] => [...source.matchAll(pattern)].map((match) => cutOf(match, span.start));
    switch (node.type) {
      case 'definition':
        return [span];
      case 'footnoteDefinition':
        // One that is cited is taken out of the set, since a second of its name is not shown either.
        return cited.delete(node.identifier) ? [] : [span];
      case 'image':
      case 'imageReference':
        return [{ ...span, put: picture('url' in node ? node.url : urls.get(node.identifier)) }];
      case 'link':
      case 'linkReference': {
        const last = node.children.at(-1);
        if (!source.startsWith('[')) return [];
        if (!last || /^\[\s*\]/.test(source)) return [span];
        const url = address('url' in node ? node.url : urls.get(node.identifier));
        return [{ start: spanOf(last).end, end: span.end, put: `](${url})` }];
      }
      case 'code':
        return [
          ...matches(/(?<=^(?:`{3,}|~{3,})(?![`~]) *[\w+#.-]{0,20})(?![\w+#.-]).+/g),
          ...(node.lang === 'mermaid' ? matches(/%%.*/g) : node.lang === 'math' ? matches(UNSHOWN_MATH) : []),
        ];
      case 'table':
        return node.children.flatMap((row) => row.children.slice(node.align?.length).map((cell) => spanOf(cell)));
      case 'text': {
        const written = node.value.search(INVISIBLE) < 0 ? [] : matches(/&#?\w+;/g);
        return [...matches(UNSHOWN_MATH), ...written.filter(({ start, end }) => isInvisible(text.slice(start, end)))];
      }
      default:
        return [];
    }
  });
  return [...cuts, ...unshownHtml(text, nodes)];
}

/** An element or a comment may span several nodes, so all the HTML is read as one, with the rest blanked out. */
function unshownHtml(text: string, nodes: readonly Nodes[]): Cut[] {
  const spans = nodes.filter(({ type }) => type === 'html').map((node) => spanOf(node));
  const html = without(
    ' '.repeat(text.length),
    spans.map((span) => ({ ...span, put: text.slice(span.start, span.end) })),
  );
  return [...html.matchAll(UNSHOWN_HTML)].map((match) => {
    const url = /^<img\s(?:[^>]*?\s)?src=["']?([^\s"'>]+)/i.exec(match[0])?.[1];
    return {
      ...cutOf(match, 0),
      put: url ? picture(url) : /^<(br|\/(t[dh]|li|h\d|p|div))\b/i.test(match[0]) ? ' ' : '',
    };
  });
}

function cutOf(match: RegExpExecArray, offset: number): Cut {
  return { start: offset + match.index, end: offset + match.index + match[0].length };
}

function isInvisible(entity: string): boolean {
  return markdownNodes(entity).some((node) => node.type === 'text' && node.value.search(INVISIBLE) >= 0);
}

function picture(url: string | undefined): string {
  return `![](${address(url)})`;
}

/** An address shows when it is pointed at. One with spaces is a sentence. */
function address(url = ''): string {
  return /[\s<>]/.test(url) ? '' : url.replaceAll('(', '%28').replaceAll(')', '%29');
}
