import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Nodes } from 'mdast';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { expect, test } from 'vitest';

const root = resolve(import.meta.dirname, '../..');
const docs = readdirSync(join(root, 'docs')).filter((name) => name.endsWith('.md'));
const files = [join(root, 'README.md'), ...docs.map((name) => join(root, 'docs', name))];

test('every link in the manual leads to a file, and to a heading that it has', () => {
  const pages = new Map(files.map((file) => [file, nodesOf(fromMarkdown(readFileSync(file)))]));
  const leadsSomewhere = (from: string, url: string) => {
    const [path, anchor] = url.split('#');
    const target = path ? resolve(dirname(from), path) : from;
    if (!anchor) return existsSync(target);
    return pages.get(target)?.some((node) => node.type === 'heading' && anchorOf(node) === anchor);
  };
  const broken = [...pages].flatMap(([file, nodes]) =>
    nodes
      .flatMap((node) => ('url' in node && !URL.canParse(node.url) ? node.url : []))
      .filter((url) => !leadsSomewhere(file, url))
      .map((url) => `${file}: ${url}`),
  );
  expect(broken).toEqual([]);
});

function nodesOf(node: Nodes): Nodes[] {
  return [node, ...('children' in node ? node.children.flatMap(nodesOf) : [])];
}

/** As GitHub names a heading. */
function anchorOf(heading: Nodes): string {
  const text = nodesOf(heading).flatMap((node) => ('value' in node ? node.value : []));
  return text
    .join('')
    .toLowerCase()
    .replace(/[^\p{L}\d _-]/gu, '')
    .replaceAll(' ', '-');
}
