import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

const RULE = '-'.repeat(80);

/** The notices of every library that one of these files belongs to. Throws for one that gives none. */
export function licenceNotices(root, inputs) {
  const libraries = new Map();
  for (const input of inputs) {
    const folder = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input)?.[0];
    if (folder) libraries.set(folder, [...(libraries.get(folder) ?? []), resolve(root, input)]);
  }
  const notices = new Set([...libraries].map(([folder, sources]) => noticeOf(resolve(root, folder), sources)));
  const heading = 'drover is bundled with these libraries, each under its own licence.';
  return `${[heading, ...[...notices].sort()].join(`\n\n${RULE}\n`)}\n`;
}

function noticeOf(folder, sources) {
  const read = (file) => readFileSync(resolve(folder, file), 'utf8').trim();
  const { name, version, license, author } = JSON.parse(read('package.json'));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|copying|notice)\b/i.test(file));
  const texts = files.sort().map(read);
  if (texts.length === 0) {
    const copyright = /Copyright .*/.exec([...sources, ...readmeOf(folder)].map(read).join('\n'))?.[0];
    const holder = copyright ?? (author && `By ${author.name ?? author}`);
    if (!holder || license !== 'MIT') throw new Error(`${name} is bundled, and its package has no licence text.`);
    texts.push(holder, 'Its package has no licence file. The terms of the MIT licence stand elsewhere in this one.');
  }
  return [`${name} ${version} (${license})`, ...texts].join('\n\n');
}

function readmeOf(folder) {
  return readdirSync(folder).flatMap((file) => (/^readme/i.test(file) ? join(folder, file) : []));
}
